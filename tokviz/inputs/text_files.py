"""From the bytes of a file to its text, with line ends and white space as they are."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO, cast

from tokviz.errors import TokvizError
from tokviz.settings import Limit
from tokviz.wording import quote

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY_FORMATS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")
_HEAD_BYTES = 2**20
_WINDOWS = "cp1252"
# Binary data, a run that is another script's encoding, or a character in UTF-8 among the rest.
_NOT_WINDOWS = re.compile(rb"[\x00-\x08\x0e-\x19]|[\x80-\xff]{5}|[\xc2-\xc5][\x80-\xbf]|\xe2\x80")

CODE_FENCE = re.compile(r"^```\w*[ \t\r]*$", re.MULTILINE)
"""A line that was copied along with a table or with JSON, from a chat or a README."""


class TextFile(NamedTuple):
    text: str
    notice: str | None
    """What the user should know, if the encoding was a guess."""


def encoding_of(data: bytes, *, complete: bool = True) -> str:
    """The encoding of a file that is `data`, or only begins with it."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:4096:2], data[1:4096:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if len(data) % 2 == 0 and high.count(0) > max(len(high) / 2, 1) and 0 not in low:
            return encoding
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=complete)
    except UnicodeDecodeError:
        if not _NOT_WINDOWS.search(data):
            return _WINDOWS
    return "utf-8"


def notice_for(name: str, encoding: str) -> str | None:
    if encoding != _WINDOWS:
        return None
    return (
        f"{name} is not UTF-8, so it was read as Windows-1252. If it looks wrong, save it as UTF-8."
    )


def decode(data: bytes, name: str) -> TextFile:
    encoding = encoding_of(data)
    with decoding(name):
        return TextFile(data.decode(encoding), notice_for(name, encoding))


def _not_text(name: str, where: str = "") -> TokvizError:
    return TokvizError(
        f"{name} is not text in UTF-8, UTF-16 or Windows-1252{where}. Save it as plain UTF-8."
    )


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Wrap the reading of what `open_text` gives."""
    try:
        yield
    except UnicodeDecodeError as error:
        before = error.object[max(error.start - 30, 0) : error.start].decode(errors="ignore")
        raise _not_text(name, f", after {quote(before)}") from None
    except UnicodeError:
        raise _not_text(name) from None


def open_text(
    file: BinaryIO, name: str, *, newline: str | None = None
) -> tuple[TextIO, str | None]:
    """A file of any size as a stream of text, and the notice on its encoding."""
    buffered = io.BufferedReader(cast(io.RawIOBase, file), _HEAD_BYTES)
    head = buffered.peek()
    if head.startswith(_BINARY_FORMATS):
        raise TokvizError(
            f"{name} is a workbook or an archive, not text. Save its content as UTF-8 text or CSV."
        )
    encoding = encoding_of(head, complete=len(head) < _HEAD_BYTES)
    return io.TextIOWrapper(buffered, encoding, newline=newline), notice_for(name, encoding)


def read_lines(
    file: BinaryIO, name: str, *, newline: str | None = None
) -> tuple[Iterator[str], str | None]:
    stream, notice = open_text(file, name, newline=newline)

    def lines() -> Iterator[str]:
        with decoding(name):
            yield from stream

    return lines(), notice


def read(file: BinaryIO, name: str, limit: Limit, fix: str = "Use a part of it") -> TextFile:
    """The limit is on the text as UTF-8, which takes a quarter of the bytes of UTF-32 at least."""
    most = 4 * (limit.value + 1)
    data = file.read(most + 1)
    if len(data) > most:
        limit.check(len(data), name, fix)
    content = decode(data, name)
    limit.check(len(content.text.encode()), name, fix)
    return content


def open_path(path: str) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise TokvizError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
