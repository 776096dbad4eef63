import pytest

from tests.app.reading import said
from tests.support import BERT, T5, WAV2VEC2

TABS = {
    "tokenize": "tokenize_tab",
    "compare": "compare_tab",
    "detokenize": "detokenize_tab",
    "added_tokens": "added_tab",
    "chat_templates": "chat_tab",
    "compare_tokenizers": "tokenizers_tab",
    "vocabulary": None,
    "audit_data": None,
    "check_model": None,
}
SOURCES = [
    {},
    {"tokenizer": "demo"},
    {"tokenizer": BERT},
    {"tokenizer": WAV2VEC2},
    {"tokenizer": T5, "engine": "sentencepiece"},
]


@pytest.mark.parametrize("source", SOURCES, ids=str)
@pytest.mark.parametrize("page", TABS)
def test_every_tab_works_or_says_what_this_tokenizer_cannot_do(open_app, page, source):
    app = open_app(page, **source)
    assert source or not app.warning or page in ("vocabulary", "audit_data", "check_model")
    for tab in [tab.label for tab in app.tabs] or [None]:
        if tab:
            app.session_state[TABS[page]] = tab
        assert not app.run().exception
        assert not app.error or "does not expose its stages" in said(app.error)
        has_result = app.metric or app.dataframe or app.table
        assert has_result or app.error or "no chat template" in said(app.info)


@pytest.mark.parametrize(("page", "is_offered"), [("compare", False), ("detokenize", True)])
def test_the_colour_choice_stands_only_where_it_acts(open_app, page, is_offered):
    choices = [each.key for each in open_app(page, tokenizer="demo").get("button_group")]
    assert ("colour_by" in choices) == is_offered
