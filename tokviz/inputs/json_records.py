"""The records of a JSON or JSON Lines file, streamed. A bad one never hides the others."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple, TextIO

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs import text_files
from tokviz.inputs.json_files import unfenced

_CHUNK = 2**16
_LINES_TO_JUDGE = 20
_STRING_OR_MARK = re.compile(r'"(?:[^"\\\n]++|\\.)*+(?P<closed>")?|[\[\]{},]')
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"]|$))')
_NO_CHARACTER = re.compile("[\udc80-\udcff]")


class JsonText(NamedTuple):
    line: int
    text: str
    error: TokvizError | None = None
    """Why it has no text."""


def read_records(
    file: BinaryIO, name: str, encoding: str | None = None
) -> tuple[Iterator[JsonText], list[str]]:
    """The items of a JSON array, the lines of JSON Lines, or the objects of a JSON file."""
    stream, notice = text_files.open_text(file, name, encoding, is_json=True)
    return (_checked(record, name) for record in _records(stream, name)), [notice] if notice else []


def records_under(
    keys: Iterable[str], file: BinaryIO, name: str, encoding: str | None
) -> tuple[str, Iterator[JsonText]] | None:
    """For one object that is too large to parse: the key of its array of rows, and those."""
    stream, _ = text_files.open_text(file, name, encoding, is_json=True)
    start = stream.read(_CHUNK)
    if not (found := re.search(rf'"({"|".join(keys)})"\s*:\s*\[(?=\s*\{{)', start)):
        return None
    chunks = chain([start[found.end() :]], iter(partial(stream.read, _CHUNK), ""))
    items = _items(chunks, name, start.count("\n", 0, found.end()) + 1, is_in_an_object=True)
    return found[1], (_checked(record, name) for record in items)


def _checked(record: JsonText, name: str) -> JsonText:
    if record.text.isascii() or not _NO_CHARACTER.search(record.text):
        return record
    error = TokvizError(
        f"Line {record.line:,} of {name} has bytes that form no character. It may be cut short, "
        "or be in another encoding.",
        "Write it again, as UTF-8. If the whole file is in another, choose that encoding.",
    )
    return JsonText(record.line, _NO_CHARACTER.sub("\ufffd", record.text), error)


def _oversized(line: int, name: str) -> JsonText:
    error = settings.TEXT_BYTES.refusal(f"The row at line {line:,} of {name}", "Split it")
    return JsonText(line, "", error)


def _records(stream: TextIO, name: str) -> Iterator[JsonText]:
    with text_files.decoding(name):
        head = _head(stream)
        # What is above the JSON, such as a log's line, is reported and skipped.
        start = next((at for at, line in enumerate(head) if _JSON_START.match(line)), 0)
        if _is_one_record_a_line(head[start:]):
            yield from _lines(_Resumed("".join(head), stream), name)
            return
        yield from _lines(io.StringIO("".join(head[:start])), name)
        text, rest = unfenced("".join(head[start:])), iter(partial(stream.read, _CHUNK), "")
        if text.lstrip().startswith("["):
            yield from _items(chain([text.replace("[", " ", 1)], rest), name, start + 1)
        else:
            yield from _items(chain([text], rest, "]"), name, start + 1)


def _head(stream: TextIO) -> list[str]:
    """The first lines. The last may be only the start of a long one."""
    lines: list[str] = []
    room = settings.TEXT_BYTES.value
    while len(lines) < _LINES_TO_JUDGE and room > 0 and (line := stream.readline(room)):
        lines.append(line)
        room -= len(line)
    return lines


def _is_one_record_a_line(head: list[str]) -> bool:
    lines = [line.rstrip() for line in head if unfenced(line).strip()]
    if len(lines) < 2:
        return not lines or not lines[0].lstrip().startswith("[")
    parts = sum(line.endswith((",", "[", "{")) or line.strip() in ("]", "}") for line in lines)
    return not parts or sum(map(_is_whole_value, lines)) >= parts + (lines[0].strip() in "[{")


def _is_whole_value(line: str) -> bool:
    try:
        return line.startswith(("[", "{")) and json.loads(line) is not None
    except (ValueError, RecursionError):
        return False


class _Resumed(io.StringIO):
    """The text that was read ahead, and then the rest of the stream."""

    def __init__(self, head: str, rest: TextIO) -> None:
        super().__init__(head)
        self._rest = rest

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(size)
        if line.endswith("\n") or len(line) == size:
            return line
        return line + self._rest.readline(size - len(line))


def _lines(stream: TextIO, name: str) -> Iterator[JsonText]:
    for number, line in enumerate(text_files.bounded_lines(stream, name), 1):
        if line is None:
            yield _oversized(number, name)
        elif unfenced(line).strip():
            yield JsonText(number, line)


class _Item:
    """The text of an array's item so far. Past the limit, only its lines are counted."""

    def __init__(self, line: int) -> None:
        self.first_line = self.line = line
        self._parts: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        self.line += text.count("\n")
        if not self._size:
            text = text.lstrip()
            self.first_line = self.line - text.count("\n")
        self._size += len(text)
        if self._size <= settings.TEXT_BYTES.value:
            self._parts.append(text)

    def records(self, name: str) -> list[JsonText]:
        if self._size > settings.TEXT_BYTES.value:
            return [_oversized(self.first_line, name)]
        text = "".join(self._parts).strip()
        return [JsonText(self.first_line, text)] if unfenced(text).strip() else []


def _items(
    chunks: Iterator[str], name: str, line: int, *, is_in_an_object: bool = False
) -> Iterator[JsonText]:
    """The items of an array, from after its `[`. Only brackets are read, so a bad item passes."""
    item, depth, opening = _Item(line), 0, ""
    for chunk in _with_whole_escapes(chunks):
        # A string that the last chunk left open is opened again.
        text, start, opening = opening + chunk, len(opening), ""
        for mark in _STRING_OR_MARK.finditer(text):
            sign = text[mark.start()]
            if sign == '"':
                opening = '"' if mark.end() == len(text) and not mark["closed"] else ""
                continue
            depth += (sign in "[{") - (sign in "]}")
            if depth > 0 or sign in "[{":
                continue
            item.add(text[start : mark.start() if depth < 0 or sign == "," else mark.end()])
            yield from item.records(name)
            item, start = _Item(item.line), mark.end()
            if depth < 0:
                after = [] if is_in_an_object else chain([text[start:]], chunks)
                if any(unfenced(rest).strip() for rest in after):
                    raise TokvizError(
                        f"{name} goes on after its array ends, at line {item.line:,}. Keep one "
                        "array, or use JSON Lines."
                    )
                return
        item.add(text[start:])
    raise TokvizError(
        f"{name} ends inside the row at line {item.first_line:,}. It is cut short, or a bracket "
        "there is not closed. Correct that, or save it again."
    )


def _with_whole_escapes(chunks: Iterable[str]) -> Iterator[str]:
    held = ""
    for chunk in chunks:
        text = held + chunk
        backslashes = len(text) - len(text.rstrip("\\"))
        held = "\\" if backslashes % 2 else ""
        yield text.removesuffix(held)
