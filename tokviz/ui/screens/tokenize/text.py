"""The text of the Tokenize page: typed, uploaded or an example."""

from typing import Any

import streamlit as st

from tokviz import settings
from tokviz.display.markdown import sentence
from tokviz.ui.examples.texts import TEXTS
from tokviz.ui.parts import uploads, widgets
from tokviz.ui.parts.example_menu import ExampleMenu
from tokviz.ui.shell import fields
from tokviz.wording import plural, quote

_PREVIEW = 5_000
_MENU = ExampleMenu(
    fields.TEXT_EXAMPLE, {name: {fields.TEXT: text} for name, text in TEXTS.items()}
)


def current_text() -> str:
    file = fields.TEXT_FILE.get()
    return file[1] if file else fields.TEXT.get()


def typed() -> dict[str, str]:
    second = {fields.PAIR.key: fields.PAIR.get()} if fields.HAS_PAIR.get() else {}
    return {fields.TEXT.key: current_text()} | second


def current_options() -> dict[str, Any]:
    return {
        "add_special_tokens": fields.ADD_SPECIAL_TOKENS.get(),
        "split_special_tokens": fields.SPLIT_SPECIAL_TOKENS.get() or None,  # off: as configured
    }


def draw() -> None:
    """A file stays out of the text area, which would turn its CRLF into LF."""
    file = fields.TEXT_FILE.get()
    with widgets.heading("Text"):
        if file:
            st.button("Close the file", icon=":material/close:", size="small", on_click=_close_file)
        else:
            _MENU.draw()
            uploads.text_menu("A text file", fields.TEXT_UPLOAD, settings.TEXT_BYTES, _open_file)
    if file:
        _preview(*file)
    else:
        widgets.live_area("Text", fields.TEXT, "stretch", "Type or paste a text")
    if fields.HAS_PAIR.get():
        widgets.live_area("Second text", fields.PAIR, 130, "The second text, such as a passage")
    uploads.show_outcome(fields.TEXT_UPLOAD)


def _preview(name: str, text: str) -> None:
    shown = f", the first {_PREVIEW:,} shown" if len(text) > _PREVIEW else ""
    label = sentence(f"{quote(name)}: {plural(len(text), 'character')}{shown}")
    st.text_area(label, text[:_PREVIEW], height="stretch", disabled=True)


def _open_file(text: str, name: str) -> None:
    fields.TEXT_FILE.set([name, text])


def _close_file() -> None:
    fields.TEXT_FILE.clear()
    uploads.forget_file(fields.TEXT_UPLOAD)


def add_special_tokens_switch() -> bool:
    help = "Let the tokenizer add its BOS, EOS and the like, as it does by default."
    return widgets.switch("Add special tokens", fields.ADD_SPECIAL_TOKENS, help)


def switches() -> None:
    add_special_tokens_switch()
    help = "Treat a special token in the text as plain text: `split_special_tokens=True`."
    widgets.switch("Typed special tokens are text", fields.SPLIT_SPECIAL_TOKENS, help)
    widgets.switch(
        "A second text", fields.HAS_PAIR, "A pair, as rerankers and question answering take."
    )
    widgets.number("Truncate at", fields.MAX_LENGTH, 10**7, least=0, help="In tokens. 0 keeps all.")
    with st.container():
        if fields.HAS_PAIR.get():
            widgets.switch(
                "Only the second text", fields.ONLY_SECOND, "As question answering does."
            )
