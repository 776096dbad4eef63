"""Conversations to try a template on: every role, in every form in which content is handed over."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tokviz.chat import pool
from tokviz.chat.render import Chat, Prompt, Request, job_for, render, tokenized
from tokviz.chat.sandbox.layout import Refusal
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.inputs.conversations import Conversation, Message

_EXCHANGE = [
    {"role": "user", "content": "When is low tide?"},
    {"role": "assistant", "content": "At six."},
]
# What a template's filters would change: capitals, quotes, HTML, white space, scripts and length.
_FILLER = " and so on" * 300
_AWKWARD = 'is "Où" <b> & it\'s  6,\n\n\t船 🦀 a\\b\r\n' + _FILLER
TAG = re.compile(r"(Text|More)\d")
"""Each text starts with one of its own, by which it is found in a prompt."""
_CALL = {"name": "get_tide", "arguments": {"port": 'Text0 "Abbs" & <Où>'}}
_TOOL = {
    "name": "get_tide",
    "description": "The next low tide.",
    "parameters": {
        "type": "object",
        "properties": {"port": {"type": "string", "description": "A port."}},
        "required": ["port"],
    },
}

PLAIN, TOOL_USE = "a question and its reply", "a tool call and its result"
QUESTION, SYSTEM, SEVERAL_TURNS = "a question alone", "a system message", "several turns"
DEVELOPER, LATE_SYSTEM = "a developer message", "a later system message"
_ROLES = {
    PLAIN: "user assistant",
    QUESTION: "user",
    SEVERAL_TURNS: "user assistant user assistant user",
    SYSTEM: "system user assistant",
    TOOL_USE: "user call tool assistant",
    DEVELOPER: "developer user assistant",
    LATE_SYSTEM: "user assistant system user",
}


def _message(number: int, role: str, text: str) -> Message:
    if role == "call":
        call = {"id": "call00001", "type": "function", "function": _CALL}
        return {"role": "assistant", "content": "", "tool_calls": [call]}
    answers = {"name": _CALL["name"], "tool_call_id": "call00001"} if role == "tool" else {}
    return {"role": role, "content": f"Text{number} {text}.", **answers}


def in_parts(message: Message, *more: str) -> Message:
    texts = [message["content"], *(message["content"].replace("Text", tag) for tag in more)]
    return message | {"content": [{"type": "text", "text": text} for text in texts if text]}


def _as_openai_sends_it(message: Message) -> Message:
    if "tool_calls" not in message:
        return message
    function = _CALL | {"arguments": json.dumps(_CALL["arguments"])}
    calls = [call | {"function": function} for call in message["tool_calls"]]
    return message | {"content": None, "tool_calls": calls}


STRING, PART = "content as a string", "content as a list of parts"
_JSON_ARGUMENTS = "a call with null content and its arguments in a string"
_FORMS: dict[str, Callable[[Message], Message]] = {
    STRING: dict,
    PART: in_parts,
    "content in several parts": lambda message: in_parts(message, "More"),
    _JSON_ARGUMENTS: _as_openai_sends_it,
}


class Trial(NamedTuple):
    conversation: str
    form: str
    result: Prompt | Refusal


def _template(tokenizer: Tokenizer) -> str | None:
    named = tokenizer.chat_templates
    return None if "default" in named else next(iter(named), None)


def conversation(name: str, *, is_short: bool = False) -> Conversation:
    text = "is short" if is_short else _AWKWARD
    messages = [_message(*numbered, text) for numbered in enumerate(_ROLES[name].split(), 1)]
    tools = [{"type": "function", "function": _TOOL}] if name == TOOL_USE else None
    return Conversation(messages, tools)


def trials(
    tokenizer: Tokenizer, template: str | None = None, *, is_short: bool = False
) -> list[Trial]:
    """One that ends with a question gets the generation prompt."""
    template, requests = template or _template(tokenizer), {}
    for name in _ROLES:
        plain = conversation(name, is_short=is_short)
        for form, shaped in _FORMS.items():
            if plain.tools or form != _JSON_ARGUMENTS:
                shaped_one = replace(plain, messages=list(map(shaped, plain.messages)))
                requests[name, form] = Request(shaped_one, template, _ROLES[name].endswith("user"))
    answers = pool.lay_out([job_for(tokenizer, request) for request in requests.values()])
    return [
        Trial(*names, answer if isinstance(answer, Refusal) else Prompt(tokenizer, request, answer))
        for (names, request), answer in zip(requests.items(), answers, strict=True)
    ]


def added_ids_in(prompt: Prompt) -> list[int]:
    """Of a trial's prompt. Its filler has none, and would take most of the time of a check."""
    backend = prompt.tokenizer.backend
    (ids,) = backend.encode([prompt.text.replace(_FILLER, "")])
    return sorted(backend.added.keys() & ids)


def rendered(tokenizer: Tokenizer) -> list[Chat]:
    """Each conversation that the template takes, in the first form whose texts it shows."""
    shown: dict[str, Prompt] = {}
    for name, _, prompt in trials(tokenizer, is_short=True):
        if isinstance(prompt, Prompt) and prompt.layout.spans:
            shown.setdefault(name, prompt)
    found = shown.values()
    chats = tokenized(
        tokenizer, [trial.request for trial in found], [trial.layout for trial in found]
    )
    if TOOL_USE not in shown:  # DeepSeek's takes arguments as a string, but no null content
        plain = conversation(TOOL_USE, is_short=True)
        messages = [
            _as_openai_sends_it(message) | {"content": message["content"]}
            for message in plain.messages
        ]
        with suppress(TokvizError):
            request = Request(replace(plain, messages=messages), _template(tokenizer))
            chats.append(render(tokenizer, request))
    return [chat for chat in chats if isinstance(chat, Chat) and chat.layout.spans]


def plain_exchange(tokenizer: Tokenizer, template: str | None = None) -> Chat:
    """With content as strings, or as parts for a template that takes only those."""
    request = Request(Conversation(_EXCHANGE), template or _template(tokenizer))
    with_parts = replace(request, conversation=Conversation(list(map(in_parts, _EXCHANGE))))
    answers = pool.lay_out([job_for(tokenizer, asked) for asked in (request, with_parts)])
    results = tokenized(tokenizer, [request, with_parts], answers)
    chats = [result for result in results if isinstance(result, Chat)]
    return next((chat for chat in chats if chat.layout.spans != []), None) or render(
        tokenizer, request
    )


def exchange(tokenizer: Tokenizer) -> Chat | None:
    """The same, or None if there is no template that renders it."""
    with suppress(TokvizError):
        return plain_exchange(tokenizer)
    return None


def prompts(tried: list[Trial]) -> list[str | None]:
    """None stands for a refusal."""
    return [trial.result.text if isinstance(trial.result, Prompt) else None for trial in tried]
