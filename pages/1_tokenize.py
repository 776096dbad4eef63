"""What a tokenizer does to one text."""

import streamlit as st

from tokviz.ui import (
    cache,
    engine_panel,
    messages,
    panels,
    picker,
    shell,
    text_input,
    token_view,
    why,
    widgets,
)

with shell.enter():
    options = text_input.special_token_options()

left, right = st.columns([2, 3], gap="medium")
with left:
    text = text_input.main_text()
with right, messages.errors():
    result = cache.tokenize(picker.tokenizer(), text, **options)
    panels.counts(result)
    selected = token_view.draw(result, key="tokens", height=370, selectable=True)

messages.findings(result.findings)
engine_panel.draw(result)

widgets.tabs(
    "tokenize_tab",
    {
        "Table": lambda: panels.token_table(result),
        "Why these tokens": lambda: why.draw(result, selected),
        "Round trip": lambda: panels.round_trip(result),
        "Tokenizer details": lambda: panels.tokenizer_details(result.tokenizer),
        "Python": lambda: panels.python_for(result),
    },
)
