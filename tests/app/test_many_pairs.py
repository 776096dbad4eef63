import pytest

from tests.app.reading import said
from tokviz.inputs.uploads import Upload


@pytest.fixture
def show(open_app):
    app = open_app("compare", tokenizer="demo")

    def show(content):
        app.session_state["pairs_file"] = [Upload.of("pairs.csv", content)]
        app.session_state["compare_tab"] = "Many pairs"
        assert not app.run().exception
        return app

    return show


def test_the_columns_of_the_file_keep_their_names(show):
    table = show(b"a,word_a,word_b,same_count\n1,nurse,doctor,old").dataframe[-1].value
    assert list(table)[:5] == ["word_a", "word_b", "tokens_a", "tokens_b", "same_count (new)"]
    assert table.iloc[0, -2:].to_dict() == {"a": "1", "same_count": "old"}


def test_each_file_has_its_own_header_or_none(show):
    app = show(b"He runs.,He run.\nI am.,I is.")
    assert (len(app.dataframe[-1].value), "no header" in said(app.info)) == (2, True)
    words = b"nurse,doctor\nking,queen"
    assert (len(show(words).dataframe[-1].value), "as its header" in said(app.info)) == (1, True)
    (switch,) = (each for each in app.toggle if "first row" in each.label)
    switch.set_value(False)
    assert (len(show(words).dataframe[-1].value), "header" in said(app.info)) == (2, False)
