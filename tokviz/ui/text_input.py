"""The text of the Tokenize page: typed, uploaded or an example."""

import streamlit as st

from tokviz import settings
from tokviz.ui import examples, messages, uploads, widgets
from tokviz.wording import plural, quote

_PREVIEW = 5_000
_FIRST_EXAMPLE = next(iter(examples.TEXTS.values()))


def current_text() -> str:
    """The text of the Tokenize page."""
    file = st.session_state.get("text_file")
    return str(file[1] if file else st.session_state.get("text", _FIRST_EXAMPLE))


def main_text() -> str:
    """A file stays out of the text area, which would turn its CRLF into LF."""
    file = st.session_state.get("text_file")
    with widgets.heading("Text"):
        if file:
            st.button("Close the file", icon=":material/close:", size="small", on_click=_close_file)
        else:
            widgets.example_menu(
                "text_example", {name: {"text": text} for name, text in examples.TEXTS.items()}
            )
            uploads.text_menu("A text file", "text_upload", settings.TEXT_BYTES, _open_file)
    if file:
        text = _preview(*file)
    else:
        text = widgets.live_area("Text", "text", _FIRST_EXAMPLE, "stretch", "Type or paste a text")
    messages.show_kept("text_upload")
    return text


def _preview(name: str, text: str) -> str:
    shown = f", the first {_PREVIEW:,} shown" if len(text) > _PREVIEW else ""
    label = messages.sentence(f"{quote(name)}: {plural(len(text), 'character')}{shown}")
    st.text_area(label, text[:_PREVIEW], height="stretch", disabled=True)
    return text


def _open_file(text: str, name: str) -> None:
    st.session_state["text_file"] = [name, text]


def _close_file() -> None:
    del st.session_state["text_file"]


def current_options() -> dict[str, bool]:
    defaults = {"add_special_tokens": True, "split_special_tokens": False}
    return {name: st.session_state.get(name, default) for name, default in defaults.items()}


def add_special_tokens_switch() -> bool:
    return widgets.switch(
        "Add special tokens",
        "add_special_tokens",
        default=True,
        help="Let the tokenizer add its BOS, EOS and the like, as it does by default.",
    )


def special_token_options() -> dict[str, bool]:
    add_special_tokens_switch()
    widgets.switch(
        "Typed special tokens are text",
        "split_special_tokens",
        help="Treat a special token in the text as plain text: `split_special_tokens=True`.",
    )
    return current_options()
