"""What a tokenizer does to one text."""

import streamlit as st

from tokviz.ui import cache, messages, panels, picker, shell, text_input, token_view

with shell.enter():
    options = text_input.special_token_options()

left, right = st.columns([2, 3], gap="medium")
with left:
    text = text_input.main_text()
with right, messages.errors():
    result = cache.tokenize(picker.tokenizer(), text, **options)
    panels.counts(result)
    token_view.draw(result, key="tokens", height=370)

messages.findings(result.findings)

table, round_trip, details, python = st.tabs(
    ["Table", "Round trip", "Tokenizer details", "Python"], key="tokenize_tab", on_change="rerun"
)
if table.open:
    with table:
        panels.token_table(result)
if round_trip.open:
    with round_trip:
        panels.round_trip(result)
if details.open:
    with details:
        panels.tokenizer_details(result.tokenizer)
if python.open:
    with python:
        panels.python_for(result)
