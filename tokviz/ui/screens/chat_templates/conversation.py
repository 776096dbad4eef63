"""The conversation, as the user edits it. The JSON is the one record."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from tokviz import TokvizError
from tokviz.display.markdown import escape
from tokviz.inputs.conversations import Message, parse_conversation
from tokviz.ui.examples.chats import CONVERSATIONS
from tokviz.ui.parts import widgets
from tokviz.ui.parts.example_menu import ExampleMenu
from tokviz.ui.screens.chat_templates import template
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Field
from tokviz.wording import listing

_ROLES = ("system", "user", "assistant", "tool")
_MOST_EDITED = 40
_HEIGHT = 455
_MENU = ExampleMenu(
    fields.CHAT_EXAMPLE,
    {name: {fields.CHAT_JSON: each.to_json()} for name, each in CONVERSATIONS.items()},
)


def draw() -> None:
    fields.CHAT_JSON.for_widget()  # so that a link carries an example too
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        view = widgets.choice("Edit", fields.CHAT_VIEW, hide_label=True)
        _MENU.draw()
    if view == "template":
        template.editor(_HEIGHT)
    elif view == "json" or not _message_editor():
        widgets.live_area("Conversation as JSON", fields.CHAT_JSON, _HEIGHT)


def open_conversation(text: str) -> None:
    with suppress(TokvizError):  # a bad line opens as it is, to be fixed
        text = parse_conversation(text).to_json()
    _MENU.replace_inputs({fields.CHAT_JSON: text})


def _edit(change: Callable[[list[Message]], object]) -> None:
    conversation = parse_conversation(fields.CHAT_JSON.get())
    edited = list(conversation.messages)
    change(edited)
    with suppress(TokvizError):  # the last message stays
        fields.CHAT_JSON.set(replace(conversation, messages=edited).to_json())


def _message_editor() -> bool:
    """False if this conversation can only be edited as JSON."""
    try:
        conversation = parse_conversation(fields.CHAT_JSON.get())
    except TokvizError:
        return False
    turns = conversation.messages
    if len(turns) > _MOST_EDITED:
        return False
    with st.container(height=_HEIGHT if len(turns) > 3 else "content", border=False, gap="xsmall"):
        for index, message in enumerate(turns):
            _message(index, message, is_only=len(turns) == 1)
        added = {
            "role": "assistant" if turns[-1]["role"] in ("user", "tool") else "user",
            "content": "",
        }
        st.button(
            "Add a message",
            icon=":material/add:",
            size="small",
            on_click=_edit,
            args=(lambda each: each.append(added),),
        )
    return True


def _message(index: int, message: Message, *, is_only: bool) -> None:
    def bind(name: str, value: str) -> dict[str, Any]:
        box = Field(f"message_{index}_{name}", "")
        if box.get() != value:  # setting it needlessly would undo what is being typed
            box.set(value)

        def store(turns: list[Message]) -> None:
            turns[index] = turns[index] | {name: box.get()}

        return {
            "key": box.key,
            "on_change": _edit,
            "args": (store,),
            "label_visibility": "collapsed",
        }

    content, number = message.get("content") or "", index + 1
    others = [key for key in message if key not in ("role", "content")]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        roles = list(dict.fromkeys([*_ROLES, message["role"]]))
        st.selectbox(f"Role of message {number}", roles, width=130, **bind("role", message["role"]))
        st.caption(escape(f"with {listing(others)}") if others else "", width="stretch")
        st.button(
            "Remove",
            key=f"message_{index}_remove",
            type="tertiary",
            size="small",
            disabled=is_only,
            on_click=_edit,
            args=(lambda turns: turns.pop(index),),
        )
    if isinstance(content, str):
        st.text_area(f"Message {number}", height=68, **bind("content", content))
    else:
        st.caption("This content has parts. Edit it as JSON.")
