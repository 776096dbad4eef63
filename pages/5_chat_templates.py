"""What the model sees of a conversation, what it is trained on, and what is wrong."""

from functools import partial

import streamlit as st

from tokviz.chat.render import Request, render
from tokviz.core.checks import engines_disagree
from tokviz.inputs.conversations import parse_conversation
from tokviz.ui import (
    chat_audit,
    chat_editor,
    chat_panels,
    engine_panel,
    large_inputs,
    messages,
    picker,
    shell,
    widgets,
)

with shell.enter():
    prompted = widgets.switch("Add the generation prompt", "add_generation_prompt")
    continued = widgets.switch("Continue the last message", "continue_final_message")

left, right = st.columns([2, 3], gap="medium")
with left:
    chat_editor.draw()
with right, messages.errors():
    tokenizer = picker.tokenizer()
    template = chat_editor.chosen_template(tokenizer)

# The audit stays in reach when the conversation above it is refused.
chat = None
with right, messages.errors(stop=False):
    conversation = parse_conversation(st.session_state["chat_json"])
    large_inputs.take_turn(len(st.session_state["chat_json"]))
    chat = render(tokenizer, Request(conversation, template, prompted, continued))
    chat_panels.view(chat)
    chat_panels.unused(conversation)

with st.container():
    if chat:
        messages.findings([*chat.findings, *engines_disagree(chat.tokens)])
        engine_panel.draw(chat.tokens)
results = {
    "Prompt": chat_panels.prompt,
    "Tokens per message": chat_panels.by_message,
    "Python": chat_panels.python,
}
widgets.tabs(
    "chat_tab",
    {name: partial(draw, chat) if chat else st.empty for name, draw in results.items()}
    | {"Audit a data set": lambda: chat_audit.draw(tokenizer, template)},
)
