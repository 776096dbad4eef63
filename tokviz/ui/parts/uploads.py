"""Uploaded files, kept for their visitor when the page changes."""

from collections.abc import Callable
from typing import Any, Literal

import streamlit as st
from streamlit.runtime.uploaded_file_manager import DeletedFile

from tokviz import TokvizError, settings
from tokviz.display.markdown import escape, sentence
from tokviz.inputs import text_files
from tokviz.inputs.uploads import Upload
from tokviz.ui.parts import alerts
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Field, Uploads
from tokviz.wording import listing, plural, quote, visible


def choose(label: str, field: Uploads) -> list[Upload]:
    """An uploader of one file, or once it has been used, the name and a button that closes it."""
    uploader, limit = field.companion("uploader"), settings.FILE_BYTES

    def keep() -> None:
        with alerts.errors_kept(field):
            if file := uploader.get():
                field.set(_within(limit, [_received(file)]))

    if files := field.get():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(sentence(_names(files)), width="content")
            key = field.companion("close").key
            st.button("Close", key=key, icon=":material/close:", size="small", on_click=field.clear)
            return [with_encoding(file) for file in files]
    most = _megabytes(limit.value)
    if st.file_uploader(label, key=uploader.key, max_upload_size=most, on_change=keep):
        keep()  # the first run after a restart has no callbacks
    alerts.show_kept(field)
    return field.get()


def choose_text(label: str, field: Uploads) -> tuple[str, str | None] | None:
    """The text of the chosen file, and any notice on how it was read."""
    for file in choose(label, field):
        return text_files.read(file.open(), file.name, settings.TEXT_BYTES, encoding=file.encoding)
    return None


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
    label: str,
    field: Uploads,
    limit: settings.Limit = settings.FILE_BYTES,
    *,
    same_name: Literal["replace", "keep"] = "replace",
) -> list[Upload]:
    """A file replaces an earlier one of its name, or with "keep", only an identical one."""
    uploader = Uploader(field, limit, same_name)
    uploader.draw(label)
    uploader.list_files(uploader.files_elsewhere())
    return field.get()


class Uploader:
    """Adds files to a field, and removes them. It stays, to name any file that it turned down.

    The field holds the files in use. Streamlit's uploader cannot be told to drop one of its own,
    so when it shows a file that is not in use, an empty one takes its place.
    """

    def __init__(
        self,
        field: Uploads,
        limit: settings.Limit,
        same_name: Literal["replace", "keep"] = "replace",
        place: str | None = None,
    ) -> None:
        """`place` tells a second uploader of the same field from the first."""
        self._field, self._limit, self._same_name = field, limit, same_name
        self._state: Field[Any] = field.companion(place) if place else field
        self._resets = self._state.companion("resets")
        self._replaced = self._state.companion("replaced")
        self._shown: Field[dict[str, Upload]] = Field(self._state.companion("shown").key, {})
        """The files in Streamlit's uploader, by its IDs for them."""

    @property
    def _widget(self) -> Field[Any]:
        return self._state.companion(f"uploader{self._resets.get() or ''}")

    def draw(self, label: str) -> None:
        shown = self._shown.get().values()
        if not self._widget.is_set:  # Streamlit empties an uploader that has been out of sight
            self._shown.clear()
        elif not all(any(file is kept for kept in self._field.get()) for file in shown):
            self._reset()
        files = st.file_uploader(
            label,
            key=self._widget.key,
            accept_multiple_files=True,
            max_upload_size=_megabytes(self._limit.value),
            on_change=self._on_change,
        )
        # The first run after a restart has no callbacks, and an upload may be what caused it.
        if any(file.file_id not in self._shown.get() for file in files):
            self._take_changes()

    def files_elsewhere(self) -> list[Upload]:
        """The files in use that Streamlit's uploader does not show."""
        return [file for file in self._field.get() if file not in self._shown.get().values()]

    def list_files(self, files: list[Upload]) -> None:
        """A button that removes each of these files, and what became of the last upload."""
        with st.container(gap="xsmall"):
            if files:
                with st.container(horizontal=True, gap="xsmall"):
                    for file in files:
                        self._remove_button(file)
            if replaced := [file for file in self._replaced.get() or [] if self._has(*file)]:
                names = listing(quote(name, 200) for name, _ in replaced)
                alerts.caption(f"Replaced by the new upload: {names}.")
            if lost := self._lost():
                alerts.error(
                    f"The server has restarted, and lost {plural(lost, 'file')} that you had "
                    "uploaded. Upload your files again."
                )
            alerts.show_kept(self._state)

    def _has(self, name: str, digest: str) -> bool:
        return any((file.name, file.digest) == (name, digest) for file in self._field.get())

    def _remove_button(self, file: Upload) -> None:
        st.button(
            escape(visible(file.name)),
            key=self._state.companion("remove").of(file).key,
            help="Remove this file.",
            icon=":material/close:",
            icon_position="right",
            size="small",
            wrap=True,
            on_click=lambda: self._field.set(
                [upload for upload in self._field.get() if upload != file]
            ),
        )

    def _lost(self) -> int:
        """How many files the browser names that this session never received."""
        named = self._widget.get() or []
        known = self._shown.get()
        return sum(isinstance(file, DeletedFile) and file.file_id not in known for file in named)

    def _reset(self) -> None:
        self._resets.set((self._resets.get() or 0) + 1)
        self._shown.clear()

    def _on_change(self) -> None:
        has_lost = self._lost()
        self._take_changes()
        if has_lost and self._shown.get():
            self._reset()

    def _take_changes(self) -> None:
        before = self._shown.get()
        now = {
            file.file_id: before.get(file.file_id) or _received(file)
            for file in self._widget.get() or []
            if not isinstance(file, DeletedFile)
        }
        self._shown.set(now)
        self._replaced.clear()
        removed = [file for file_id, file in before.items() if file_id not in now]
        self._field.set([file for file in self._field.get() if file not in removed])
        with alerts.errors_kept(self._state):
            self._add([file for file_id, file in now.items() if file_id not in before])

    def _add(self, new: list[Upload]) -> None:
        def identity(file: Upload) -> tuple[str, str]:
            return file.name, file.digest if self._same_name == "keep" else ""

        files, replaced = {identity(file): file for file in self._field.get()}, []
        for file in new:
            if identity(file) in files:
                replaced.append((file.name, file.digest))
            files[identity(file)] = file
        self._field.set(_within(self._limit, list(files.values())))
        self._replaced.set(replaced)


def _received(file: Any) -> Upload:
    if isinstance(file, DeletedFile):
        raise TokvizError("The server has restarted, and lost the file. Upload it again.")
    return Upload.of(file.name, file.getvalue())


def _within(limit: settings.Limit, files: list[Upload]) -> list[Upload]:
    size = sum(len(file.data) for file in files)
    limit.check(size, f"The upload of {_names(files)}", "Use a part of it")
    return files


def _names(files: list[Upload]) -> str:
    return listing(quote(file.name, 200) for file in files)


def text_menu(
    label: str,
    field: Field[Any],
    limit: settings.Limit,
    use: Callable[[str, str], str | None],
    unpack: Callable[[Upload], Upload] = lambda file: file,
) -> None:
    """A menu that gives `use` a file's text and name. Call `show_outcome` where there is room.

    `use` may return a notice. `unpack` may take the file to read out of the uploaded one.
    """

    kept, encoding = field.companion("kept"), field.companion("encoding")

    def read() -> None:
        file = kept.get()
        field.companion("notice").clear()
        with alerts.errors_kept(field):
            text, notice = text_files.read(file.open(), file.name, limit, encoding=encoding.get())
            field.companion("notice").set(" ".join(filter(None, [notice, use(text, file.name)])))

    def keep() -> None:
        forget_file(field)
        with alerts.errors_kept(field):
            if file := field.get():
                kept.set(unpack(_received(file)))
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
