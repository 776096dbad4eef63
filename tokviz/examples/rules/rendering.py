"""The rules that compare a conversation's messages with what its template wrote."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokviz import settings
from tokviz.chat import losses
from tokviz.chat.render import Prompt
from tokviz.chat.sandbox import message_fields as kinds
from tokviz.chat.sandbox.traced import INDENTATION
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet
from tokviz.inputs.conversations import VARIABLE_KEYS
from tokviz.reader import for_reader
from tokviz.wording import listing, plural, quote

RULES = RuleSet("example", "Messages and their template", "These need the messages themselves.")

OPEN_REASONING = re.compile(
    r"(<(?![^<>]*(/|end|no))[^<>\s]*(think|thought|reason)[^<>\s]*>|\[THINK])\s*$"
)
_HTML_ENTITY = re.compile(r"&(?:amp;)*(?:#34|#39|lt|gt|amp);")
_IN_A_MESSAGE = re.compile(r"messages\[(\d+)]")
_CALL = re.compile(r"[{(<]|```|Action")
_MAY_BE_NULL = ("default", "const", "enum", "examples")
_TO_KEEP = {
    kinds.REASONING: "To train on it, end a sample with this turn, and use a template that keeps "
    "it.",
    kinds.CALL_NAME: "Use a template that writes tool calls.",
    kinds.CALL_ARGUMENT: "Use a template that writes tool calls.",
    kinds.OLD_CALL: "That is OpenAI's older form. Give it under tool_calls.",
    **dict.fromkeys(kinds.MISNAMED.values(), "Rename that key to “text”."),
}


def _check_had_time(rendering: Prompt) -> None:
    if rendering.layout.ran_out_of_time:
        raise NotChecked("The template's other renderings: its time ran out.")


@RULES.rule(
    "checks-unfinished",
    headline="Some checks did not run",
    cause="Processor time ran out after the prompt was rendered. A derived mask may be missing.",
    fix=f"Use fewer messages, or raise `{settings.TEMPLATE_SECONDS.variable}`.",
)
def checks_unfinished(rendering: Prompt) -> Faults:
    if rendering.layout.ran_out_of_time:
        problem = (
            "The prompt and its IDs are exact. Deriving a mask and checking the template take "
            "more renderings, and time ran out for some."
        )
        yield Fault(problem, Place("the conversation"))


@RULES.rule(
    "message-dropped",
    headline="Part of the conversation is left out, repeated or moved",
    note_if="it is the reasoning of an earlier turn, or only white space changes",
    cause="A text of a message or of a tool call does not arrive in the prompt once, whole and in "
    "its order.",
    fix="Check that the template takes this role here, and content in this form.",
)
def message_dropped(rendering: Prompt) -> Faults:
    by_message: dict[int, list[losses.Loss]] = {}
    for loss in losses.losses(rendering):
        if loss.kind != losses.ESCAPED:  # escaped-twice judges that
            by_message.setdefault(loss.field.message, []).append(loss)
    for index, found in by_message.items():
        loss = min(found, key=lambda loss: (loss.field.kind == kinds.REASONING, loss.kind))
        field, is_lost = loss.field, loss.kind in (losses.LEFT_OUT, losses.CUT)
        is_earlier = any(later["role"] != "tool" for later in rendering.messages[index + 1 :])
        problem = f"The template {loss.said_of(f'the {field.kind} {quote(field.text)}')}"
        problem += f"{', so the model never sees it' * is_lost} ({loss.where})."
        fix = (
            _TO_KEEP.get(field.kind, "")
            if is_lost
            else "Have that line write each text once, as it is, in its own turn."
        )
        is_note = loss.kind == losses.RESPACED or (field.kind == kinds.REASONING and is_earlier)
        yield Fault(
            problem, replace(rendering.place_in(index), template_line=field.line), fix, is_note
        )
    for path, text in rendering.layout.lost:
        if (call := _IN_A_MESSAGE.match(path)) and (index := int(call[1])) not in by_message:
            problem = f"The template leaves out {quote(text)} of a call's arguments ({path})."
            yield Fault(
                problem, rendering.place_in(index), "Have it write them all, as tojson does."
            )
            return


@RULES.rule(
    "text-injected",
    scope="setup",
    level="note",
    headline="The template adds its own text",
    cause="The template writes prose that is in no message, such as a system prompt or a date. Or "
    "it writes the indentation of its own file.",
    fix="To change that, give a system message, or edit the template.",
)
def text_injected(rendering: Prompt) -> Faults:
    if rendering.spans is not None and (spans := rendering.layout.injected):
        written = [rendering.text[start:end] for start, end in spans]
        stays = any(text in rendering.layout.habits.with_a_system_message for text in written)
        has_one = rendering.messages[0]["role"] == "system"
        fix = "To change that, edit the template." if stays or has_one else ""
        if "date_string" in rendering.template and "Date" in "".join(written):
            fix += " The variable date_string sets its date."
        start, end = spans[0]
        place = Place("the template", (start, end), template_line=rendering.line_at(start))
        yield Fault(f"It adds {listing((quote(text, 90) for text in written), 2)}.", place, fix)
    for start, end, _, line, _ in [s for s in rendering.layout.strays if s.what == INDENTATION][:1]:
        problem = (
            f"Line {line} writes its own indentation, {plural(end - start, 'character')} of white "
            "space."
        )
        fix = "Unless the model was trained so, put a dash in the tag that follows it: “{{-”."
        yield Fault(
            problem,
            Place(f"the template, line {line}", (start, end), key=INDENTATION, template_line=line),
            fix,
        )


@RULES.rule(
    "tools-ignored",
    scope="setup",
    headline="The template leaves out tools or documents",
    cause="The prompt is the same without the tools, or without the documents. Or it lacks a name, "
    "a description or a choice in a tool's schema, or a text of a document.",
    fix="Use a template that writes them, or describe them in the system message.",
)
def tools_ignored(rendering: Prompt) -> Faults:
    for name in ("tools", "documents"):
        lost = [(path, text) for path, text in rendering.layout.lost if path.startswith(name)]
        if name in rendering.layout.ignored:
            problem = f"The prompt is the same without the {name}, so the model never sees them."
            yield Fault(problem, Place(f"the {name}", key=name))
        elif lost:
            named = listing((f"{quote(text)} ({path})" for path, text in lost), 2)
            yield Fault(f"The model never sees {named}.", Place(f"the {name}", key=name))
    if rendering.request.conversation.tools or rendering.request.conversation.documents:
        _check_had_time(rendering)


@RULES.rule(
    "variable-unused",
    scope="setup",
    headline="A variable has no effect",
    note_if="it is `enable_thinking` or `reasoning_effort`, which clients send to every model",
    cause="A variable was given that no template reads. A misspelt argument becomes one.",
    fix="Correct its name, or leave it out.",
)
def variable_unused(unread_variables: list[str]) -> Faults:
    for name in unread_variables:
        length = for_reader(python="max_length=", command="--max-length", page="“Maximum length”")
        loss = for_reader(python="loss=", command="--loss", page="“Train on”")
        instead = {"max_seq_length": length, "assistant_only_loss": loss}.get(name)
        fix = f"That is a trainer's setting. An audit takes it as {instead}." if instead else ""
        problem = f"{quote(name)} was taken as a variable, and no template reads it here."
        yield Fault(problem, Place("the variables", key=name), fix, name in VARIABLE_KEYS)


@RULES.rule(
    "prompt-opens-reasoning",
    scope="setup",
    level="note",
    headline="The prompt opens the reasoning block",
    cause="The generation prompt ends with a tag such as `<think>`, so the output lacks that tag.",
    fix="Split the output on the closing tag, or tell the server's reasoning parser.",
)
def prompt_opens_reasoning(rendering: Prompt) -> Faults:
    is_prompted = rendering.request.add_generation_prompt
    prompt = rendering.text if is_prompted else rendering.layout.habits.prompted
    if opening := OPEN_REASONING.search(prompt[-100:]):
        problem = (
            f"The generation prompt ends with {quote(opening[1])}, so the output starts inside the "
            "block, and only closes it."
        )
        yield Fault(problem, Place("the generation prompt", key="chat_template"))


@RULES.rule(
    "not-prefix-stable",
    scope="setup",
    level="note",
    headline="Earlier turns change when more are added",
    cause="The prompt of the first messages is not the start of the whole prompt. The last 12 "
    "places at which the conversation could end are tried.",
    fix="Render each conversation whole, and build no mask from the lengths of prefixes. For a "
    "server's prefix cache, have the template write earlier turns as it does when they come last.",
)
def not_prefix_stable(rendering: Prompt) -> Faults:
    if rendering.layout.unstable:
        (count, start, before), text = rendering.layout.unstable, rendering.text
        problem = (
            f"With {plural(count, 'message')} the prompt has {quote(before)} here, and with all of "
            f"them it has {quote(text[start : start + 80])}."
        )
        yield Fault(problem, Place("the template", (start, len(text))))
    _check_had_time(rendering)


def _parsed(text: object) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if isinstance(text, str) else None
    return None


def _escaped(text: str) -> set[str]:
    """What `tojson` may make of a text, if it changes it."""
    return {json.dumps(text, ensure_ascii=is_ascii)[1:-1] for is_ascii in (False, True)} - {text}


@RULES.rule(
    "escaped-twice",
    headline="Text is escaped twice",
    note_if="it is a tool's result in JSON, which some healthy templates quote",
    cause="Tool arguments that are a JSON string pass through `tojson` again, or the template "
    "escapes a text twice, or as HTML.",
    fix="Give the arguments as an object, with `json.loads`.",
)
def escaped_twice(rendering: Prompt) -> Faults:
    text = rendering.text
    entities = {match[0]: match.span() for match in _HTML_ENTITY.finditer(text)}
    given = rendering.template + repr(rendering.request.conversation) if entities else ""
    if added := [entity for entity in entities if entity not in given]:
        problem = (
            f"The template writes {listing(map(quote, added))} in place of a quote, a bracket or "
            "an ampersand."
        )
        fix = (
            "Remove its escape and safe filters: Jinja escapes whatever is joined to a safe value."
        )
        yield Fault(problem, Place("the template", entities[added[0]]), fix, scope="setup")
    if "\\" not in text:
        return
    for index, _, arguments in rendering.calls():
        value = _parsed(arguments)
        is_quoted = isinstance(value, dict) and any(form in text for form in _escaped(arguments))
        if is_quoted or isinstance(_parsed(value), dict):
            problem = (
                f"The arguments {quote(arguments)} come out as an escaped string, so the model "
                "learns to write calls that do not parse."
            )
            yield Fault(problem, rendering.place_in(index))
            return
    for start, end, index in rendering.spans:
        field, shown = rendering.layout.fields[index], text[start:end]
        if shown == field.text:
            continue
        once, place = _escaped(field.text), rendering.place_in(field.message, (start, end))
        is_result = rendering.messages[field.message]["role"] in ("tool", "ipython")
        if any(shown in _escaped(form) for form in once):
            problem = f"The template escapes {quote(field.text)} twice."
            yield Fault(problem, place, "Remove one tojson from it.", scope="setup")
        elif is_result and shown in once and isinstance(_parsed(field.text), dict | list):
            problem = (
                f"The result {quote(field.text)} is JSON already, and the template escapes it "
                "again."
            )
            yield Fault(
                problem, place, "Unless it is served that way too, give it as an object.", True
            )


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
        function = next(function for function in functions if function["name"] == name)
        allows = re.compile(r'"null"|"nullable": true').search
        schemas = function["parameters"]["properties"]
        return {key for key, schema in schemas.items() if allows(json.dumps(schema))}
    return set()


@RULES.rule(
    "null-in-tools",
    headline="Nulls reach the prompt",
    cause="Tools or their arguments hold nulls. Arrow adds them, when it gives every row the keys "
    "of all rows.",
    fix="Parquet and datasets add the keys of all other rows like this. Start again from the JSON, "
    'and load it with `Dataset.from_json`, or `Dataset.from_list(…, on_mixed_types="use_json")`, '
    "in datasets 4.7 or later.",
)
def null_in_tools(rendering: Prompt) -> Faults:
    if "null" not in rendering.text and "None" not in rendering.text:
        return
    tools = rendering.request.conversation.tools or []
    if "tools" not in rendering.layout.ignored and (keys := list(_null_keys(tools))):
        yield Fault(
            f"The tools have null for {listing(map(quote, keys))}.", Place("the tools", key="tools")
        )
    for index, name, arguments in rendering.calls():
        if keys := [key for key in _null_keys(arguments) if key not in _nullable(tools, name)]:
            yield Fault(
                f"The arguments have null for {listing(map(quote, keys))}.",
                rendering.place_in(index),
            )
            return


@RULES.rule(
    "result-without-call",
    headline="A tool's result answers no call",
    cause="A tool message follows no assistant message with a call, or has an ID that no call has.",
    fix="Put the call before it, or remove it.",
)
def result_without_call(rendering: Prompt) -> Faults:
    caller: dict[str, Any] = {}
    for index, message in enumerate(rendering.messages):
        if message["role"] != "tool":
            caller = message
            continue
        calls, given = caller.get("tool_calls") or [], message.get("tool_call_id")
        is_in_text = caller.get("role") == "assistant" and _CALL.search(str(caller.get("content")))
        ids, place = [call.get("id") for call in calls], rendering.place_in(index)
        if not (calls or is_in_text or caller.get("function_call")):
            yield Fault("No call comes before this result.", place)
            return
        if given and ids and all(ids) and given not in ids:
            yield Fault(
                f"No call before it has the ID {quote(str(given))}.",
                place,
                "Give it its call's ID.",
            )
            return
