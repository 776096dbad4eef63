"""Uploaded files, kept for their visitor when the page changes."""

import hashlib
import io
from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from tokviz import settings
from tokviz.inputs import text_files
from tokviz.ui import messages
from tokviz.wording import listing, quote


class Upload(NamedTuple):
    name: str
    data: bytes
    digest: str

    def open(self) -> io.BytesIO:
        return io.BytesIO(self.data)


def kept(key: str) -> list[Upload]:
    files: list[Upload] = st.session_state.get(key, [])
    return files


def choose(
    label: str, key: str, *, several: bool = False, limit: settings.Limit = settings.FILE_BYTES
) -> list[Upload]:
    """An uploader, or once it has been used, the files' names and a button that closes them."""
    state, widget = st.session_state, f"{key}_uploader"

    def keep() -> None:
        files = [each for each in (state[widget] if several else [state[widget]]) if each]
        with messages.errors_kept(key):
            limit.check(sum(file.size for file in files), "The upload", "Use a part of it")
            state[key] = [
                Upload(file.name, file.getvalue(), hashlib.file_digest(file, "sha256").hexdigest())
                for file in files
            ]

    if files := kept(key):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown(messages.sentence(listing(quote(file.name) for file in files)))
            st.button(
                "Close",
                key=f"{key}_close",
                icon=":material/close:",
                size="small",
                on_click=state.pop,
                args=(key,),
            )
        return files
    st.file_uploader(
        label,
        key=widget,
        accept_multiple_files=several,
        max_upload_size=_megabytes(limit.value),
        on_change=keep,
    )
    messages.show_kept(key)
    return []


def text_menu(label: str, key: str, limit: settings.Limit, use: Callable[[str, str], None]) -> None:
    """A menu that gives `use` a file's text and name. `messages.show_kept(key)` tells the rest."""

    def read() -> None:
        if file := st.session_state[key]:
            with messages.errors_kept(key):
                text, notice = text_files.read(file, file.name, limit)
                use(text, file.name)
                messages.keep_note(key, notice)

    with st.popover("File", icon=":material/upload_file:", size="small"):
        as_utf16 = _megabytes(2 * limit.value)
        st.file_uploader(label, key=key, max_upload_size=as_utf16, on_change=read)


def _megabytes(size: int) -> int:
    return -(-size // 1_000_000)
