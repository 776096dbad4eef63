"""Two texts, token by token; or many pairs from a file."""

import streamlit as st

from tokviz.analysis.compare.comparison import Comparison
from tokviz.ui.parts import alerts, widgets
from tokviz.ui.screens.compare import pairs, results, sides
from tokviz.ui.screens.tokenize.text import add_special_tokens_switch
from tokviz.ui.server import cache
from tokviz.ui.shell import fields, navigation, picker

with navigation.enter().options:
    options = {
        "add_special_tokens": add_special_tokens_switch(),
        "mid_sentence": widgets.switch(
            "As if in mid-sentence", fields.MID_SENTENCE, "Put a space before each text."
        ),
    }

left, right = st.columns(2, gap="medium")
with left:
    sides.A.draw()
with right:
    sides.B.draw()

tokenizer = picker.tokenizer()
with left, alerts.errors():
    a = sides.A.tokens(tokenizer, **options)
with right, alerts.errors():
    b = sides.B.tokens(tokenizer, **options)

comparison = cache.remember(a.size + b.size, Comparison, a, b)
results.views(comparison, left, right)
results.verdicts(comparison)
alerts.findings(comparison.findings)
widgets.tabs(
    fields.COMPARE_TAB,
    differences=lambda: results.differences(comparison),
    pairs=lambda: pairs.draw(tokenizer, options),
)
