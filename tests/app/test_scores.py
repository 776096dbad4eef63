"""The embeddings in the app: fetched only by the button, and then used on every page."""

import pytest

from tests.app.reading import said
from tests.support import load
from tests.weights.saving import END, model, with_twins
from tokviz.ui.examples.texts import BARELY_TRAINED, TEXTS
from tokviz.ui.shell import links

NAME = "acme/untrained"


@pytest.fixture
def hub(hub):
    tokenizer = load("demo")
    never_used = [at for at in range(300) if tokenizer.token_bytes([at])[0][0] in (192, 193)]
    never_used += [at for at in range(300) if tokenizer.token_bytes([at])[0][0] >= 0xF5]
    table = with_twins(END, *never_used, *tokenizer.backend.encode(["~"])[0])
    hub.repos[NAME, "main"] = model(table)
    return hub


def press(app):
    (button,) = (each for each in app.button if each.label == "Read the embeddings (1 MB)")
    assert not button.click().run().exception
    return app


def test_a_check_fetches_nothing_until_the_button_is_pressed(open_app, hub):
    app = open_app("check_model", tokenizer=NAME)
    assert ("untrained-token" in said(app.warning), hub.bytes_sent["model.safetensors"] < 1000) == (
        False,
        True,
    )
    assert "untrained-token" in said(press(app).warning)
    app.switch_page("pages/8_audit_data.py").run()
    app.session_state["audit_kind"] = "untrained-token"
    assert "untrained-token" in said(app.run().warning)


def test_vocabulary_lists_the_least_trained_and_tokenize_marks_them(open_app, hub):
    link = links.encode({"vocabulary_order": "trained"})
    app = open_app("vocabulary", tokenizer=NAME, share=link)
    assert "score" not in app.dataframe[0].value
    table = press(app).dataframe[0].value
    assert (table["score"].is_monotonic_increasing, "~" in table["text"][:15].tolist()) == (
        True,
        True,
    )
    assert "13 rows of bytes that UTF-8 never uses. A low score is a sign" in said(app.caption)
    app.switch_page("pages/1_tokenize.py").run()
    assert "Barely trained" not in said(app.caption)
    assert "Barely trained: “` ~ `”" in said(app.text_area[0].set_value("a~").run().caption)
    link = links.encode({"text": "a~", "scored": app.session_state["scored"]})
    assert "Barely trained" in said(open_app("tokenize", tokenizer=NAME, share=link).caption)


def test_the_example_offers_the_button_and_says_when_there_are_no_weights(open_app, hub):
    link = links.encode({"text": TEXTS[BARELY_TRAINED]})
    app = press(open_app("tokenize", tokenizer=NAME, share=link))
    assert "learnt all of these tokens" in said(app.caption)
    assert "there are no weights" in said(
        open_app("tokenize", tokenizer="demo", share=link).caption
    )
