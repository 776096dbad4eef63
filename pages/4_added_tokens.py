"""Try added tokens for real, see the gain and the damage, and take them home."""

import streamlit as st

from tokviz.display.tables.added import trial_table
from tokviz.display.tables.tokenizers import added_tokens_table
from tokviz.ui.parts import alerts, grid, panels, widgets
from tokviz.ui.screens.added_tokens import editor, results, scene
from tokviz.ui.shell import fields, navigation, picker

sidebar = navigation.enter()
with sidebar.options:
    widgets.switch("Apply on the other pages", fields.APPLY_ADDED_TOKENS)
sidebar.offer_colours()

left, right = st.columns([1, 2] if fields.ADDED_VIEW.get() == "table" else 2, gap="medium")
with left:
    text = editor.text_input()
with right:
    editor.draw()

base = picker.base_tokenizer()
shown = scene.show(base, text)
trial = shown.result
results.before_and_after(shown)
with st.container():
    results.moved_ids(trial)
alerts.findings(trial.findings)
widgets.tabs(
    fields.ADDED_TAB,
    each=lambda: grid.table(trial_table(trial), "What each added token does"),
    suggestions=lambda: results.suggest(trial.after.tokenizer, text),
    table=lambda: panels.token_table(trial.after),
    export=lambda: results.export(trial.after),
    own=lambda: grid.table(added_tokens_table(base), "Its added tokens"),
)
