"""The text of the Tokenize page: typed, uploaded or an example."""

import streamlit as st

from tokviz import TokvizError, settings
from tokviz.inputs import text_files
from tokviz.ui import examples, messages, widgets
from tokviz.wording import plural, quote

_PREVIEW = 5_000
_FIRST_EXAMPLE = next(iter(examples.TEXTS.values()))


def current_text() -> str:
    """The text of the Tokenize page."""
    file = st.session_state.get("text_file")
    return str(file[1] if file else st.session_state.get("text", _FIRST_EXAMPLE))


def main_text() -> str:
    """A file stays out of the text area, which would turn its CRLF into LF."""
    state = st.session_state
    file = state.get("text_file")
    with widgets.heading("Text"):
        if file:
            st.button("Close the file", icon=":material/close:", size="small", on_click=_close_file)
        else:
            widgets.example_menu(
                "text_example", {name: {"text": text} for name, text in examples.TEXTS.items()}
            )
            with st.popover("File", icon=":material/upload_file:", size="small"):
                st.file_uploader("A text file", key="text_upload", on_change=_open_file)
    if not file:
        text = widgets.live_area("Text", "text", _FIRST_EXAMPLE, "stretch", "Type or paste a text")
        if problem := state.pop("text_file_error", None):
            messages.error(problem)
        return text
    name, text = file
    shown = f", the first {_PREVIEW:,} shown" if len(text) > _PREVIEW else ""
    label = messages.sentence(f"{quote(name)}: {plural(len(text), 'character')}{shown}")
    st.text_area(label, text[:_PREVIEW], height="stretch", disabled=True)
    if notice := state.get("text_file_notice"):
        messages.note(notice)
    return str(text)


def _open_file() -> None:
    state = st.session_state
    if upload := state["text_upload"]:
        try:
            text, state["text_file_notice"] = text_files.read(
                upload, upload.name, settings.TEXT_BYTES
            )
            state["text_file"] = [upload.name, text]
        except TokvizError as error:
            state["text_file_error"] = error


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
