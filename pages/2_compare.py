"""Two texts, token by token; or many pairs from a file."""

import streamlit as st

from tokviz.ui.parts import alerts, token_view, widgets
from tokviz.ui.screens.compare import pairs, results, scene, sides
from tokviz.ui.screens.tokenize.text import add_special_tokens_switch
from tokviz.ui.server import live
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
shown = live.scene(
    scene.make,
    [tokenizer],
    {side.content.key: side.content.get() for side in (sides.A, sides.B)},
    style=token_view.style(),
    forms=[sides.A.form.get(), sides.B.form.get()],
    **options,
)
comparison = shown.result
results.views_and_verdicts(shown)
alerts.findings(comparison.findings)
widgets.tabs(
    fields.COMPARE_TAB,
    differences=lambda: results.differences(comparison),
    pairs=lambda: pairs.draw(tokenizer, options),
)
