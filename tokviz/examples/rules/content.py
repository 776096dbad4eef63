"""The rules for what the turns of an example hold."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from tokviz.chat.sandbox.origins import Stray
from tokviz.chat.sandbox.traced import INDENTATION
from tokviz.chat.stops import template_markers
from tokviz.examples.dialogues import Turn
from tokviz.examples.media import Media
from tokviz.examples.rules.masks import unless_blocks
from tokviz.findings import Fault, Faults, Place, RuleSet
from tokviz.inputs.conversations import ASKING_ROLES
from tokviz.wording import listing, plural, quote

if TYPE_CHECKING:
    from tokviz.examples.example import Example

RULES = RuleSet(
    "example",
    "What an example holds",
    "An example is a conversation, a text, a row of IDs or an encoder's input. Chat templates, "
    "Detokenize, an audit, `check_batch` and `check_trainer` all run these rules, and those below.",
)

_OTHER_NAMES = dict.fromkeys(["gpt", "model", "bot", "ai"], "assistant") | {"human": "user"}
_VALUES = {"list": "a list", "dict": "a dict", "NoneType": "a null", "bool": "a boolean"}
_PARTS_AS_PYTHON = re.compile(
    r"\[\{'(?:type': '(?:\w*text|\w*image\w*|\w*audio|video)|text': |role': )'.*", re.DOTALL
)
_WELL_KNOWN_MARKER = re.compile(
    r"<\|(?:im_start|im_end|im_sep|endoftext|eot_id|eom_id|(?:start|end)_header_id"
    r"|(?:begin|end)_of_text|system|user|assistant|end|start|channel|message|return)\|>"
    r"|<｜[^｜\n]{1,30}｜>|\[/?INST\]|<</?SYS>>|<(?:start|end)_of_turn>"
)
_PLAIN_FORMAT = re.compile(
    r"(?s)(### (?:Instruction|Human):|(?<!\w)USER:)(?:.*?(### (?:Response|Assistant):|ASSISTANT:))?"
)
_STRUCK_OUT = re.compile(r"(?s)(?<=.)<s>.*?</s>")


@RULES.rule(
    "empty-prompt",
    headline="A prompt is empty",
    cause="A prompt, a user's turn or an encoder's input has no text.",
    fix="Fill it in, or remove the row.",
)
def empty_prompt(example: "Example", turns: list[Turn]) -> Faults:
    for turn in [turn for turn in turns if turn.is_empty and turn.role == "user"][:1]:
        yield Fault("The model is given nothing to answer.", example.place_in(turn))


@RULES.rule(
    "empty-reply",
    headline="A reply is empty",
    cause="A reply, a completion or a text has no text and no tool call.",
    fix="Fill it in, or remove it. Make no training text with `add_generation_prompt=True`.",
)
def empty_reply(example: "Example", turns: list[Turn]) -> Faults:
    for turn in [turn for turn in turns if turn.is_empty and turn.role == "assistant"][:1]:
        fix = "Fill it in, or remove it." if example.rendering or not example.dialogues else ""
        yield Fault(
            "In training, it teaches the model to stop at once.", example.place_in(turn), fix
        )


@RULES.rule(
    "foreign-marker",
    headline="The text holds another model's markers",
    cause="A text has markers of a chat format, such as `[INST]` or `</s>`, that are no tokens "
    "here. Or it is in Alpaca's or Vicuna's format, and the model has a template of its own.",
    fix="Store plain messages, and let the model's own template write the markers.",
)
def foreign_marker(example: "Example", turns: list[Turn]) -> Faults:
    tokenizer = example.tokenizer
    if markers := _plain_format(example):
        problem = (
            f"It is written with {listing(map(quote, markers))}, and not by this model's template."
        )
        yield Fault(problem, example.place_in(turns[0], markers[0]))
        return
    for turn in turns:
        spelled = _WELL_KNOWN_MARKER.findall(turn.text)
        if "</s>" in turn.text and "</s>" in _STRUCK_OUT.sub("", turn.text):  # and is no HTML
            spelled.append("</s>")
        found = [marker for marker in dict.fromkeys(spelled) if not tokenizer.is_one_token(marker)]
        if found and example.dialogues and not example.rendering:  # as Llama 2's <<SYS>>
            found = [
                marker
                for marker in found
                if marker not in "".join(tokenizer.chat_templates.values())
            ]
        if found:
            problem = f"It has {listing(map(quote, found))}, which this model reads as plain text."
            yield Fault(problem, example.place_in(turn, found[0]))
            return


def _plain_format(example: "Example") -> list[str]:
    """Alpaca's or Vicuna's, in place of the model's own. A model with no template has no other."""
    templates = "".join(example.tokenizer.chat_templates.values())
    if not templates or example.rendering or example.dialogues or not example.tokenizer.is_causal:
        return []
    match = _PLAIN_FORMAT.search(example.text)
    markers = list(match.groups()) if match and match[2] else []
    return [] if any(marker.strip("#: ") in templates for marker in markers) else markers


@RULES.rule(
    "python-repr",
    headline="The prompt holds Python's notation",
    note_if="it is a tool's schema, or `True` or `False`, which some models were trained on",
    cause="A value that is no text was printed into the prompt, as in `[{'type': 'text', …}]` or "
    "`None`.",
    fix="Give the plain text or a JSON string, or use a template that takes parts.",
)
def python_repr(example: "Example", turns: list[Turn]) -> Faults:
    chat = example.rendering
    strays = [stray for stray in chat.layout.strays if stray.what != INDENTATION] if chat else []
    for stray in sorted(strays, key=_may_be_meant)[:1]:
        start, end, what, line, field = stray
        shown, is_given = quote(example.text[start:end], 60), (field or "").startswith("messages")
        problem = (
            f"Line {line} of the template writes {shown}, which is how Python prints "
            f"{_VALUES.get(what, 'an object')}"
        )
        fix = (
            ""
            if is_given and ".content" in (field or "")
            else "Have that line write a text, as with tojson, or nothing."
        )
        place = replace(example.place_of((start, end)), template_line=line)
        is_note = _may_be_meant(stray)
        yield Fault(
            f"{problem}{f' ({field})' * bool(field)}.",
            place,
            fix,
            is_note,
            None if is_given else "setup",
        )
    if not strays and "[{'" in example.text:
        for turn in turns:
            if match := _PARTS_AS_PYTHON.match(turn.text.lstrip()):
                problem = f"It has {quote(match[0], 60)}, which is how Python prints a list."
                yield Fault(problem, example.place_in(turn, match[0]))
                return


def _may_be_meant(stray: Stray) -> bool:
    return stray.what == "bool" or (stray.field or "").startswith(("tools", "documents"))


@RULES.rule(
    "unknown-role",
    headline="A role is not known",
    cause="A role is neither a standard one nor named in the template, or it stands for the "
    "assistant under another name, which no mask knows.",
    fix="Use `system`, `user`, `assistant` and `tool`, in lower case.",
)
def unknown_role(example: "Example", turns: list[Turn]) -> Faults:
    seen = {*ASKING_ROLES, "assistant", *["text"] * (not example.rendering)}
    for turn in turns:
        if (role := turn.role) in seen:
            continue
        seen.add(role)
        chat, meant = example.rendering, _OTHER_NAMES.get(plain := role.strip().lower(), plain)
        template = chat.template if chat else "".join(example.tokenizer.chat_templates.values())
        if meant == "assistant":
            problem = f"The loss mask does not take {quote(role)} for a reply."
            yield Fault(problem, example.place_in(turn), "Name the replies' role assistant.")
        elif template and not re.search(rf"['\">]{re.escape(role)}(?!\w)", template):
            fix = f"Write {meant}." if meant in ASKING_ROLES else ""
            yield Fault(
                f"The template does not know the role {quote(role)}.", example.place_in(turn), fix
            )


@RULES.rule(
    "boundary-merge",
    headline="A token joins the prompt and the reply",
    cause="One token holds both the end of the prompt and the start of the reply. If the prompt "
    "opens a reasoning block that the reply leaves empty, the fix is `enable_thinking=False`.",
    fix="Remove the white space at that boundary, or move a prompt's last space into its reply.",
)
def boundary_merge(example: "Example", merges: list[int]) -> Faults:
    for boundary in merges[:1]:
        text, fix = example.tokens.text, ""
        if text[boundary - 1 : boundary + 1].split() == [text[boundary - 1 : boundary + 1]]:
            fix = "Part the two: start the reply with a space, or end the prompt with a line break."
        closed = example.rendering and example.rendering.layout.habits.without_thinking
        if closed and text.startswith(closed, boundary):
            fix = (
                "The reply leaves its reasoning block empty. Give it its reasoning, or set the "
                "variable enable_thinking=False in training and at inference."
            )
        problem = (
            f"The prompt's end {quote(text[max(boundary - 12, 0) : boundary])} and the reply's "
            f"start {quote(text[boundary : boundary + 12])} share a token. At inference the prompt "
            "is tokenized alone, so it ends in other tokens than in training."
        )
        yield Fault(problem, example.place_of((boundary - 1, boundary + 1)), fix)


@RULES.rule(
    "bos-missing",
    scope="setup",
    only_if=lambda example: example.tokenizer.adds_bos,
    headline="The prompt lacks the start token",
    cause="The tokenizer puts a BOS before plain text, but a conversation has none, as when the "
    "template writes none: `apply_chat_template` adds none.",
    fix="Unless the model was trained that way, start the template with `{{ bos_token }}`.",
)
def bos_missing(example: "Example") -> Faults:
    tokenizer = example.tokenizer
    bos, chat = tokenizer.roles["bos_token"], example.rendering
    conversations = example.documents if chat else example.dialogues
    if all(
        example.ids[document.start] == tokenizer.role_ids["bos_token"] for document in conversations
    ):
        return
    problem = f"The tokenizer puts {quote(bos)} before plain text, but this conversation has none."
    templates = "".join(tokenizer.chat_templates.values())
    if example.blocks:
        yield from unless_blocks(example)
    elif not chat and ("bos_token" in templates or bos in templates):
        fix = "Unless the row was cut from a stream, keep the one that the template writes."
        yield Fault(problem, example.place_at(0), fix, scope="batch")
    else:
        yield Fault(problem, Place("the template", key="chat_template"))


@RULES.rule(
    "marker-not-a-token",
    scope="setup",
    only_if=lambda example: example.rendering or example.dialogues,
    headline="The template's markers are split into pieces",
    note_if="it is a marker that healthy models split too, such as `[INST]` or `<think>`",
    cause="The tokenizer has no single token for a marker that the template writes.",
    fix="Unless the model was trained that way, use its own template, or add them as special "
    "tokens.",
)
def marker_not_a_token(example: "Example") -> Faults:
    if found := split_markers(example):
        problem = f"This tokenizer has no single token for {listing(map(quote, found))}."
        start = example.text.index(found[0])
        place = Place("the template", (start, start + len(found[0])))
        yield Fault(problem, place, is_note=not any(map(is_control, found)))


def split_markers(example: "Example") -> list[str]:
    chat, tokenizer = example.rendering, example.tokenizer
    markers = chat.layout.habits.markers if chat else template_markers(tokenizer)
    return [
        marker
        for marker in markers
        if not tokenizer.is_one_token(marker) and marker in example.text
    ]


def is_control(marker: str) -> bool:
    """Some healthy models spell [INST] or <think> in pieces, but none does so with <|…|>."""
    return "|" in marker or "｜" in marker or "turn" in marker


@RULES.rule(
    "media-mismatch",
    headline="The placeholders do not match the media",
    note_if="the row is in TRL's shape with plain strings, for which TRL places the images itself",
    cause="A row has another number of placeholders, such as `<image>`, than of images, videos or "
    "sounds.",
    fix="Give each one placeholder.",
)
def media_mismatch(media: Media) -> Faults:
    for medium in sorted(media.given.keys() | media.places.keys()):
        have, want = media.given[medium], media.places[medium]
        if have in (want, want + media.embedded):
            continue
        problem = f"It has {plural(have, medium)} and {plural(want, 'placeholder')}."
        mark = f"<{medium}>" if media.are_strings else f'{{"type": "{medium}"}}'
        place = Place("the messages", key=medium)
        if medium == "image" and not want and media.are_strings and media.is_for_trl:
            fix = f"For another trainer, add “{mark}” to the user's message for each."
            yield Fault(
                f"{problem} TRL puts the images before the first question.", place, fix, True
            )
        elif have > want:
            yield Fault(problem, place, f"Add “{mark}” to the user's message, one for each.")
        else:
            yield Fault(problem, place, f"Give the {medium}, or remove “{mark}”.")
