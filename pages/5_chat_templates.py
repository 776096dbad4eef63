"""What the model sees of a conversation, what it is trained on, and what is wrong."""

import streamlit as st

from tokviz.chat.render import Request, render
from tokviz.inputs.conversations import parse_conversation
from tokviz.ui.parts import alerts, engines, widgets
from tokviz.ui.screens.chat_templates import audit, conversation, results, template
from tokviz.ui.server import large_inputs
from tokviz.ui.shell import fields, navigation, picker

sidebar = navigation.enter()
with sidebar.options:
    prompted = widgets.switch("Add the generation prompt", fields.ADD_GENERATION_PROMPT)
    continued = widgets.switch("Continue the last message", fields.CONTINUE_FINAL_MESSAGE)

left, right = st.columns([2, 3], gap="medium")
with left:
    conversation.draw()
with right, alerts.errors():
    tokenizer = picker.tokenizer()
    chosen = template.chosen(tokenizer)

# The audit stays in reach when the conversation above it is refused.
chat = None
with right, alerts.errors(stop=False):
    request = Request(parse_conversation(fields.CHAT_JSON.get()), chosen, prompted, continued)
    large_inputs.take_turn(len(fields.CHAT_JSON.get()))
    chat = render(tokenizer, request)
    results.view(chat, sidebar)

with st.container():
    if chat:
        alerts.findings(chat.findings)
        engines.draw(chat.tokens)
widgets.tabs(
    fields.CHAT_TAB,
    prompt=lambda: results.prompt(chat) if chat else None,
    messages=lambda: results.tokens_per_message(chat) if chat else None,
    python=lambda: results.python(chat) if chat else None,
    audit=lambda: audit.draw(tokenizer, chosen),
)
