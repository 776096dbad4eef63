"""Two texts, token by token; or many pairs from a file."""

import streamlit as st

from tokviz.analysis.compare import Comparison
from tokviz.ui import cache, compare_panels, messages, picker, shell, text_input, widgets

with shell.enter():
    options = {
        "add_special_tokens": text_input.add_special_tokens_switch(),
        "mid_sentence": widgets.switch(
            "As if in mid-sentence", "mid_sentence", help="Put a space before each text."
        ),
    }

left, right = st.columns(2, gap="medium")
with left:
    a = compare_panels.side_input("A")
with right:
    b = compare_panels.side_input("B")

tokenizer = picker.tokenizer()
with left, messages.errors():
    first = compare_panels.tokens_of(tokenizer, a, **options)
with right, messages.errors():
    second = compare_panels.tokens_of(tokenizer, b, **options)

comparison = cache.remember(first.size + second.size, Comparison, first, second)
compare_panels.views(comparison, left, right)
compare_panels.verdicts(comparison)
compare_panels.findings(comparison)
widgets.tabs(
    "compare_tab",
    {
        "Differences": lambda: compare_panels.differences(comparison),
        "Many pairs": lambda: compare_panels.many_pairs(tokenizer, options),
    },
)
