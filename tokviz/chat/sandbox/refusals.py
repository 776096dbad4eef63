"""Why a template gave no text, and what it would take instead."""

import json
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import jinja2

from tokviz.chat.sandbox.layout import Refusal
from tokviz.chat.sandbox.message_fields import Message
from tokviz.chat.sandbox.template import Template
from tokviz.wording import listing, quote


def explain_refusal(
    error: Exception, template: Template, messages: list[Message], **options: Any
) -> Refusal:
    if isinstance(error, jinja2.TemplateSyntaxError):
        what = f"at line {error.lineno}: {quote(error.message or '', 300)}"
        return Refusal(
            f"The template has a syntax error {what}.", "Fix that line.", "syntax", error.lineno
        )
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename == "<template>"
    ]
    where = f" at line {frames[-1].lineno}" if frames else ""
    is_meant = type(error) is jinja2.TemplateError
    verb = "refuses this conversation" if is_meant else "fails"
    fixes = (
        fix
        for fix, change in _CHANGES.items()
        if template.attempt(list(map(change, messages)), **options) is not None
    )
    fix = _for_null_content(template, messages, **options) or next(
        fixes, "Change the conversation or the template."
    )
    problem = f"The template {verb}{where}: {quote(str(error) or type(error).__name__, 300)}."
    return Refusal(
        problem, fix, "intent" if is_meant else "failure", frames[-1].lineno if frames else None
    )


def _for_null_content(template: Template, messages: list[Message], **options: Any) -> str | None:
    numbers = [
        str(number) for number, message in enumerate(messages, 1) if message.get("content") is None
    ]
    filled = [
        message | {"content": ""} if message.get("content") is None else message
        for message in messages
    ]
    if numbers and template.attempt(filled, **options) is not None:
        return f'The content of message {listing(numbers)} is null or missing. Set it to "".'
    return None


def _with_arguments(convert: Callable[[Any], Any]) -> Callable[[Message], Message]:
    def change(message: Message) -> Message:
        copy: Message = json.loads(json.dumps(message))
        for call in copy.get("tool_calls", []):
            with suppress(ValueError, TypeError, KeyError):
                call["function"]["arguments"] = convert(call["function"]["arguments"])
        return copy

    return change


def _with_parts(message: Message) -> Message:
    content = message.get("content")
    return (
        message | {"content": [{"type": "text", "text": content}]}
        if isinstance(content, str)
        else message
    )


def _with_text_key(message: Message) -> Message:
    if not isinstance(parts := message.get("content"), list):
        return message
    with suppress(KeyError, TypeError):
        return message | {"content": "".join(part["value"] for part in parts)}
    return message


def _with_string(message: Message) -> Message:
    content = message.get("content", "")
    return message | {"content": content if isinstance(content, str) else json.dumps(content)}


_CHANGES: dict[str, Callable[[Message], Message]] = {
    "It takes tool arguments as an object, not as a JSON string.": _with_arguments(json.loads),
    "It takes tool arguments as a JSON string.": _with_arguments(json.dumps),
    "It does not read a part's “value”. Give that text as the content.": _with_text_key,
    "It takes the content of every message as a string.": _with_string,
    'It takes content as parts: [{"type": "text", "text": "…"}].': _with_parts,
}
