"""The editor of messages. Each edit goes straight into the conversation's JSON."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import streamlit as st

from tokviz import TokvizError
from tokviz.chat.sandbox.message_fields import REASONING_KEYS
from tokviz.display.markdown import escape
from tokviz.inputs.conversations import Conversation, Message, parse_conversation
from tokviz.inputs.json_files import parse_json
from tokviz.ui.examples.chats import CONVERSATIONS
from tokviz.ui.parts import widgets
from tokviz.ui.parts.example_menu import ExampleMenu
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Field
from tokviz.wording import listing

MOST_EDITED = 40
MENU = ExampleMenu(
    fields.CHAT_EXAMPLE,
    {
        name: {fields.CHAT_JSON: conversation.to_json()}
        for name, conversation in CONVERSATIONS.items()
    },
)

Boxes = dict[str, tuple[int, str]]
"""For the key of each message's box, that message's index and its text."""
Numbered = dict[int, Message]
"""Each under a number that stays with it, so that a late edit or click finds the right one."""

_ROLES = ("system", "user", "assistant", "tool")
_SHOWN = ("role", "content", "tool_calls", "tool_call_id", *REASONING_KEYS)


def editable() -> Numbered:
    """Empty if the JSON is not valid, or has too many messages."""
    try:
        messages = _conversation().messages
    except TokvizError:
        return {}
    if len(messages) > MOST_EDITED:
        return {}
    if len(set(fields.MESSAGE_NUMBERS.get())) != len(messages):  # it was replaced
        fields.MESSAGE_NUMBERS.set([_new_number() for _ in messages])
    return dict(zip(dict.fromkeys(fields.MESSAGE_NUMBERS.get()), messages, strict=True))


def _conversation() -> Conversation:
    return parse_conversation(fields.CHAT_JSON.get())


def _new_number() -> int:
    number = max(
        fields.MESSAGES_SO_FAR.get(), *(number + 1 for number in fields.MESSAGE_NUMBERS.get()), 0
    )
    fields.MESSAGES_SO_FAR.set(number + 1)
    return number


def _store(messages: Numbered, *, can_be_undone: bool = False) -> None:
    """A completion starts at the first of its messages that is left."""
    before = _conversation()
    completion = list(editable())[before.prompt_messages :] if before.prompt_messages else []
    start = next((at for at, number in enumerate(messages) if number in completion), 0)
    document = replace(before, messages=list(messages.values()), prompt_messages=start).to_json()
    if can_be_undone:
        MENU.replace_inputs({fields.CHAT_JSON: document})
    fields.CHAT_JSON.set(document)
    fields.MESSAGE_NUMBERS.set(list(messages))


def _change(number: int, edit: Callable[[Message], object], *, can_be_undone: bool = False) -> None:
    if number in (messages := editable()):
        with suppress(IndexError, KeyError):  # the call that it was for is gone
            edit(messages[number])
            _store(messages, can_be_undone=can_be_undone)


def _remove(number: int) -> None:
    messages = editable()
    if messages.pop(number, None) and messages:
        _store(messages, can_be_undone=True)


def _move(number: int, step: int) -> None:
    order = list(messages := editable())
    if number in order:
        place = max(order.index(number) + step, 0)
        order.remove(number)
        order.insert(place, number)
        _store({index: messages[index] for index in order})


def _insert(before: int | None = None) -> None:
    """With the role that is due there. After a call, that is its result."""
    if not (items := list(editable().items())):
        return
    place = next((at for at, (number, _) in enumerate(items) if number == before), len(items))
    last: Message = items[place - 1][1] if place else {"role": ""}
    new: Message = {
        "role": {"": "system", "user": "assistant", "tool": "assistant"}.get(last["role"], "user")
    }
    if unanswered := _unanswered([message for _, message in items[:place]]):
        new = {"role": "tool", "tool_call_id": unanswered[0]}
    items.insert(place, (number := _new_number(), new | {"content": ""}))
    _store(dict(items))
    fields.CHAT_GO_TO.set(("box", f"message_{number}_content", number))


def _unanswered(earlier: list[Message]) -> list[str]:
    """The IDs of the last reply's calls that have no result yet."""
    results = list(takewhile(lambda message: message["role"] == "tool", reversed(earlier)))
    calls = earlier[-len(results) - 1].get("tool_calls") if earlier[len(results) :] else None
    ids = [call.get("id", "") for call in calls or []]
    answered = [result.get("tool_call_id") for result in results]
    return [call for call in ids if call not in answered] if all(ids) else ids[len(results) :]


def _add_call(message: Message) -> None:
    function = {"name": "", "arguments": {}}
    call = {"id": f"call{_new_number():05}", "type": "function", "function": function}
    message["tool_calls"] = [*(message.get("tool_calls") or []), call]


def _remove_call(at: int, message: Message) -> None:
    del message["tool_calls"][at]
    if not message["tool_calls"]:
        del message["tool_calls"]


def _function(message: Message, at: int) -> Message:
    call: Message = message["tool_calls"][at]
    return call["function"] if isinstance(call.get("function"), dict) else call


def _parsed(text: object) -> object:
    with suppress(TokvizError):
        return parse_json(text, "") if isinstance(text, str) else None
    return None


def _set_arguments(at: int, is_object: bool, text: str, message: Message) -> None:
    """An object is a string for as long as its text is no JSON."""
    value = _parsed(text)
    _function(message, at)["arguments"] = value if is_object and isinstance(value, dict) else text


def _is_an_object(key: str, arguments: object) -> bool:
    keys = fields.OBJECT_ARGUMENTS.get()
    is_object = not isinstance(arguments, str) or (
        key in keys and not isinstance(_parsed(arguments), dict)
    )
    fields.OBJECT_ARGUMENTS.set(
        [*(other for other in keys if other != key), *[key] * is_object][-fields.MOST_LISTED :]
    )
    return is_object


def draw(messages: Numbered, height: int) -> Boxes:
    boxes, completion = Boxes(), _conversation().prompt_messages
    # A container of a fixed height would squeeze its children, so they are in another.
    with st.container(height=height - 45, border=False), st.container(gap="small"):
        for index, (number, message) in enumerate(messages.items()):
            with st.container(key=f"entry_{number}", gap="xxsmall"):
                _heading(
                    number, index, message, len(messages), is_completion=0 < completion <= index
                )
                boxes |= _texts(number, index, message)
                for at in range(len(message.get("tool_calls") or [])):
                    _call(number, f"call {at + 1} of message {index + 1}", at, message)
    st.button("Add a message", icon=":material/add:", size="small", on_click=_insert)
    return boxes


def take_unsent(height: int) -> None:
    """What was typed while there was no session, if the view has been changed since."""
    texts = widgets.unsent_out_of_sight(lambda name: "message" in name.lower())
    if texts and (messages := editable()):
        place = st.empty()
        with place.container():
            draw(messages, height)  # each box takes its own text
        place.empty()


def _bound(
    number: int,
    name: str,
    label: str,
    value: str,
    edit: Callable[[str, Message], object] | None = None,
    is_shown: Callable[[str], bool] = lambda text: False,
) -> dict[str, Any]:
    """The arguments of a widget that edits one part of a message: by default, its key `name`."""
    put = edit or (lambda text, message: message.update({name: text}))
    box = Field(f"message_{number}_{name}", "")
    return widgets.bound(
        label, box, value, lambda text: _change(number, partial(put, text)), is_shown
    )


def _heading(number: int, index: int, message: Message, count: int, *, is_completion: bool) -> None:
    remarks = [
        f"{key}: {message[key]}" if key == "weight" else key for key in message if key not in _SHOWN
    ]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        roles = list(dict.fromkeys([*_ROLES, message["role"]]))
        role = _bound(number, "role", f"Role of message {index + 1}", message["role"])
        role["index"] = roles.index(role.pop("value"))
        st.markdown(f"**{index + 1}**", width="content")
        st.selectbox(options=roles, width=125, label_visibility="collapsed", **role)
        st.caption(escape(listing(["completion"] * is_completion + remarks)), width="stretch")
        actions: dict[str, Callable[[], None]] = {
            "Insert a message above": partial(_insert, number)
        }
        if index > 0:
            actions["Move up"] = partial(_move, number, -1)
        if index < count - 1:
            actions["Move down"] = partial(_move, number, 1)
        if message["role"] == "assistant":
            actions["Add a tool call"] = partial(_change, number, _add_call)
        chosen = Field(f"arrange_{number}", "")
        small: dict[str, Any] = {"type": "tertiary", "size": "small"}
        st.menu_button(
            "More", list(actions), key=chosen.key, on_click=lambda: actions[chosen.get()](), **small
        )
        st.button(
            "Remove",
            key=f"remove_{number}",
            disabled=count == 1,
            on_click=_remove,
            args=(number,),
            **small,
        )


def _texts(number: int, index: int, message: Message) -> Boxes:
    label, content = f"Message {index + 1}", message.get("content") or ""
    if isinstance(call_id := message.get("tool_call_id"), str):
        about = f"The ID of the call that message {index + 1} answers"
        st.text_input(**_bound(number, "tool_call_id", about, call_id))
    for key in (key for key in REASONING_KEYS if isinstance(message.get(key), str)):
        about = f"The {key} of message {index + 1}".replace("_", " ")
        st.text_area(height=90, **_bound(number, key, about, message[key]))
    if not isinstance(content, str):
        st.caption("This content has parts. Edit it as JSON.")
        return {}
    box = _bound(number, "content", label, content)
    st.text_area(height="content", label_visibility="collapsed", **box)
    return {box["key"]: (index, box["value"])}


def _call(number: int, name: str, at: int, message: Message) -> None:
    function = _function(message, at)
    arguments = function.get("arguments", {})
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    with st.container(border=True, gap="xxsmall"):
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            st.text_input(
                **_bound(
                    number,
                    f"name_{at}",
                    f"The function in {name}",
                    str(function.get("name", "")),
                    lambda new, message: _function(message, at).update(name=new),
                ),
            )
            st.button(
                "Delete the call",
                key=f"remove_{number}_call_{at}",
                type="tertiary",
                size="small",
                on_click=partial(_change, number, partial(_remove_call, at), can_be_undone=True),
            )
        box = _bound(
            number,
            f"arguments_{at}",
            f"The arguments of {name}",
            text,
            partial(_set_arguments, at, _is_an_object(f"{number} {at}", arguments)),
            lambda typed: _parsed(typed) == arguments,
        )
        st.text_area(height="content", **box)
        is_string = isinstance(arguments, str)
        st.caption("The template gets these as a string, not as an object." if is_string else "")
