"""Try added tokens for real, see the gain and the damage, and take them home."""

import streamlit as st

from tokviz import try_tokens
from tokviz.analysis.details import added_tokens_table
from tokviz.ui import added_panels, cache, messages, panels, picker, shell, token_editor, widgets

with shell.enter():
    widgets.switch("Apply on the other pages", "apply_added_tokens")

left, right = st.columns([1, 2] if token_editor.is_table() else 2, gap="medium")
with left:
    text = added_panels.text_input()
with right:
    token_editor.draw()

base = picker.base_tokenizer()
trial = cache.remember(len(text), try_tokens, base, token_editor.tokens(), text)
added_panels.before_and_after(trial)
messages.findings(trial.findings)
widgets.tabs(
    "added_tab",
    {
        "Each token": lambda: panels.table(trial.table, "What each added token does"),
        "Suggestions": lambda: added_panels.suggest(trial.after.tokenizer, text),
        "Token table": lambda: panels.token_table(trial.after),
        "Export": lambda: added_panels.export(trial.after),
        "The tokenizer's own": lambda: panels.table(added_tokens_table(base), "Its added tokens"),
    },
)
