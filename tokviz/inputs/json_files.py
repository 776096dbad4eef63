"""JSON and JSON Lines, read one record at a time."""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from tokviz import settings
from tokviz.core.characters import utf8
from tokviz.errors import TokvizError
from tokviz.inputs import text_files

DEEPEST = 32

_CHUNK = 2**16
_STRING_OR_MARK = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{},]')
_ARRAY_START = re.compile(r"\s*\[")
_TWO_LISTS = re.compile(r"\s*+\[.*\][ \t]*\n\s*\[")
_INDENTED_OBJECT = re.compile(r"\s*\{[ \t]*\n")


class Record(NamedTuple):
    line: int
    text: str


def _unfenced(text: str) -> str:
    return text_files.CODE_FENCE.sub("", text) if "```" in text else text


def parse_json(text: str, subject: str) -> Any:
    try:
        return json.loads(_unfenced(text))
    except json.JSONDecodeError as error:
        where = f"column {error.colno}"
        if "\n" in text.strip():
            where = f"line {error.lineno}, {where}"
        raise TokvizError(
            f"{subject} is not valid JSON at {where} ({error.msg}). "
            "Check the double quotes, commas and brackets there."
        ) from None
    except RecursionError:
        raise _too_deep(subject) from None
    except ValueError:
        raise TokvizError(f"{subject} holds a number that is too long. Put it in quotes.") from None


def _too_deep(subject: str) -> TokvizError:
    return TokvizError(f"{subject} is nested over {DEEPEST} deep. Flatten it.")


def check_plain(value: object, subject: str) -> None:
    """Refuse deep nesting, and the half characters that JSON can spell."""
    level = [value]
    for _ in range(DEEPEST + 1):
        utf8("".join(item for item in level if isinstance(item, str)))
        lists = (
            chain(item, item.values()) if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list)
        )
        level = list(chain.from_iterable(lists))
        if not level:
            return
    raise _too_deep(subject)


def read_records(file: BinaryIO, name: str) -> tuple[Iterator[Record], str | None]:
    """The items of a JSON array, the lines of JSON Lines, or the one object of a JSON file."""
    stream, notice = text_files.open_text(file, name)

    def records() -> Iterator[Record]:
        with text_files.decoding(name):
            head = (
                stream.read(_CHUNK)
                + stream.readline(settings.TEXT_BYTES.value)
                + stream.read(_CHUNK)
            )
            head = _unfenced(head)
            chunks = iter(partial(stream.read, _CHUNK), "")
            if _ARRAY_START.match(head) and not _TWO_LISTS.match(head):
                yield from _items(chain([head.replace("[", " ", 1)], chunks), name)
            elif _INDENTED_OBJECT.match(head):
                yield from _items(chain([head], chunks, "]"), name)
            else:
                whole_lines = head if head.endswith("\n") else head + stream.readline()
                lines = enumerate(chain(io.StringIO(whole_lines), stream), 1)
                yield from (
                    Record(number, line) for number, line in lines if _unfenced(line).strip()
                )

    return records(), notice


def _items(chunks: Iterator[str], name: str) -> Iterator[Record]:
    """The items of an array, from after its `[`. Only brackets are read, so a bad item passes."""
    text, line = "", 1
    for chunk in chunks:
        text += chunk
        start = depth = 0
        for mark in _STRING_OR_MARK.finditer(text):
            depth += (mark[0] in "[{") - (mark[0] in "]}")
            if depth < 0 or (depth == 0 and mark[0] in ",]}"):
                item = text[start : mark.start() if depth < 0 or mark[0] == "," else mark.end()]
                if item.strip():
                    yield Record(line + item[: -len(item.lstrip())].count("\n"), item.strip())
                if depth < 0:
                    if any(_unfenced(rest).strip() for rest in chain([text[mark.end() :]], chunks)):
                        raise TokvizError(
                            f"{name} goes on after its array ends. Keep one array, or use JSON "
                            "Lines."
                        )
                    return
                start, line = mark.end(), line + item.count("\n")
        text = text[start:]
        settings.TEXT_BYTES.check(
            len(text), f"The item at line {line:,} of {name}", "Check its brackets"
        )
    raise TokvizError(f"{name} ends before its array does, after line {line:,}. Save it again.")
