"""The conversation, as the user edits it. The JSON is the one record."""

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


Boxes = dict[str, tuple[int, str]]
"""For the key of each message's box, that message's index and its text."""


def draw() -> Boxes:
    fields.CHAT_JSON.for_widget()  # so that a link carries an example too
    if fields.UNSENT.get():
        _restore_unsent()
    messages = _editable_messages()
    is_redirected = messages is None and fields.CHAT_VIEW.get() == "messages"
    if is_redirected:  # for good, or fixing the JSON would take its editor away in mid-typing
        fields.CHAT_VIEW.set("json")
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        view = widgets.choice("Edit", fields.CHAT_VIEW, hide_label=True)
        _MENU.draw()
    if view == "messages" and messages:
        return _message_editor(messages)
    if view == "template":
        template.editor(_HEIGHT)
    else:
        widgets.live_area("Conversation as JSON", fields.CHAT_JSON, _HEIGHT)
    if is_redirected:
        st.caption(f"Only valid JSON of up to {_MOST_EDITED} messages can be edited as messages.")
    return {}


def _editable_messages() -> dict[int, Message] | None:
    """Each under a number that stays with it, so that a late edit or click finds the right one."""
    document = fields.CHAT_JSON.get()
    try:
        messages = parse_conversation(document).messages
    except TokvizError:
        return None
    if len(messages) > _MOST_EDITED:
        return None
    numbered, numbers = fields.MESSAGE_NUMBERS.get()
    if numbered != document:  # it was replaced, or edited as JSON
        numbers = [_new_number() for _ in messages]
        fields.MESSAGE_NUMBERS.set((document, numbers))
    return dict(zip(numbers, messages, strict=True))


def _new_number() -> int:
    number = fields.MESSAGES_SO_FAR.get()
    fields.MESSAGES_SO_FAR.set(number + 1)
    return number


def _store(messages: dict[int, Message], *, can_be_undone: bool = False) -> None:
    conversation = parse_conversation(fields.CHAT_JSON.get())
    document = replace(conversation, messages=list(messages.values())).to_json()
    if can_be_undone:
        _MENU.replace_inputs({fields.CHAT_JSON: document})
    fields.CHAT_JSON.set(document)
    fields.MESSAGE_NUMBERS.set((document, list(messages)))


def _change(number: int, name: str, value: str) -> None:
    messages = _editable_messages() or {}
    if number in messages:
        _store(messages | {number: messages[number] | {name: value}})


def _restore_unsent() -> None:
    for index, number in enumerate(_editable_messages() or {}):
        if (unsent := fields.UNSENT.get().get(_label(index))) is not None:
            _change(number, "content", unsent)
    fields.MESSAGE_NUMBERS.clear()  # the boxes of the first run still hold the old texts


def _label(index: int) -> str:
    return f"Message {index + 1}"


def _remove(number: int) -> None:
    messages = _editable_messages() or {}
    if messages.pop(number, None) and messages:
        _store(messages, can_be_undone=True)


def _add() -> None:
    if messages := _editable_messages():
        is_asked = list(messages.values())[-1]["role"] in ("user", "tool")
        new = {"role": "assistant" if is_asked else "user", "content": ""}
        _store(messages | {_new_number(): new})


def _message_editor(messages: dict[int, Message]) -> Boxes:
    boxes = {}
    height: Any = _HEIGHT if len(messages) > 3 else "content"
    with st.container(height=height, border=False, gap="xsmall"):
        for index, (number, message) in enumerate(messages.items()):
            _heading(number, index, message, is_only=len(messages) == 1)
            content = message.get("content") or ""
            if isinstance(content, str):
                box = _bound(number, "content", content)
                st.text_area(_label(index), height=68, **box)
                boxes[box["key"]] = index, content
            else:
                st.caption("This content has parts. Edit it as JSON.")
        st.button(
            "Add a message", key="add_message", icon=":material/add:", size="small", on_click=_add
        )
    return boxes


def _bound(number: int, name: str, value: str) -> dict[str, Any]:
    """The arguments of a widget that edits one part of a message."""
    box = Field(f"message_{number}_{name}", value)
    return {
        "key": box.for_widget(),
        "on_change": lambda: _change(number, name, box.get()),
        "label_visibility": "collapsed",
    }


def _heading(number: int, index: int, message: Message, *, is_only: bool) -> None:
    others = [key for key in message if key not in ("role", "content")]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        roles = list(dict.fromkeys([*_ROLES, message["role"]]))
        role = _bound(number, "role", message["role"])
        st.selectbox(f"Role of message {index + 1}", roles, width=130, **role)
        st.caption(escape(f"with {listing(others)}") if others else "", width="stretch")
        st.button(
            "Remove",
            key=f"remove_{number}",
            type="tertiary",
            size="small",
            disabled=is_only,
            on_click=_remove,
            args=(number,),
        )
