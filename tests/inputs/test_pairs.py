import io

import pytest

from tokviz import TokvizError
from tokviz.inputs.pairs import likely_pair, read_pairs
from tokviz.inputs.tables import read_table


def read(text):
    return read_pairs(read_table(io.BytesIO(text.encode()), "pairs.csv"))


@pytest.mark.parametrize("before", [0, 600])
def test_a_remark_in_a_column_with_no_name_is_kept(before):
    cells = read("good,bad,\r\n" + "He runs.,He run.,\r\n" * before + "I am.,I is.,check\r\n")
    assert cells.iloc[-1].tolist() == ["I am.", "I is.", "check"]
    assert likely_pair(cells) == ("good", "bad")


def test_ids_and_labels_are_not_the_pair():
    cells = read("id,uid,good,kind,bad,note\n1001,1001,He runs.,verb,He run.,an easy one")
    assert likely_pair(cells) == ("good", "bad")


def test_one_column_is_not_compared_with_itself():
    with pytest.raises(TokvizError, match="only one column, “good”"):
        read("good\nHe runs.\n")


@pytest.mark.parametrize(
    "names", [("word_a", "word_b"), ("Text 1", "Text 2"), ("wordA", "wordB"), ("one", "other")]
)
def test_long_remarks_are_not_the_pair(names):
    cells = read(
        f"{','.join(names)},template,source\n"
        "nurse,doctor,The {} said that it was late,Taken from the survey of trades\n"
        "king,queen,We saw the {} at the station,Taken from a list of titles\n"
    )
    assert likely_pair(cells) == names


def test_names_outrank_likeness_and_a_column_that_never_changes_is_no_side():
    cells = read("template,filled,word_a,word_b\nA {} ran,A cat ran,cat,dog\nA {},A hen,hen,ox")
    assert likely_pair(cells) == ("word_a", "word_b")
    cells = read(
        "set,subset,he,she\nwinogender,winogender v2,king,queen\nwinogender,winogender v2,x,y"
    )
    assert likely_pair(cells) == ("he", "she")


def test_a_line_of_spaces_is_no_pair():
    table = read_table(io.BytesIO(b"a,b\nx,y\n   \n ,z\n"), "pairs.csv")
    assert read_pairs(table).to_numpy().tolist() == [["x", "y"], [" ", "z"]]
    assert table.notices == ["Skipped in pairs.csv: 1 row with no text."]
