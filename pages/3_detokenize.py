"""From IDs, as any log prints them, or from a server's reply, back to text."""

import streamlit as st

from tokviz.inputs.logprobs import is_a_reply
from tokviz.ui.parts import alerts, panels, token_view, widgets
from tokviz.ui.screens import detokenize, reply
from tokviz.ui.server import live
from tokviz.ui.shell import fields, navigation, picker

sidebar = navigation.enter()
with sidebar.options:
    skip = widgets.switch("Skip special tokens", fields.SKIP_SPECIAL_TOKENS)

left, right = st.columns([2, 3], gap="medium")
with left:
    printed = detokenize.id_input()
typed, style, row = {fields.IDS.key: printed}, token_view.style(), fields.IDS_ROW.get()
if is_a_reply(printed):
    with right, alerts.errors():
        read = live.scene(reply.scene, [], typed, style=style, row=row)
        reply.draw(read)
    reply.tabs(read.result.scored)
    raise alerts.PageStopped

with right, alerts.errors():
    shown = live.scene(
        detokenize.scene, [picker.tokenizer()], typed, style=style, row=row, skip=skip
    )
    detokenize.draw(shown)
result = shown.result.row
if result.uses is None:
    sidebar.offer_colours()

detokenize.findings(shown.result.batch)
widgets.tabs(
    fields.DETOKENIZE_TAB,
    table=lambda: panels.token_table(result.tokens, result.sample.labels),
    text=lambda: panels.plain_text(result.text, "decoded.txt"),
    python=lambda: panels.python_for_ids(result.tokens, skip),
)
