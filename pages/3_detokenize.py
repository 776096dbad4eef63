"""From IDs, as any log prints them, back to text."""

import streamlit as st

from tokviz import detokenize
from tokviz.ui import cache, id_panels, messages, panels, picker, shell, widgets

with shell.enter():
    skip = widgets.switch("Skip special tokens", "skip_special_tokens")

left, right = st.columns([2, 3], gap="medium")
with left:
    printed = id_panels.id_input()
with right, messages.errors():
    tokenizer = picker.tokenizer()
    sample = id_panels.choose_sample(printed)
    result = cache.remember(
        len(printed), detokenize, tokenizer, sample.ids, skip_special_tokens=skip
    )
    id_panels.decoded(result, sample)

id_panels.findings(result, sample)
widgets.tabs(
    "detokenize_tab",
    {
        "Table": lambda: panels.token_table(result.tokens),
        "Plain text": lambda: panels.plain_text(result.text, "decoded.txt"),
        "Python": lambda: panels.python_for_ids(result.tokens, skip),
    },
)
