"""The inputs of the Added tokens page. Lines and a table both edit one list of records."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st
from tokenizers import AddedToken

from tokviz import TokvizError, settings
from tokviz.core.adding import FLAGS
from tokviz.inputs import token_lists
from tokviz.inputs.token_lists import TokenRecord, as_record
from tokviz.inputs.uploads import Upload
from tokviz.sources import loose_files
from tokviz.ui.examples.texts import ADDED
from tokviz.ui.parts import uploads, widgets
from tokviz.ui.parts.example_menu import ExampleMenu
from tokviz.ui.shell import fields, picker
from tokviz.ui.shell.state import Field
from tokviz.wording import plural, quote

_LABEL = "Tokens to add"
_HEIGHT = 130
_SPACE = "␣"
_ZIP = b"PK\x03\x04"
_MENU = ExampleMenu(
    fields.ADDED_EXAMPLE,
    {
        name: {fields.ADDED_TEXT: text, fields.ADDED_TOKENS: list(map(as_record, tokens))}
        for name, (text, tokens) in ADDED.items()
    },
)


def text_input() -> str:
    with widgets.heading("Text"):
        _MENU.draw()
        st.button("Clear", icon=":material/backspace:", size="small", on_click=_clear_text)
    return widgets.live_area("Text", fields.ADDED_TEXT, _HEIGHT)


def _clear_text() -> None:
    _MENU.replace_inputs({fields.ADDED_TEXT: "", fields.ADDED_TOKENS: fields.ADDED_TOKENS.get()})


def extend(new: Iterable[AddedToken]) -> None:
    records = [*fields.ADDED_TOKENS.get(), *map(as_record, new)]
    fields.ADDED_TOKENS.set(list({record["content"]: record for record in records}.values()))


def draw() -> None:
    fields.ADDED_TOKENS.for_widget()  # so that a link carries an example's tokens too
    with widgets.heading(_LABEL):
        view = widgets.choice("Enter them as", fields.ADDED_VIEW, hide_label=True)
        uploads.text_menu(
            "A list, an added_tokens.json or a tokenizer.zip",
            fields.ADDED_UPLOAD,
            settings.FILE_BYTES,
            _extend_from_file,
            _unzipped,
        )
    if view == "lines":
        _lines()
    else:
        _table(fields.ADDED_TOKENS.get())
    uploads.show_outcome(fields.ADDED_UPLOAD)


def _unzipped(file: Upload) -> Upload:
    """Of a zipped tokenizer, the file that lists its added tokens."""
    if not file.data.startswith(_ZIP):
        return file
    files = loose_files.recognize([(file.name, file.data)]).files
    for name in ("tokenizer.json", "added_tokens.json", "tokenizer_config.json"):
        if name in files:
            return Upload.of(name, files[name])
    raise TokvizError(
        f"{quote(file.name)} lists no added tokens. Give a zip that has a tokenizer.json or an "
        "added_tokens.json."
    )


def _own_ids() -> dict[str, int]:
    """Of the added tokens that the chosen tokenizer comes with."""
    with suppress(TokvizError):  # the page shows it
        return {token.content: at for at, token in picker.base_loader()().backend.added.items()}
    return {}


def _extend_from_file(text: str, name: str) -> str | None:
    """A file takes the place of an example's tokens, and is added to the user's own."""
    file = token_lists.from_file(text, name)
    examples = [inputs[fields.ADDED_TOKENS] for inputs in _MENU.examples.values()]
    if fields.ADDED_TOKENS.get() in examples:
        fields.ADDED_TOKENS.set([])
    # A tokenizer's files also list the tokens that it had from the start.
    own = dict(file.ids.items() & _own_ids().items())
    extend(token for token in file.tokens if token.content not in own)
    fields.ADDED_FILE_IDS.set(file.ids)
    skipped = f"Skipped {plural(len(own), 'token')} that the tokenizer has under the same ID."
    return skipped if own else None


def _store_lines(lines: str) -> None:
    records = fields.ADDED_TOKENS.get()
    flagged = token_lists.flagged(records, fields.ADDED_FLAGS.get())
    fields.ADDED_FLAGS.set(flagged)
    fields.ADDED_TOKENS.set(token_lists.edited_as_lines(records, flagged, lines))


def _lines() -> None:
    records = fields.ADDED_TOKENS.get()
    on_lines = [record["content"] for record in records if token_lists.fits_a_line(record)]
    box = widgets.bound(
        _LABEL,
        fields.ADDED_LINES,
        "\n".join(on_lines),
        _store_lines,
        lambda text: token_lists.from_lines(text) == on_lines,
    )
    hint = "One on each line. A leading space counts."
    st.text_area(height=_HEIGHT, placeholder=hint, label_visibility="collapsed", **box)


class _Editor(NamedTuple):
    """A table reports all its edits so far, against the records that it began with."""

    edits: Field[Any]
    began: list[TokenRecord]
    gave: list[TokenRecord]


def _edited(record: TokenRecord, cells: TokenRecord) -> TokenRecord:
    changes: TokenRecord = {flag: bool(value) for flag, value in cells.items() if flag in FLAGS}
    if "content" in cells:
        changes["content"] = (cells["content"] or "").replace(_SPACE, " ")
    return record | changes


def _store_table() -> None:
    editor = fields.ADDED_TABLE.get()
    edits = editor.edits.get()
    records = [
        _edited(record, edits["edited_rows"].get(at, {}))
        for at, record in enumerate(editor.began)
        if at not in edits["deleted_rows"]
    ] + [_edited(as_record(""), cells) for cells in edits["added_rows"]]
    fields.ADDED_TOKENS.set(records)
    fields.ADDED_TABLE.set(editor._replace(gave=records))


def _table(records: list[TokenRecord]) -> None:
    """A cell would hide a leading space, so spaces are shown as a sign, and may be typed as it."""
    editor = fields.ADDED_TABLE.get()
    # A new table loses the keyboard's focus, so make one only if the tokens changed elsewhere.
    if editor is None or not editor.edits.is_set or editor.gave != records:
        editor = _Editor(fields.ADDED_TABLE.companion(uuid.uuid4().hex), records, records)
        fields.ADDED_TABLE.set(editor)
    rows = pd.DataFrame(editor.began, columns=["content", *FLAGS])
    rows = rows.astype({"content": "str"} | dict.fromkeys(FLAGS, "bool"))
    checkboxes = {
        flag: st.column_config.CheckboxColumn(
            width=34 + 7 * len(flag), default=flag == "normalized"
        )
        for flag in FLAGS
    }
    # The table's toolbar appears above it on hover. This line keeps it off the buttons.
    st.caption(f"{_SPACE} stands for a space.")
    st.data_editor(
        rows.assign(content=rows["content"].str.replace(" ", _SPACE)),
        key=editor.edits.key,
        height=_HEIGHT + 20,
        row_height=28,
        num_rows="dynamic",
        hide_index=True,
        column_config={"content": st.column_config.TextColumn("token", pinned=True), **checkboxes},
        on_change=_store_table,
        alt="Tokens to add, with their flags",
    )
