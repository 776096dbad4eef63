"""The user's tokens to add. A list of plain records is the one truth; lines and a table edit it."""

import uuid
from collections.abc import Iterable
from typing import Any

import pandas as pd
import streamlit as st
from tokenizers import AddedToken

from tokviz import settings
from tokviz.core.adding import FLAGS, flags_of
from tokviz.inputs import token_lists
from tokviz.ui import examples, messages, uploads, widgets
from tokviz.wording import plural

TokenFields = dict[str, Any]

_LINES, _TABLE = _VIEWS = ("Lines", "Table")
_HEIGHT = 130
_SPACE = "␣"


def _record(token: str | AddedToken) -> TokenFields:
    return {"content": str(token)} | flags_of(
        AddedToken(token) if isinstance(token, str) else token
    )


EXAMPLES = {
    name: {"added_text": text, "added_tokens": list(map(_record, tokens))}
    for name, (text, tokens) in examples.ADDED.items()
}
FIRST_EXAMPLE: dict[str, Any] = next(iter(EXAMPLES.values()))


def _records() -> list[TokenFields]:
    records: list[TokenFields] = st.session_state.setdefault(
        "added_tokens", FIRST_EXAMPLE["added_tokens"]
    )
    return records


def tokens() -> list[AddedToken]:
    return [AddedToken(**record) for record in _records()]


def applied() -> list[AddedToken]:
    return tokens() if st.session_state.get("apply_added_tokens") else []


def sign() -> None:
    if added := applied():
        st.badge(
            f"With {plural(len(added), 'added token')}",
            icon=":material/add_circle:",
            color="orange",
        )


def extend(new: Iterable[AddedToken]) -> None:
    by_content = {record["content"]: record for record in [*_records(), *map(_record, new)]}
    st.session_state["added_tokens"] = list(by_content.values())


def is_table() -> bool:
    return st.session_state.get("added_view") == _TABLE


def draw() -> None:
    with widgets.heading("Tokens to add"):
        view = widgets.choice("Enter them as", "added_view", _VIEWS, hide_label=True)
        label = "A list, or an added_tokens.json"
        uploads.text_menu(label, "added_upload", settings.FILE_BYTES, _extend_from_file)
    if view == _LINES:
        _lines()
    else:
        _table()
    messages.show_kept("added_upload")


def _extend_from_file(text: str, name: str) -> None:
    extend(token_lists.from_file(text, name))


def _fits_a_line(record: TokenFields) -> bool:
    return token_lists.from_lines(record["content"]) == [record["content"]]


def _lines() -> None:
    state = st.session_state
    on_lines = [record["content"] for record in _records() if _fits_a_line(record)]
    if token_lists.from_lines(state.get("added_lines", "")) != on_lines:
        state["added_lines"] = "\n".join(on_lines)

    def store() -> None:
        # Flags are remembered, as a line passes through other spellings while it is edited.
        known = state.setdefault("added_flags", {})
        for record in _records():
            known.pop(record["content"], None)
            if record != _record(record["content"]):
                known[record["content"]] = record
        typed = [
            known.get(line) or _record(line)
            for line in token_lists.from_lines(state["added_lines"])
        ]
        state["added_tokens"] = typed + [
            record for record in _records() if not _fits_a_line(record)
        ]

    hint = "One on each line. A leading space counts."
    st.text_area(
        "Tokens to add",
        key="added_lines",
        height=_HEIGHT,
        placeholder=hint,
        on_change=store,
        label_visibility="collapsed",
    )


def _table() -> None:
    """A cell would hide a leading space, so spaces are shown as a sign, and may be typed as it."""
    state = st.session_state
    # An editor reports all its edits to the rows that it began with. It is replaced, and the
    # keyboard's focus lost, only when the tokens have been changed elsewhere.
    key = state.get("added_table_key", "none yet")
    if key not in state or state["added_table_gave"] != _records():
        key = state["added_table_key"] = f"added_table_{uuid.uuid4().hex}"
        state["added_table_began"] = state["added_table_gave"] = _records()
    began = state["added_table_began"]

    def edited(record: TokenFields, cells: TokenFields) -> TokenFields:
        flags = {flag: bool(value) for flag, value in cells.items() if flag in FLAGS}
        typed = (
            {"content": (cells["content"] or "").replace(_SPACE, " ")} if "content" in cells else {}
        )
        return record | flags | typed

    def store() -> None:
        edits = state[key]
        state["added_tokens"] = state["added_table_gave"] = [
            edited(record, edits["edited_rows"].get(at, {}))
            for at, record in enumerate(began)
            if at not in edits["deleted_rows"]
        ] + [edited(_record(""), cells) for cells in edits["added_rows"]]

    rows = pd.DataFrame(began, columns=["content", *FLAGS])
    rows = rows.astype({"content": "str"} | dict.fromkeys(FLAGS, "bool"))
    checkboxes = {
        flag: st.column_config.CheckboxColumn(
            width=34 + 7 * len(flag), default=flag == "normalized"
        )
        for flag in FLAGS
    }
    st.data_editor(
        rows.assign(content=rows["content"].str.replace(" ", _SPACE)),
        key=key,
        height=_HEIGHT + 50,
        row_height=28,
        num_rows="dynamic",
        hide_index=True,
        column_config={"content": st.column_config.TextColumn("token", pinned=True), **checkboxes},
        on_change=store,
        alt="Tokens to add, with their flags",
    )
