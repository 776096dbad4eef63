"""The inputs of the Added tokens page. Lines and a table both edit one list of records."""

import json
from collections.abc import Iterable
from contextlib import suppress

import streamlit as st
from tokenizers import AddedToken

from tokviz import TokvizError, settings
from tokviz.inputs import token_lists
from tokviz.inputs.json_files import check_plain, parse_json
from tokviz.inputs.token_lists import TokenRecord, as_record
from tokviz.inputs.uploads import Upload
from tokviz.sources import loose_files
from tokviz.ui.examples.texts import ADDED
from tokviz.ui.parts import components, uploads, widgets
from tokviz.ui.parts.example_menu import ExampleMenu
from tokviz.ui.shell import fields, picker
from tokviz.wording import plural, quote

_LABEL = "Tokens to add"
_HEIGHT = 130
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
        for text in widgets.unsent_out_of_sight(lambda name: name == fields.ADDED_TABLE.key):
            _store_table(text)
        _lines()
    else:
        for text in widgets.unsent_out_of_sight(lambda name: name == fields.ADDED_LINES.key):
            _store_lines(text)
        _table()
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
        f"{quote(file.name)} lists no added tokens. "
        "Give a zip that has a tokenizer.json or an added_tokens.json."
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


def _records_in(text: str) -> list[TokenRecord] | None:
    with suppress(TokvizError):
        records: list[TokenRecord] = parse_json(text, _LABEL)
        check_plain(records, _LABEL)
        return records if fields.ADDED_TOKENS.accepts(records) else None
    return None


def _store_table(text: str) -> None:
    if (records := _records_in(text)) is not None:
        fields.ADDED_TOKENS.set(records)


def _table() -> None:
    """The table's script edits the JSON in a hidden box, whose edits the tab protects."""
    records = fields.ADDED_TOKENS.get()
    box = widgets.bound(
        "The table as JSON",
        fields.ADDED_TABLE,
        json.dumps(records, ensure_ascii=False),
        _store_table,
        lambda text: _records_in(text) == records,
    )
    with st.container(key="token_table", gap=None):
        st.text_area(**box)
        folder = components.ASSETS / "token_table"
        components.mount(folder, is_isolated=False, key="token_rows", data=as_record(""))
