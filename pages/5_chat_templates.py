"""What the model sees of a conversation, what it is trained on, and what is wrong."""

import streamlit as st

from tokviz.chat import summary
from tokviz.chat.render import Request, render
from tokviz.inputs.conversations import parse_conversation
from tokviz.ui import chat_audit, chat_editor, chat_panels, messages, picker, shell, widgets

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
    chat = render(tokenizer, Request(conversation, template, prompted, continued))
    chat_panels.view(chat)
    chat_panels.unused(conversation)

messages.findings(chat.findings if chat else [])
widgets.tabs(
    "chat_tab",
    {
        "Prompt": lambda: chat and chat_panels.prompt(chat),
        "Tokens per message": lambda: chat and chat_panels.by_message(chat),
        "Python": lambda: chat and st.code(summary.snippet(chat), wrap_lines=True),
        "Audit a data set": lambda: chat_audit.draw(tokenizer, template),
    },
)
