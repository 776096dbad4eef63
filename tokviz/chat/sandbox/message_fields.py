"""The texts inside messages, and where a template puts them.

Searching for a text fails when it repeats or is rewritten. So the template is run again with a
mark on each side of every text, and the marks tell.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tokviz.core.media import MEDIA
from tokviz.core.wildcards import embed

Message = dict[str, Any]
Render = Callable[[list[Message]], str]

CONTENT, REASONING, CALL_NAME, CALL_ARGUMENT = "content", "reasoning", "tool call", "tool argument"
OLD_CALL = "function_call"
MISNAMED = {key: f"part's “{key}”" for key in ("value", "content")}
"""The kind of a text that a part holds under another key than `text`."""
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")

# Templates look for these tags and trim white space, so marks go inside both.
TAG = re.compile(r"(</?(?:think|tool_response)>)")
# Rare ideographs pass unchanged through upper, string and tojson.
_MARKS = range(0x20000, 0x2A6E0)
_ANY_MARK = re.compile(r"[\U00020000-\U0002a6df]|\\ud8[4-6][0-9a-f]\\ud[c-f][0-9a-f]{2}")


class MessageField(NamedTuple):
    message: int
    kind: str
    text: str


class FieldSpan(NamedTuple):
    """Where the field with this index stands in a prompt."""

    start: int
    end: int
    field: int


def rewrite(messages: list[Message], change: Callable[[MessageField, str], str]) -> list[Message]:
    """A copy with each field changed, in order. `change` also gets it with its white space."""

    def text(value: Any, index: int, kind: str) -> Any:
        if isinstance(value, list):
            return [text(item, index, kind) for item in value]
        if isinstance(value, dict):
            if kind == CALL_ARGUMENT or "type" not in value:
                return {key: text(item, index, kind) for key, item in value.items()}
            kinds = {"text": kind} | dict.fromkeys(REASONING_KEYS, REASONING)
            if value.get("text") is None and value["type"] not in MEDIA:
                kinds |= MISNAMED
            return value | {k: text(value[k], index, kinds[k]) for k in kinds if k in value}
        if not isinstance(value, str):
            return value
        parts = TAG.split(value)
        for at in range(0, len(parts), 2):
            if ink := parts[at].strip():
                is_thought = "</think>" in parts[at + 1 : at + 2] and kind == CONTENT
                field = MessageField(index, REASONING if is_thought else kind, ink)
                parts[at] = change(field, parts[at])
        return "".join(parts)

    def call(value: Message, index: int) -> Message:
        if isinstance(value.get("function"), dict):
            return value | {"function": call(value["function"], index)}
        kinds = {"name": CALL_NAME, "arguments": CALL_ARGUMENT}
        return value | {k: text(value[k], index, kinds[k]) for k in kinds if k in value}

    copies = []
    for index, message in enumerate(messages):
        copy = dict(message)
        if keys := [key for key in REASONING_KEYS if key in message]:  # they are aliases
            marked = text(message[keys[0]], index, REASONING)
            copy |= {key: marked for key in keys if message[key] == message[keys[0]]}
        if "content" in message:
            copy["content"] = text(message["content"], index, CONTENT)
        if "tool_calls" in message:
            copy["tool_calls"] = [call(given, index) for given in message["tool_calls"]]
        if isinstance(message.get(OLD_CALL), dict):
            copy[OLD_CALL] = {k: text(v, index, OLD_CALL) for k, v in message[OLD_CALL].items()}
        copies.append(copy)
    return copies


def locate(
    messages: list[Message], text: str, render: Render
) -> tuple[list[MessageField], list[FieldSpan] | None]:
    """The fields, and each span of `text` that holds one; None if that cannot be known."""
    taken = set(_ANY_MARK.findall(text))
    free = (mark for mark in map(chr, _MARKS) if not taken or not taken & set(_spellings(mark)))
    fields: list[MessageField] = []
    marks: dict[str, tuple[int, bool]] = {}

    def new_mark(opens: bool) -> str:
        mark = next(free, "")
        marks.update(dict.fromkeys(_spellings(mark), (len(fields) - 1, opens)))
        return mark

    def wrapped(field: MessageField, spaced: str) -> str:
        fields.append(field)
        return spaced.replace(field.text, new_mark(True) + field.text + new_mark(False), 1)

    def replaced(field: MessageField, spaced: str) -> str:
        fields.append(field)
        return new_mark(True)

    for change, read in ((wrapped, _between_marks), (replaced, _around_marks)):
        fields.clear()
        marked = rewrite(messages, change)
        if "" in marks:  # there were not enough
            break
        try:
            pieces, found = _split(render(marked), marks)
        except TimeoutError:
            break
        except Exception:  # the template may refuse anything
            continue
        if (spans := read(text, pieces, found)) is not None:
            return fields, _without_echoes(spans, fields)
    return fields, None


def _spellings(mark: str) -> tuple[str, str]:
    return mark, json.dumps(mark)[1:-1]


def _split(
    text: str, marks: dict[str, tuple[int, bool]]
) -> tuple[list[str], list[tuple[int, bool]]]:
    pieces, found, start = [], [], 0
    for match in _ANY_MARK.finditer(text):
        if match[0] in marks:
            pieces.append(text[start : match.start()])
            found.append(marks[match[0]])
            start = match.end()
    return [*pieces, text[start:]], found


def _between_marks(
    text: str, pieces: list[str], found: list[tuple[int, bool]]
) -> list[FieldSpan] | None:
    opened = [field for field, _ in found[::2]]
    if "".join(pieces) != text or found != [(f, opens) for f in opened for opens in (True, False)]:
        return None
    spans, end = [], 0
    for field, before, inside in zip(opened, pieces[::2], pieces[1::2], strict=False):
        start = end + len(before)
        end = start + len(inside)
        spans.append(FieldSpan(start, end, field))
    return spans


def _around_marks(
    text: str, pieces: list[str], found: list[tuple[int, bool]]
) -> list[FieldSpan] | None:
    """For a template that cuts or tests its content: fit its own text around the unknown."""
    fits = embed(text, pieces)
    if fits is None or any(first != last for first, last in fits):
        return None
    return [
        FieldSpan(before + len(piece), after, field)
        for (before, _), (after, _), piece, (field, _) in zip(
            fits, fits[1:], pieces, found, strict=False
        )
    ]


def _without_echoes(spans: list[FieldSpan], fields: list[MessageField]) -> list[FieldSpan]:
    """A tool's name comes again in the header of its result, which is not the call."""

    def firsts() -> Iterator[FieldSpan]:
        seen = set()
        for span in spans:
            if span.field not in seen or fields[span.field].kind != CALL_NAME:
                yield span
            seen.add(span.field)

    return list(firsts())
