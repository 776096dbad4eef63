"""From IDs, as any log prints them, back to text."""

import streamlit as st

from tokviz.ui.parts import alerts, panels, token_view, widgets
from tokviz.ui.screens import detokenize
from tokviz.ui.server import live
from tokviz.ui.shell import fields, navigation, picker

sidebar = navigation.enter()
with sidebar.options:
    skip = widgets.switch("Skip special tokens", fields.SKIP_SPECIAL_TOKENS)

left, right = st.columns([2, 3], gap="medium")
with left:
    printed = detokenize.id_input()
with right, alerts.errors():
    shown = live.scene(
        detokenize.scene,
        [picker.tokenizer()],
        {fields.IDS.key: printed},
        style=token_view.style(),
        row=fields.IDS_ROW.get(),
        skip=skip,
    )
    detokenize.draw(shown)
result = shown.result.row
if result.uses is None:
    sidebar.offer_colours()

detokenize.findings(shown.result.batch)
widgets.tabs(
    fields.DETOKENIZE_TAB,
    table=lambda: panels.token_table(result.tokens),
    text=lambda: panels.plain_text(result.text, "decoded.txt"),
    python=lambda: panels.python_for_ids(result.tokens, skip),
)
