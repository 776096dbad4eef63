"""The results of the Chat templates page."""

import streamlit as st

from tokviz.chat.render import Chat
from tokviz.display import snippets
from tokviz.display.shading import by_mask, by_message
from tokviz.display.tables.chats import TEMPLATE, messages_table, owners, training_json
from tokviz.ui.parts import alerts, grid, panels, token_view, widgets
from tokviz.ui.shell import fields
from tokviz.ui.shell.navigation import Sidebar

_MASK_SOURCES = {
    "template": "The loss mask is the template's own.",
    "derived": "The loss mask is derived, as the template has no generation tags.",
    "unavailable": "The loss mask cannot be determined. Add generation tags to the template.",
}


def view(chat: Chat, sidebar: Sidebar) -> None:
    owner, mask = owners(chat), chat.assistant_mask
    with st.container(gap=None):
        with st.container(
            horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"
        ):
            panels.figures(
                {
                    "Tokens": len(chat.ids),
                    "Template's own": None if owner is None else int((owner == TEMPLATE).sum()),
                    "Trained on": None if mask is None else sum(mask),
                }
            )
            colouring = widgets.choice("Colour by", fields.CHAT_COLOUR_BY, hide_label=True)
        edited = " The template is edited." if fields.TEMPLATE_EDITED.is_set else ""
        st.caption(_MASK_SOURCES[chat.mask_source] + edited)
    shading = None
    if colouring == "mask" and mask is not None:
        shading = by_mask(mask)
    elif colouring == "message" and owner is not None:
        shading = by_message([message["role"] for message in chat.messages], owner)
    else:
        sidebar.offer_colours()
    token_view.draw(chat.tokens, key="chat", height=392, shading=shading)
    if notice := chat.request.conversation.notice:
        alerts.caption(notice)


def prompt(chat: Chat) -> None:
    panels.plain_text(chat.text, "prompt.txt")
    label = "input_ids" if chat.assistant_mask is None else "input_ids and labels"
    widgets.download(label, training_json(chat), "sample.json")


def tokens_per_message(chat: Chat) -> None:
    owner = owners(chat)
    if owner is None:
        alerts.note("This template rewrites its messages too much to tell which text is whose.")
    else:
        grid.table(messages_table(chat, owner), "Tokens in each message")


def python(chat: Chat) -> None:
    if chat.tokenizer.origin.engine:
        panels.python_for(chat.tokens)
    else:
        panels.python(snippets.rendering(chat))
