"""What a tokenizer does to one text."""

import streamlit as st

from tokviz.ui.parts import alerts, engine_comparison, panels, token_view, widgets
from tokviz.ui.screens.tokenize import scene, text, untrained, why
from tokviz.ui.server import live
from tokviz.ui.shell import fields, navigation, picker

sidebar = navigation.enter()
with sidebar.options:
    text.switches()
sidebar.offer_colours()

left, right = st.columns([2, 3], gap="medium")
with left:
    text.draw()
with right, alerts.errors():
    tokenizer = picker.tokenizer()
    embeddings = untrained.embeddings()
    marked = untrained.ids(embeddings, tokenizer)
    shown = live.scene(
        scene.make,
        [tokenizer],
        text.typed(),
        max_length=fields.MAX_LENGTH.get() or None,
        truncation="only_second" if fields.ONLY_SECOND.get() else "longest_first",
        style=token_view.style(),
        barely_trained=marked,
        **text.current_options(),
    )
    result = shown.result
    panels.counts(result, shown.figures)
    token_view.draw(shown.views)
    untrained.explain(embeddings, marked, result)
selected = token_view.selected(result)

with st.container():
    if result.is_a_prompt:
        st.caption("This is a prompt in the chat template's format, so its markers are meant.")
alerts.findings(result.findings)
engine_comparison.draw(result)

widgets.tabs(
    fields.TOKENIZE_TAB,
    table=lambda: panels.token_table(result),
    why=lambda: why.draw(result, selected),
    round_trip=lambda: panels.round_trip(result),
    details=lambda: panels.tokenizer_details(result.tokenizer),
    python=lambda: panels.python_for(result),
)
