"""From the bytes of a file to its text, with line ends and white space as they are."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs.compression import is_compressed, unpacked
from tokviz.reader import for_reader
from tokviz.wording import quote

ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16 LE",
    "utf-16-be": "UTF-16 BE",
    "utf-32": "UTF-32",
    "cp1252": "Windows-1252",
    "cp1250": "Windows-1250",
    "cp1251": "Windows-1251",
    "cp932": "Shift-JIS",
    "gb18030": "GB 18030",
}
"""Those that are detected. With more to choose from, the detector misreads more files."""

CODE_FENCE = re.compile(r"^```\w*[ \t\r]*$", re.MULTILINE)
"""A line that was copied along with a table or with JSON, from a chat or a README."""

_LFS_POINTER = b"version https://git-lfs"
LFS_POINTER_BYTES = len(_LFS_POINTER)

_BINARY_FORMATS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEAD_BYTES = 2**20


class TextFile(NamedTuple):
    text: str
    notice: str | None
    """What the user should know about its encoding."""


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def is_lfs_pointer(start: bytes) -> bool:
    return start.startswith(_LFS_POINTER)


def refuse_lfs_pointer(start: bytes, name: str) -> None:
    if is_lfs_pointer(start):
        raise TokvizError(f"{name} is only a Git LFS pointer to the real file. Run git lfs pull.")


def _encoding(sample: bytes, name: str, chosen: str | None) -> tuple[str, str | None]:
    """The codec, and the notice on it."""
    refuse_lfs_pointer(sample, name)
    if chosen:
        return _codec(chosen), None
    if is_utf8(sample):
        notice = f"{name} holds NUL characters. If it is UTF-16, {_how_to_choose()}."
        return "utf-8-sig", notice if b"\0" in sample else None
    import chardet

    found = chardet.detect(
        sample,
        include_encodings=["utf-8-sig", *ENCODINGS],
        max_bytes=len(sample),
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    if found is None:
        raise _not_text(name)
    if found.startswith("utf-8"):
        return "utf-8-sig", None
    read_as = ENCODINGS.get(found, found)
    return (
        found,
        f"{name} is not UTF-8, and was read as {read_as}. To change that, {_how_to_choose()}.",
    )


def _codec(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except (LookupError, TypeError, ValueError):
        raise TokvizError(
            f"{quote(str(name))} is not an encoding. Give one such as utf-8, cp1250 or shift_jis."
        ) from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _how_to_choose() -> str:
    return for_reader(
        python="give encoding=",
        command="give --encoding",
        page="choose the encoding beside the file",
    )


def _not_text(name: str, detail: str = "") -> TokvizError:
    return TokvizError(f"{name} is not text{detail}. Save it as UTF-8, or {_how_to_choose()}.")


def decode(data: bytes, name: str, encoding: str | None = None) -> TextFile:
    codec, notice = _encoding(data, name, encoding)
    with decoding(name):
        return TextFile(data.decode(codec), notice)


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Wrap the reading of what `open_text` gives."""
    try:
        yield
    except UnicodeDecodeError as error:
        before = error.object[max(error.start - 30, 0) : error.start].decode(errors="ignore")
        raise _not_text(name, f" in {error.encoding} after {quote(before)}") from None
    except UnicodeError:
        raise _not_text(name, " in this encoding") from None


def open_text(
    file: BinaryIO,
    name: str,
    encoding: str | None = None,
    *,
    newline: str | None = None,
    is_json: bool = False,
) -> tuple[io.TextIOWrapper, str | None]:
    """A file of any size as a stream of text, and the notice on its encoding.

    JSON is UTF-8, or else UTF-16 or UTF-32, which have zeros in their first bytes. In it, bytes
    that form no character come through as lone surrogates, and spoil only their own row.
    """
    buffered = unpacked(file, name, _HEAD_BYTES)
    sample = buffered.peek()
    if sample.startswith(_BINARY_FORMATS):
        raise TokvizError(
            f"{name} is a workbook or an archive, not text. Save its content as UTF-8 text or CSV."
        )
    if is_json and b"\0" not in sample[:8]:
        encoding = encoding or "utf-8"
    codec, notice = _encoding(sample, name, encoding)
    errors = "surrogateescape" if is_json else "strict"
    return io.TextIOWrapper(buffered, codec, errors, newline), notice


def bounded_lines(stream: TextIO, name: str) -> Iterator[str | None]:
    """None stands for a line over the limit on a text. Such a line is never held whole."""
    most = settings.TEXT_BYTES.value
    with decoding(name):
        while line := stream.readline(most + 2):
            if len(line) <= most or len(line.rstrip("\r\n")) <= most:
                yield line
                continue
            while line and not line.endswith(("\n", "\r")):
                line = stream.readline(_HEAD_BYTES)
            yield None


def read(
    file: BinaryIO,
    name: str,
    limit: settings.Limit,
    fix: str = "Use a part of it",
    encoding: str | None = None,
) -> TextFile:
    """The limit is on the text as UTF-8, which takes a quarter of the bytes of UTF-32 at least."""
    most = 4 * (limit.value + 1)
    data = file.read(most + 1)
    if is_compressed(data) and len(data) <= most:
        data = unpacked(io.BytesIO(data), name, _HEAD_BYTES).read(most + 1)
    if len(data) > most:
        limit.check(len(data), name, fix)
    content = decode(data, name, encoding)
    limit.check(len(content.text.encode()), name, fix)
    return content


def open_path(path: str) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise TokvizError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
