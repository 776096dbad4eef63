"""The rules for what a conversation's messages and tools hold."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tokviz.chat.markers import foreign_markers
from tokviz.examples.rules.rendering import in_message, known_mask, known_spans
from tokviz.findings import Fault, Place, RuleSet
from tokviz.wording import listing, quote

if TYPE_CHECKING:
    from tokviz.chat.render import Chat, Prompt

RULES: RuleSet["Chat"] = RuleSet(
    "What a conversation holds", "These come with the rules for conversations."
)

_ASKING_ROLES = ("system", "developer", "user", "tool", "ipython", "function")
_OTHER_NAMES = {
    "gpt": "assistant",
    "model": "assistant",
    "bot": "assistant",
    "ai": "assistant",
    "human": "user",
}
_PARTS_AS_PYTHON = re.compile(r"\[\{'(?:type|text|role)': '")
_HTML_ENTITY = re.compile(r"&(?:amp;)*(?:#34|#39|lt|gt|amp);")
_CALL = re.compile(r"[{(<]|```|Action")
_MAY_BE_NULL = ("default", "const", "enum", "examples")


def _calls(chat: "Prompt") -> Iterator[tuple[int, Any, Any]]:
    """The message, the name and the arguments of each tool call."""
    for index, message in enumerate(chat.messages):
        for call in message.get("tool_calls") or []:
            function = call["function"] if isinstance(call.get("function"), dict) else call
            yield index, function.get("name"), function.get("arguments")


def _parsed(text: object) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if isinstance(text, str) else None
    return None


def _escaped(text: str) -> set[str]:
    """What `tojson` may make of a text, if it changes it."""
    return {json.dumps(text, ensure_ascii=each)[1:-1] for each in (False, True)} - {text}


@RULES.rule(
    "escaped-twice",
    headline="Text is escaped twice",
    note_if="it is a tool's result in JSON, which some healthy templates quote",
    cause="Tool arguments that are a JSON string pass through `tojson` again, or the template "
    "escapes a text twice, or as HTML.",
    fix="Give the arguments as an object, with `json.loads`. Remove the filter that escapes.",
)
def escaped_twice(chat: "Chat") -> Iterator[Fault]:
    return double_escapes(chat)


def double_escapes(chat: "Prompt") -> Iterator[Fault]:
    yield from _escaped_as_html(chat)
    if "\\" not in chat.text:
        return
    for index, _, arguments in _calls(chat):
        value = _parsed(arguments)
        is_quoted = isinstance(value, dict) and any(
            each in chat.text for each in _escaped(arguments)
        )
        if is_quoted or isinstance(_parsed(value), dict):
            message = (
                f"The arguments {quote(arguments)} come out as an escaped string, so the model "
                "learns to write calls that do not parse. Give them as an object, with json.loads."
            )
            yield in_message(chat, index, message)
            return
    for start, end, at in known_spans(chat):
        field, shown = chat.layout.fields[at], chat.text[start:end]
        if shown == field.text:
            continue
        once = _escaped(field.text)
        is_result = chat.messages[field.message]["role"] in ("tool", "ipython")
        if any(shown in _escaped(each) for each in once):
            message = f"The template escapes {quote(field.text)} twice. Remove one tojson from it."
            yield replace(in_message(chat, field.message, message, (start, end)), scope="setup")
        elif is_result and shown in once and isinstance(_parsed(field.text), dict | list):
            message = (
                f"The result {quote(field.text)} is JSON already, and the template escapes it "
                "again. Unless it is served that way too, give it as an object."
            )
            yield in_message(chat, field.message, message, (start, end), is_note=True)


def _escaped_as_html(chat: "Prompt") -> Iterator[Fault]:
    entities = {match[0]: match.span() for match in _HTML_ENTITY.finditer(chat.text)}
    given = chat.template + repr(chat.request.conversation) if entities else ""
    if added := [entity for entity in entities if entity not in given]:
        message = (
            f"The template writes {listing(map(quote, added))} in place of a quote, a bracket or "
            "an ampersand. Remove its escape and safe filters: Jinja escapes whatever is joined "
            "to a value that is marked safe."
        )
        yield replace(Fault.in_text(chat.text, entities[added[0]], message), scope="setup")


def _null_keys(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _null_keys(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in _MAY_BE_NULL:
                yield from [key] if item is None else _null_keys(item)


def _nullable(tools: list[Any], name: object) -> set[str]:
    """The parameters of a tool whose schema allows null."""
    with suppress(KeyError, TypeError, AttributeError, StopIteration):
        functions = (tool.get("function") or tool for tool in tools)
        schemas = next(each for each in functions if each["name"] == name)["parameters"][
            "properties"
        ]
        allows = re.compile(r'"null"|"nullable": true')
        return {key for key, schema in schemas.items() if allows.search(json.dumps(schema))}
    return set()


@RULES.rule(
    "null-in-tools",
    headline="Nulls reach the prompt",
    cause="Tools or their arguments hold nulls. Arrow adds them, when it gives every row the keys "
    "of all rows.",
    fix="Start again from the JSON, and load it with `Dataset.from_json`, or with "
    '`on_mixed_types="use_json"`. Write the tools as a JSON string, but not the arguments.',
)
def null_in_tools(chat: "Chat") -> Iterator[Fault]:
    if "null" not in chat.text and "None" not in chat.text:
        return
    tools = chat.request.conversation.tools or []
    advice = (
        "Parquet and datasets add the keys of all other rows like this. Start again from the JSON, "
        "and load it with Dataset.from_json, or with "
        'Dataset.from_list(…, on_mixed_types="use_json").'
    )
    if "tools" not in chat.layout.ignored and (keys := list(_null_keys(tools))):
        message = f"The tools have null for {listing(map(quote, keys))}. {advice}"
        yield Fault(message, "the tools", Place(key="tools"))
    for index, name, arguments in _calls(chat):
        if keys := [key for key in _null_keys(arguments) if key not in _nullable(tools, name)]:
            message = f"The arguments have null for {listing(map(quote, keys))}. {advice}"
            yield in_message(chat, index, message)
            return


@RULES.rule(
    "python-repr",
    headline="The prompt holds Python's notation",
    cause="A list or a dict was printed into the prompt, as in `[{'type': 'text', …}]`.",
    fix="Give content as a string, and arguments in the form that the template takes.",
)
def python_repr(chat: "Chat") -> Iterator[Fault]:
    if "{'" not in chat.text and "['" not in chat.text:
        return
    contents = [(index, message.get("content")) for index, message in enumerate(chat.messages)]
    for index, value in contents + [(index, arguments) for index, _, arguments in _calls(chat)]:
        if isinstance(value, str):
            is_printed = bool(_PARTS_AS_PYTHON.match(value))
        else:
            is_printed = bool(value) and "'" in str(value)
        if is_printed and (start := chat.text.find(str(value))) >= 0:
            message = (
                f"The prompt has {quote(str(value), 60)}, which is how Python prints a list or a "
                "dict. Give the plain text, or a JSON string, or use a template that takes parts."
            )
            yield in_message(chat, index, message, (start, start + len(str(value))))
            return


@RULES.rule(
    "unknown-role",
    headline="A role is not known",
    cause="A role is neither a standard one nor named in the template, or it stands for the "
    "assistant under another name, which no mask knows.",
    fix="Use `system`, `user`, `assistant` and `tool`, in lower case.",
)
def unknown_role(chat: "Chat") -> Iterator[Fault]:
    seen = {*_ASKING_ROLES, "assistant"}
    for index, role in enumerate(message["role"] for message in chat.messages):
        if role in seen:
            continue
        seen.add(role)
        plain = role.strip().lower()
        meant = _OTHER_NAMES.get(plain, plain)
        is_named = f"'{role}'" in chat.template or f'"{role}"' in chat.template
        if meant == "assistant":
            message = f"The loss mask does not take {quote(role)} for a reply. Write assistant."
            yield in_message(chat, index, message)
        elif not is_named:
            fix = meant if meant in _ASKING_ROLES else "system, user, assistant or tool"
            message = f"The template does not know the role {quote(role)}. Write {fix}."
            yield in_message(chat, index, message)


@RULES.rule(
    "empty-reply",
    headline="A reply is empty",
    cause="An assistant message has no text and no tool call, so the model learns to stop at once.",
    fix="Fill it in, or remove it.",
)
def empty_reply(chat: "Chat") -> Iterator[Fault]:
    closed = chat.messages[:-1] if chat.request.continue_final_message else chat.messages
    with_text = {field.message for field in chat.layout.fields}
    for index, message in enumerate(closed):
        has_more = (
            message.get("tool_calls") or message.get("function_call") or message.get("weight") == 0
        )
        if message["role"] == "assistant" and index not in with_text and not has_more:
            advice = "It teaches the model to stop at once. Fill it in, or remove it."
            yield in_message(chat, index, advice)
            return


@RULES.rule(
    "result-without-call",
    only_if=lambda chat: any(message["role"] == "tool" for message in chat.messages),
    headline="A tool's result answers no call",
    cause="A tool message follows no assistant message with a call, or has an ID that no call has.",
    fix="Put the call before it, or remove it.",
)
def result_without_call(chat: "Chat") -> Iterator[Fault]:
    caller: dict[str, Any] = {}
    for index, message in enumerate(chat.messages):
        if message["role"] != "tool":
            caller = message
            continue
        calls, given = caller.get("tool_calls") or [], message.get("tool_call_id")
        is_in_text = caller.get("role") == "assistant" and _CALL.search(str(caller.get("content")))
        ids = [call.get("id") for call in calls]
        if not (calls or is_in_text or caller.get("function_call")):
            advice = "No call comes before this result. Put the call before it, or remove it."
        elif given and ids and all(ids) and given not in ids:
            advice = f"No call before it has the ID {quote(str(given))}. Give it its call's ID."
        else:
            continue
        yield in_message(chat, index, advice)
        return


@RULES.rule(
    "foreign-marker",
    headline="The text holds another model's markers",
    cause="A text has markers of a chat format, such as `[INST]`, that are no tokens here.",
    fix="Store plain messages, and let the template write the markers.",
)
def foreign_marker(chat: "Chat") -> Iterator[Fault]:
    if not foreign_markers(chat.tokenizer, "\n".join(each.text for each in chat.layout.fields)):
        return
    for field in chat.layout.fields:
        if found := foreign_markers(chat.tokenizer, field.text):
            message = (
                f"The {field.kind} has {listing(map(quote, found))}, which this model reads as "
                "plain text. Remove it: the template writes the model's own markers."
            )
            yield in_message(chat, field.message, message)
            return


@RULES.rule(
    "nothing-trained",
    headline="Nothing is trained",
    cause="No token within the maximum length is in the loss mask. Outside a dataset, a "
    "conversation that ends with a question is a prompt, and no fault.",
    fix="Add a reply, or raise the maximum length.",
)
def nothing_trained(chat: "Chat") -> Iterator[Fault]:
    mask, request = known_mask(chat), chat.request
    is_prompt = chat.messages[-1]["role"] in _ASKING_ROLES or request.add_generation_prompt
    is_prompt |= request.continue_final_message
    if any(mask[: chat.tokenizer.max_length]):
        return
    if any(mask) and (request.is_training_row or not is_prompt):
        message = (
            "The first reply starts after the maximum length. Raise that, or shorten the prompt."
        )
        yield Fault(message, "the conversation")
    elif request.is_training_row or not is_prompt:
        message = "No token is in the loss mask. Add an assistant's reply whose weight is not 0."
        yield Fault(message, "the conversation")
