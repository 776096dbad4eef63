"""The browser builds an input anew when its place changes, and it loses its focus and its text."""

import pytest

from tests.app.reading import places
from tests.app.test_every_page import TABS
from tokviz.ui.server import cache


def moved(before, after):
    staying = before.keys() & after.keys()
    assert staying
    return sorted(key for key in staying if before[key] != after[key])


@pytest.mark.parametrize("page", TABS)
def test_no_input_moves_after_a_run_that_showed_progress(open_app, monkeypatch, page):
    with monkeypatch.context() as cold:
        cold.setattr(cache, "has_tokenizer", lambda key: False)
        app = open_app(page, tokenizer="demo")
    assert moved(places(app._tree), places(app.run()._tree)) == []


@pytest.mark.parametrize(
    ("page", "key", "value"),
    [
        ("check_model", "check_subject", "A broken example"),
        ("check_model", "tokenizer", "not a name"),
        ("added_tokens", "apply_added_tokens", True),
        ("added_tokens", "tokenizer", "not a name"),
        ("audit_data", "audit_max_length", 5),
        ("chat_templates", "tokenizer", "not a name"),
        ("compare", "compare_A", ""),
        ("compare_tokenizers", "tokenizer", "not a name"),
        ("detokenize", "tokenizer", "not a name"),
        ("tokenize", "text", "<|im_end|>\u200b"),
        ("vocabulary", "vocabulary_order", "Random sample"),
    ],
)
def test_no_input_moves_when_the_result_changes(open_app, page, key, value):
    app = open_app(page, tokenizer="demo")
    before = places(app._tree)
    assert key in before
    app.session_state[key] = value
    assert moved(before, places(app.run()._tree)) == []


def test_an_input_that_is_built_anew_starts_from_its_value(open_app):
    app = open_app("added_tokens", tokenizer="demo")
    app.session_state["added_view"] = "Table"
    assert app.run().run().segmented_control("added_view").proto.default == [1]
    app = open_app("audit_data", tokenizer="demo")
    app.text_input("audit_variables").set_value("{}")
    app.number_input("audit_max_length").set_value(64).run()
    assert app.text_input("audit_variables").proto.default == "{}"
    assert app.number_input("audit_max_length").proto.default == 64
