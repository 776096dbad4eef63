"""The conversation and the template, as the user edits them. The JSON is the one record."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from tokviz import Tokenizer, TokvizError, settings
from tokviz.inputs.conversations import Message, parse_conversation
from tokviz.ui import chat_examples, messages, picker, uploads, widgets
from tokviz.wording import listing

_MESSAGES, _JSON, _TEMPLATE = _VIEWS = ("Messages", "JSON", "Template")
_ROLES = ("system", "user", "assistant", "tool")
_MOST_EDITED = 40
_HEIGHT = 455
_EXAMPLES = {
    name: {"chat_json": each.to_json()} for name, each in chat_examples.CONVERSATIONS.items()
}


def draw() -> None:
    st.session_state.setdefault("chat_json", next(iter(_EXAMPLES.values()))["chat_json"])
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        view = widgets.choice("Edit", "chat_view", _VIEWS, hide_label=True)
        widgets.example_menu("chat_example", _EXAMPLES)
    if view == _TEMPLATE:
        _template_editor()
    elif view == _JSON or not _message_editor():
        widgets.live_area("Conversation as JSON", "chat_json", "", _HEIGHT)


def open_conversation(text: str) -> None:
    with suppress(TokvizError):  # a bad line opens as it is, to be mended
        text = parse_conversation(text).to_json()
    widgets.replace_inputs("chat_example", {"chat_json": text}, _EXAMPLES)


def _edit(change: Callable[[list[Message]], object]) -> None:
    conversation = parse_conversation(st.session_state["chat_json"])
    edited = list(conversation.messages)
    change(edited)
    with suppress(TokvizError):  # the last message stays
        st.session_state["chat_json"] = replace(conversation, messages=edited).to_json()


def _message_editor() -> bool:
    """False if this conversation can only be edited as JSON."""
    try:
        conversation = parse_conversation(st.session_state["chat_json"])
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
    state = st.session_state

    def bind(name: str, value: str) -> dict[str, Any]:
        key = f"message_{index}_{name}"
        if state.get(key) != value:  # setting it needlessly would undo what is being typed
            state[key] = value

        def store(turns: list[Message]) -> None:
            turns[index] = turns[index] | {name: state[key]}

        return {"key": key, "on_change": _edit, "args": (store,), "label_visibility": "collapsed"}

    content, number = message.get("content") or "", index + 1
    others = [key for key in message if key not in ("role", "content")]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        roles = list(dict.fromkeys([*_ROLES, message["role"]]))
        st.selectbox(f"Role of message {number}", roles, width=130, **bind("role", message["role"]))
        st.caption(messages.escape(f"with {listing(others)}") if others else "", width="stretch")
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


def _own_template(tokenizer: Tokenizer) -> tuple[str | None, str]:
    """The name and the text of the chosen template of the model, or else the starter."""
    named = tokenizer.chat_templates
    name = st.session_state.get("chat_template_name")
    if name not in named:
        name = next((each for each in ("default", *named) if each in named), None)
    return name, named[name] if name else chat_examples.STARTER


def chosen_template(tokenizer: Tokenizer) -> str | None:
    """The user's own text, or a name, or None to let transformers choose."""
    state = st.session_state
    if "chat_template_edited" in state:
        return str(state["chat_template_edited"])
    name, _ = _own_template(tokenizer)
    if name is None:
        messages.note(
            f"{tokenizer.name} has no chat template. Start from plain ChatML, or choose a chat "
            "model."
        )
        st.button(
            "Use a ChatML starter", type="primary", on_click=_keep, args=(chat_examples.STARTER,)
        )
        st.stop()
    return name if state.get("chat_template_name") == name or name != "default" else None


def _keep(template: str) -> None:
    st.session_state["chat_template_edited"] = template


def _template_editor() -> None:
    state = st.session_state
    own, names = "", []
    with suppress(TokvizError):  # the result shows it
        tokenizer = picker.tokenizer()
        names = list(tokenizer.chat_templates)
        own = _own_template(tokenizer)[1] if names else ""
    is_edited = "chat_template_edited" in state
    text = state.get("chat_template_edited", own)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if is_edited:
            st.button(
                "Reset",
                icon=":material/undo:",
                size="small",
                on_click=state.pop,
                args=("chat_template_edited",),
                help="Discard the edits.",
            )
        else:
            st.button(
                "Edit",
                icon=":material/edit:",
                size="small",
                on_click=_keep,
                args=(own or chat_examples.STARTER,),
            )
        uploads.text_menu(
            "A Jinja template",
            "chat_template_upload",
            settings.TEMPLATE_SIZE,
            lambda text, _: _keep(text),
        )
        widgets.download("Download", text, "chat_template.jinja")
    messages.show_kept("chat_template_upload")
    if is_edited:
        widgets.live_area("Template", "chat_template_edited", "", 230)
    elif len(names) > 1:
        widgets.select(
            "Named template",
            "chat_template_name",
            names,
            names.index("default") if "default" in names else 0,
        )
    if text:
        st.code(
            text,
            "django",
            line_numbers=True,
            wrap_lines=True,
            height=170 if is_edited else _HEIGHT - 45,
        )
