"""Uploaded files, kept for their visitor when the page changes."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from tokviz import settings
from tokviz.display.markdown import sentence
from tokviz.inputs import text_files
from tokviz.inputs.uploads import Upload
from tokviz.ui.parts import alerts
from tokviz.ui.shell.state import Field, Uploads
from tokviz.wording import listing, quote


def choose(
    label: str,
    field: Uploads,
    *,
    several: bool = False,
    limit: settings.Limit = settings.FILE_BYTES,
) -> list[Upload]:
    """An uploader, or once it has been used, the files' names and a button that closes them."""
    uploader = field.companion("uploader")

    def keep() -> None:
        files = list(filter(None, uploader.get() if several else [uploader.get()]))
        with alerts.errors_kept(field):
            limit.check(sum(file.size for file in files), "The upload", "Use a part of it")
            field.set([Upload.of(file.name, file.getvalue()) for file in files])

    if files := field.get():
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown(sentence(listing(quote(file.name) for file in files)))
            st.button(
                "Close",
                key=f"{field.key}_close",
                icon=":material/close:",
                size="small",
                on_click=field.clear,
            )
        return files
    st.file_uploader(
        label,
        key=uploader.key,
        accept_multiple_files=several,
        max_upload_size=_megabytes(limit.value),
        on_change=keep,
    )
    alerts.show_kept(field)
    return []


def text_menu(
    label: str, field: Field[Any], limit: settings.Limit, use: Callable[[str, str], None]
) -> None:
    """A menu that gives `use` a file's text and name. Call `show_outcome` where there is room."""

    def read() -> None:
        forget_notice(field)
        if file := field.get():
            with alerts.errors_kept(field):
                text, notice = text_files.read(file, file.name, limit)
                use(text, file.name)
                field.companion("notice").set(notice)

    with st.popover("File", icon=":material/upload_file:", size="small"):
        as_utf16 = _megabytes(2 * limit.value)
        st.file_uploader(label, key=field.key, max_upload_size=as_utf16, on_change=read)


def show_outcome(field: Field[Any]) -> None:
    """An error shows once. A notice stays for as long as the file's text is in use."""
    alerts.show_kept(field)
    if notice := field.companion("notice").get():
        alerts.note(notice)


def forget_notice(field: Field[Any]) -> None:
    field.companion("notice").clear()


def _megabytes(size: int) -> int:
    return -(-size // 1_000_000)
