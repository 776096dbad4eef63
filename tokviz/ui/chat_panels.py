"""The results of the Chat templates page."""

import numpy as np
import streamlit as st

from tokviz.chat import summary
from tokviz.chat.render import Chat
from tokviz.inputs.conversations import Conversation
from tokviz.ui import messages, panels, token_view, widgets
from tokviz.ui.payload import PLAIN, Shading
from tokviz.wording import listing, quote

_BY_MESSAGE, _BY_MASK, _BY_TOKEN = _COLOURINGS = ("Message", "Loss mask", "Token")
_ROLE_TONES = {"system": 4, "user": 0, "assistant": 2, "tool": 1}
_MASK_SOURCES = {
    "template": "The loss mask is the template's own.",
    "derived": "The loss mask is derived, as the template has no generation tags.",
    "unavailable": "The loss mask cannot be determined. Add generation tags to the template.",
}


def view(chat: Chat) -> None:
    owners, mask = summary.owners(chat), chat.assistant_mask
    with st.container(gap=None):
        with st.container(
            horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"
        ):
            panels.figures(
                {
                    "Tokens": len(chat.ids),
                    "Template's own": None
                    if owners is None
                    else int((owners == summary.TEMPLATE).sum()),
                    "Trained on": None if mask is None else sum(mask),
                }
            )
            colouring = widgets.choice("Colour by", "chat_colour_by", _COLOURINGS, hide_label=True)
        edited = " The template is edited." * ("chat_template_edited" in st.session_state)
        st.caption(_MASK_SOURCES[chat.mask_source] + edited)
    shading = None
    if colouring == _BY_MASK and mask is not None:
        shading = Shading([("not trained on", PLAIN), ("trained on", 2)], np.array(mask, np.int64))
    elif colouring == _BY_MESSAGE and owners is not None:
        roles = [message["role"] for message in chat.request.conversation.messages]
        legend = [
            (f"{number} {role[:20]}", _ROLE_TONES.get(role, 3))
            for number, role in enumerate(roles, 1)
        ]
        shading = Shading([("template", PLAIN), *legend], owners + 1)
    token_view.draw(chat.tokens, key="chat", height=392, shading=shading)


def prompt(chat: Chat) -> None:
    panels.plain_text(chat.text, "prompt.txt")
    label = "input_ids" if chat.assistant_mask is None else "input_ids and labels"
    widgets.download(label, summary.training_json(chat), "sample.json")


def by_message(chat: Chat) -> None:
    owners = summary.owners(chat)
    if owners is None:
        messages.note("This template rewrites its messages too much to tell which text is whose.")
    else:
        panels.table(summary.messages_table(chat, owners), "Tokens in each message")


def unused(conversation: Conversation) -> None:
    if conversation.unused:
        names = listing(map(quote, conversation.unused))
        st.caption(
            messages.sentence(
                f"Not given to the template: {names}. Variables go in chat_template_kwargs."
            )
        )


def python(chat: Chat) -> None:
    if chat.tokenizer.origin.engine:
        panels.python_for(chat.tokens)
    else:
        panels.python(summary.snippet(chat))
