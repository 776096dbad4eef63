"""The safe edits to the model that was checked: their diff, their files and the result."""

import io
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import streamlit as st

from tokviz.models.check import ModelCheck
from tokviz.models.fixes.gguf_copy import write_gguf
from tokviz.models.fixes.model import Fixed
from tokviz.sources.gguf.header import Header
from tokviz.sources.zips import FIXES_COMMENT
from tokviz.ui.parts import alerts, widgets
from tokviz.ui.server import loading
from tokviz.ui.server.loading import Selection
from tokviz.wording import plural

_LONGEST_DIFF = 50_000


def draw(check: ModelCheck, selection: Selection, base: Selection | None) -> None:
    with st.container(gap="xsmall"), alerts.errors(stop=False):
        if not any(finding.edit and finding.edit.is_safe for finding in check.findings):
            return
        if not (result := loading.fixes(selection, base if check.diff else None)).edits:
            return
        st.markdown(f"**The fix: {plural(len(result.edits), 'safe edit')}**")
        left, right = st.columns([3, 2], gap="medium")
        left.code(result.diff[:_LONGEST_DIFF], language="diff", wrap_lines=True, height=240)
        with right:
            alerts.verdict(result.report)
            if left_over := list(result.report.faults.values()):
                alerts.caption(f"This is left for you to decide: {'; '.join(left_over)}.")
            _download(result, selection)


def _download(result: Fixed, selection: Selection) -> None:
    if (gguf := result.after.gguf) is None:
        widgets.download("Fixed files", partial(_zipped, result.files), "fixed.zip")
        st.caption(
            "Unpack them over the model's own, or upload the zip beside those. "
            "tokviz fix does it all."
        )
        return
    uploads = [upload.data for upload in selection.files if upload.name == gguf.header.name]
    if uploads and "will-not-load" not in [finding.code for finding in result.findings]:
        widgets.download("Fixed GGUF", partial(_copy, uploads[0], gguf.header), "fixed.gguf")
    else:
        st.caption("For a copy of the whole file, run `tokviz fix MODEL --base BASE -o FOLDER`.")


def _zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = FIXES_COMMENT
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _copy(data: bytes, header: Header) -> bytes:
    with tempfile.TemporaryDirectory(prefix="tokviz-", ignore_cleanup_errors=True) as folder:
        original, copy = Path(folder, "original.gguf"), Path(folder, "fixed.gguf")
        original.write_bytes(data)
        write_gguf(original, header.metadata, copy)
        return copy.read_bytes()
