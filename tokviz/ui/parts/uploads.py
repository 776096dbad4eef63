"""Uploaded files, kept for their visitor when the page changes."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from tokviz import settings
from tokviz.display.markdown import sentence
from tokviz.inputs import text_files
from tokviz.inputs.uploads import Upload
from tokviz.ui.parts import alerts
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Field, Uploads
from tokviz.wording import listing, quote


def choose(label: str, field: Uploads) -> list[Upload]:
    """An uploader of one file, or once it has been used, the name and a button that closes it."""
    uploader, limit = field.companion("uploader"), settings.FILE_BYTES

    def keep() -> None:
        if file := uploader.get():
            _keep(field, [Upload.of(file.name, file.getvalue())], limit)

    if files := field.get():
        with st.container(horizontal=True, vertical_alignment="center"):
            _names(files, field, field.clear)
            return [with_encoding(file) for file in files]
    st.file_uploader(
        label, key=uploader.key, max_upload_size=_megabytes(limit.value), on_change=keep
    )
    alerts.show_kept(field)
    return []


def with_encoding(file: Upload) -> Upload:
    """Offers a choice of encoding for a file that is not UTF-8."""
    if file.is_plain:
        return file
    field = fields.ENCODING.of(file)
    _encoding_box(file, field)
    return file._replace(encoding=field.get() or None)


def _encoding_box(
    file: Upload, field: Field[Any], on_change: Callable[[], None] | None = None
) -> None:
    st.selectbox(
        sentence(f"Encoding of {quote(file.name)}"),
        list(text_files.ENCODINGS),
        None,
        lambda name: text_files.ENCODINGS.get(name, name),
        key=field.key,
        on_change=on_change,
        placeholder="Detected",
        accept_new_options=True,
        width=220,
        persist_state="session",
    )


def choose_several(
    label: str, field: Uploads, limit: settings.Limit = settings.FILE_BYTES
) -> list[Upload]:
    """The uploader stays, to take more files and to name any that it turned down."""
    uploader, earlier = field.companion("uploader"), field.companion("earlier")
    if not uploader.is_set:  # Streamlit empties an uploader that has been out of sight
        earlier.set(field.get())

    def keep() -> None:
        new = [Upload.of(file.name, file.getvalue()) for file in uploader.get() or []]
        replaced = {file.name for file in new}
        earlier.set([file for file in earlier.get() if file.name not in replaced])
        _keep(field, earlier.get() + new, limit)

    def close_earlier() -> None:
        earlier.set([])
        keep()

    st.file_uploader(
        label,
        key=uploader.key,
        accept_multiple_files=True,
        max_upload_size=_megabytes(limit.value),
        on_change=keep,
    )
    if earlier.get():
        _names(earlier.get(), field, close_earlier)
    alerts.show_kept(field)
    return field.get()


def _keep(field: Uploads, files: list[Upload], limit: settings.Limit) -> None:
    with alerts.errors_kept(field):
        subject = f"The upload of {listing(quote(file.name, 200) for file in files)}"
        limit.check(sum(len(file.data) for file in files), subject, "Use a part of it")
        field.set(files)


def _names(files: list[Upload], field: Uploads, on_close: Callable[[], None]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", width="content"):
        st.markdown(sentence(listing(quote(file.name, 200) for file in files)))
        key = field.companion("close").key
        st.button("Close", key=key, icon=":material/close:", size="small", on_click=on_close)


def text_menu(
    label: str, field: Field[Any], limit: settings.Limit, use: Callable[[str, str], None]
) -> None:
    """A menu that gives `use` a file's text and name. Call `show_outcome` where there is room."""

    kept, encoding = field.companion("kept"), field.companion("encoding")

    def read() -> None:
        file = kept.get()
        field.companion("notice").clear()
        with alerts.errors_kept(field):
            text, notice = text_files.read(file.open(), file.name, limit, encoding=encoding.get())
            use(text, file.name)
            field.companion("notice").set(notice)

    def keep() -> None:
        forget_file(field)
        if file := field.get():
            kept.set(Upload.of(file.name, file.getvalue()))
            field.companion("read").set(read)
            read()

    with st.popover("File", icon=":material/upload_file:", size="small"):
        as_utf16 = _megabytes(2 * limit.value)
        st.file_uploader(label, key=field.key, max_upload_size=as_utf16, on_change=keep)


def show_outcome(field: Field[Any]) -> None:
    """An error shows once. A notice stays for as long as the file's text is in use."""
    alerts.show_kept(field)
    if notice := field.companion("notice").get():
        alerts.note(notice)
    if (file := field.companion("kept").get()) and not file.is_plain:
        _encoding_box(file, field.companion("encoding"), field.companion("read").get())


def forget_file(field: Field[Any]) -> None:
    for name in ("kept", "notice", "encoding"):
        field.companion(name).clear()


def _megabytes(size: int) -> int:
    return -(-size // 1_000_000)
