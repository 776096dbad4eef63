"""Conversations as people write them: a message list, an OpenAI request, or ShareGPT's form."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, BinaryIO

from tokviz import settings
from tokviz.chunking import head
from tokviz.errors import TokvizError
from tokviz.inputs.json_files import check_plain, parse_json
from tokviz.inputs.json_records import JsonText, read_records
from tokviz.wording import listing, quote

Message = dict[str, Any]

_MESSAGE_KEYS = ("messages", "conversations", "conversation", "prompt", "completion")
ASKING_ROLES = ("system", "developer", "user", "tool", "ipython", "function")
VARIABLE_KEYS = ("enable_thinking", "reasoning_effort")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "observation": "tool"}
_CONTENT = (str, list, dict, type(None))
_RECORDS_TO_JUDGE = 9
_EXAMPLE = '[{"role": "user", "content": "Hi"}]'


@dataclass(frozen=True)
class Conversation:
    messages: list[Message]
    tools: list[Any] | None = None
    documents: list[Any] | None = None
    variables: dict[str, Any] = field(default_factory=dict)
    unused: dict[str, Any] = field(default_factory=dict)
    """What came with it that no template gets, such as a request's temperature."""
    prompt_messages: int = 0
    """If it came as a prompt and a completion: how many messages the prompt has."""

    def __post_init__(self) -> None:
        if not isinstance(self.messages, list) or not self.messages:
            raise TokvizError("There are no messages.", f"Give a list such as {_EXAMPLE}.")
        settings.MESSAGES.check(len(self.messages), "The conversation", "Use fewer messages")
        for number, message in enumerate(self.messages, 1):
            _check_message(message, number)
        for name, items in (("tools", self.tools), ("documents", self.documents)):
            if items is not None and not _is_object_list(items):
                raise TokvizError(f"The {name} are not a list of objects.", "Write them as [{…}].")

    @property
    def notice(self) -> str | None:
        if not self.unused:
            return None
        names = listing(map(quote, self.unused))
        return f"The template is not given {names}. Variables go in chat_template_kwargs."

    def to_json(self) -> str:
        parts = {"tools": self.tools, "documents": self.documents}
        document: dict[str, Any] = {"messages": self.messages}
        if count := self.prompt_messages:
            document = {"prompt": self.messages[:count], "completion": self.messages[count:]}
        document |= {k: v for k, v in parts.items() if v is not None}
        if self.variables:
            document["chat_template_kwargs"] = self.variables
        return json.dumps(document | self.unused, indent=2, ensure_ascii=False)


def _is_object_list(items: object) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)


def _check_message(message: object, number: int) -> None:
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        raise TokvizError(f"Message {number} has no role.", f"Write messages as {_EXAMPLE}.")
    content, calls = message.get("content"), message.get("tool_calls")
    if not isinstance(content, _CONTENT):
        raise TokvizError(f"The content of message {number} is not text.", "Put quotes around it.")
    if calls is not None and not _is_object_list(calls):
        raise TokvizError(f"The tool_calls of message {number} are not a list.", "Write [{…}].")


def parse_conversation(text: str) -> Conversation:
    settings.TEXT_BYTES.check(len(text), "The conversation", "Use a shorter one")
    return conversation_of(parse_json(text, "The conversation"))


def read_conversations(
    file: BinaryIO, name: str, encoding: str | None = None
) -> tuple[Iterator[JsonText], list[str]]:
    """A record for each conversation. A file that is a list of messages is one conversation."""
    records, notices = read_records(file, name, encoding)
    return joined_if_messages(records), notices


def joined_if_messages(records: Iterator[JsonText]) -> Iterator[JsonText]:
    first = head(records, _RECORDS_TO_JUDGE, _size)
    if 2 * sum(_is_message(record.text) for record in first) <= len(first):
        return chain(first, records)
    # One more than the limit is enough for the conversation to be refused.
    messages = head(chain(first, records), settings.MESSAGES.value + 1, _size)
    whole = JsonText(1, f"[{','.join(record.text for record in messages)}]")
    return iter([next((record for record in messages if record.error), whole)])


def _size(record: JsonText) -> int:
    return len(record.text)


def _is_message(text: str) -> bool:
    with suppress(TokvizError):
        return is_message(value := parse_json(text, "")) and value.keys().isdisjoint(_MESSAGE_KEYS)
    return False


def is_message(value: object) -> bool:
    return isinstance(value, dict) and ("role" in value or {"from", "value"} <= set(value))


def conversation_of(document: object) -> Conversation:
    check_plain(document, "The conversation")
    rest: dict[str, Any] = dict(document) if isinstance(document, dict) else {"messages": document}
    keys = [key for key in _MESSAGE_KEYS if isinstance(rest.get(key), list)]
    keys = keys if keys == ["prompt", "completion"] else keys[:1]
    completion = len(rest["completion"]) if keys[1:] else 0
    messages = [_from_sharegpt(message) for key in keys for message in rest.pop(key)]
    if isinstance(rest.get("system"), str) and (system := rest.pop("system")) and messages:
        messages.insert(0, {"role": "system", "content": system})

    tools = rest.pop("tools", None)
    if isinstance(tools, str):  # datasets keep them as JSON in a string
        tools = parse_json(tools, "The tools") if tools.strip() else None
    variables = {key: rest.pop(key) for key in VARIABLE_KEYS if key in rest}
    given = rest.pop("chat_template_kwargs", None) or {}
    if not isinstance(given, dict):
        raise TokvizError("chat_template_kwargs is not an object.", 'Write it as {"name": value}.')
    given = dict(given)
    documents = rest.pop("documents", given.pop("documents", None))
    prompt = len(messages) - completion if completion else 0
    return Conversation(messages, tools, documents, variables | given, rest, prompt)


def _from_sharegpt(message: Any) -> Any:
    if (
        not isinstance(message, dict)
        or message.get("role") is not None
        or not isinstance(message.get("from"), str)
    ):
        return message
    rest = {key: value for key, value in message.items() if value is not None}  # Arrow's nulls
    speaker, value = rest.pop("from"), rest.pop("value", None)
    if speaker != "function_call":
        return {"role": _SHAREGPT_ROLES.get(speaker, speaker), "content": value} | rest
    if isinstance(value, str):
        value = parse_json(value, f"The function call {quote(value)}")
    tool_calls = as_tools(value if isinstance(value, list) else [value])
    return {"role": "assistant", "content": "", "tool_calls": tool_calls} | rest


def as_tools(functions: Any) -> Any:
    """OpenAI's older `functions`, as `tools`."""
    if isinstance(functions, str):
        functions = parse_json(functions, "The functions") if functions.strip() else []
    if not isinstance(functions, list):
        return functions
    return [{"type": "function", "function": function} for function in functions]


def with_tool_calls(message: Any) -> Any:
    """A message with OpenAI's older `function_call`, or its result, in today's form."""
    if isinstance(message, dict) and message.get("role") == "function":
        return message | {"role": "tool"}
    if not (isinstance(message, dict) and isinstance(call := message.get("function_call"), dict)):
        return message
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        call = call | {"arguments": json.loads(call["arguments"])}
    rest = {key: value for key, value in message.items() if key != "function_call"}
    calls = message.get("tool_calls") or as_tools([call])
    return rest | {"content": message.get("content") or "", "tool_calls": calls}
