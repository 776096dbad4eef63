"""Uploaded files, kept for their visitor when the page changes."""

import hashlib
import io
from typing import NamedTuple

import streamlit as st

from tokviz import TokvizError, settings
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
        try:
            limit.check(sum(file.size for file in files), "The upload", "Use a part of it")
            state[key] = [
                Upload(file.name, file.getvalue(), hashlib.file_digest(file, "sha256").hexdigest())
                for file in files
            ]
        except TokvizError as error:
            state[f"{key}_error"] = error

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
        max_upload_size=-(-limit.value // 1_000_000),
        on_change=keep,
    )
    if problem := state.pop(f"{key}_error", None):
        messages.error(problem)
    return []
