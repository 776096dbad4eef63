"""What a tokenizer does to one text."""

import streamlit as st

from tokviz.ui.parts import alerts, engines, panels, token_view, widgets
from tokviz.ui.screens.tokenize import text, why
from tokviz.ui.server import cache
from tokviz.ui.shell import fields, navigation, picker

sidebar = navigation.enter()
with sidebar.options:
    text.switches()
sidebar.offer_colours()

left, right = st.columns([2, 3], gap="medium")
with left:
    text.draw()
with right, alerts.errors():
    result = cache.tokenize(picker.tokenizer(), text.current_text(), **text.current_options())
    panels.counts(result)
    selected = token_view.draw(result, key="tokens", height=370, selectable=True)

alerts.findings(result.findings)
engines.draw(result)

widgets.tabs(
    fields.TOKENIZE_TAB,
    table=lambda: panels.token_table(result),
    why=lambda: why.draw(result, selected),
    round_trip=lambda: panels.round_trip(result),
    details=lambda: panels.tokenizer_details(result.tokenizer),
    python=lambda: panels.python_for(result),
)
