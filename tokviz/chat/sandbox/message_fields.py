"""The texts inside messages, which a template is to write."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tokviz.core.media import MEDIA

Message = dict[str, Any]

CONTENT, REASONING, CALL_NAME, CALL_ARGUMENT = "content", "reasoning", "tool call", "tool argument"
OLD_CALL = "function_call"
MISNAMED = {key: f"part's “{key}”" for key in ("value", "content")}
"""The kind of a text that a part holds under another key than `text`."""
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")

# Templates look for these tags and trim white space, so neither is a part of a field.
TAG = re.compile(r"(</?(?:think|tool_response)>)")


class MessageField(NamedTuple):
    message: int
    kind: str
    text: str
    path: str = ""
    """Such as `messages[1].content`."""
    line: int | None = None
    """Of the template, where that last writes it."""


class FieldSpan(NamedTuple):
    """Where the field with this index stands in a prompt."""

    start: int
    end: int
    field: int


def fields_in(text: str, kind: str) -> list[tuple[int, int, str]]:
    """The start, the end and the kind of each."""
    parts, fields, position = TAG.split(text), [], 0
    for at, part in enumerate(parts):
        if at % 2 == 0 and (ink := part.strip()):
            start = position + len(part) - len(part.lstrip())
            is_thought = "</think>" in parts[at + 1 : at + 2] and kind == CONTENT
            fields.append((start, start + len(ink), REASONING if is_thought else kind))
        position += len(part)
    return fields


def rewrite(messages: list[Message], change: Callable[[str, int, str], str]) -> list[Message]:
    """A copy with each text changed, in order. `change` also gets its message and its kind."""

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
        return change(value, index, kind) if isinstance(value, str) else value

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
