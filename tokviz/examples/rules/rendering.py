"""The rules for a rendered conversation. A fact about a healthy model is a note."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tokviz import settings
from tokviz.chat.sandbox.message_fields import (
    CALL_ARGUMENT,
    CALL_NAME,
    MISNAMED,
    OLD_CALL,
    REASONING,
    FieldSpan,
    MessageField,
)
from tokviz.chat.stops import can_stop, stop_positions
from tokviz.core import rules as text_rules
from tokviz.core.characters import without_spaces
from tokviz.core.media import PLACEHOLDER
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Fault, NotChecked, Place, RuleSet, Span
from tokviz.inputs.conversations import VARIABLE_KEYS
from tokviz.wording import listing, plural, quote

if TYPE_CHECKING:
    from tokviz.chat.render import Chat, Prompt

RULES: RuleSet["Chat"] = RuleSet(
    "Conversations", "These come from the Chat templates page, `render_chat` and `tokviz chat`."
)

_NO_MASK = "The loss mask: it cannot be derived. Put generation tags around the template's replies."
OPEN_REASONING = re.compile(
    r"(<(?![^<>]*(/|end|no))[^<>\s]*(think|thought|reason)[^<>\s]*>|\[THINK])\s*$"
)
_INSTEAD = {
    "max_seq_length": "For the length at which training cuts, give max_length.",
    "assistant_only_loss": 'That is a trainer\'s setting. Give loss="replies" or loss="all".',
}


def in_message(
    chat: "Prompt", index: int, message: str, span: Span | None = None, *, is_note: bool = False
) -> Fault:
    where = f"message {index + 1} ({chat.messages[index]['role']})"
    return Fault(message, where, Place(span, message=index + 1), is_note)


def known_spans(chat: "Prompt") -> list[FieldSpan]:
    if chat.layout.spans is None:
        raise NotChecked(
            "What the template does with each text: it rewrites them too much to tell."
        )
    return chat.layout.spans


def known_mask(chat: "Chat") -> list[int]:
    if chat.assistant_mask is None:
        raise NotChecked(_NO_MASK)
    return chat.assistant_mask


def _check_had_time(chat: "Chat") -> None:
    if chat.layout.ran_out_of_time:
        raise NotChecked("The template's other renderings: its time ran out.")


@RULES.rule(
    "checks-unfinished",
    headline="Some checks did not run",
    cause="Processor time ran out after the prompt was rendered. A derived mask may be missing.",
    fix=f"Use fewer messages, or raise `{settings.TEMPLATE_SECONDS.variable}`.",
)
def checks_unfinished(chat: "Chat") -> Iterator[Fault]:
    if chat.layout.ran_out_of_time:
        message = (
            "The prompt and its IDs are exact. Deriving a mask and checking the template take "
            "more renderings, and time ran out for some. Use fewer messages, or raise "
            f"{settings.TEMPLATE_SECONDS.variable}."
        )
        yield Fault(message, "the conversation")


@RULES.rule(
    "message-dropped",
    headline="Part of the conversation is left out",
    note_if="it is the reasoning of an earlier turn",
    cause="The template leaves out a message, a tool call or a part of one.",
    fix="Use a template that writes it, or move it to a message that the template takes.",
)
def message_dropped(chat: "Chat") -> Iterator[Fault]:
    layout = chat.layout
    shown = {each.field: layout.text[each.start : each.end] for each in known_spans(chat)}
    losses: dict[int, list[tuple[MessageField, bool]]] = {}
    for index, field in enumerate(layout.fields):
        kept = shown.get(index, "")
        if kept != field.text and len(without_spaces(kept)) < len(without_spaces(field.text)):
            losses.setdefault(field.message, []).append((field, bool(kept)))
    for index, lost in losses.items():
        field, is_partly_kept = next((each for each in lost if each[0].kind != REASONING), lost[0])
        is_earlier = any(later["role"] != "tool" for later in chat.messages[index + 1 :])
        fix = {
            REASONING: (
                "To train on it, end a sample with this turn, and use a template that keeps it."
            ),
            CALL_NAME: "Use a template that writes tool calls.",
            CALL_ARGUMENT: "Use a template that writes tool calls.",
            OLD_CALL: "That is OpenAI's older form. Give it under tool_calls.",
            **dict.fromkeys(MISNAMED.values(), "Rename that key to “text”."),
        }.get(field.kind, "Check that the template takes this role here, and content in this form.")
        what = f"the {field.kind} {quote(field.text)}"
        if is_partly_kept:
            what = f"a part of {what}"
        message = f"The template leaves out {what}, so the model never sees it. {fix}"
        yield in_message(chat, index, message, is_note=field.kind == REASONING and is_earlier)


@RULES.rule(
    "text-injected",
    scope="setup",
    level="note",
    headline="The template adds its own text",
    cause="The template writes prose that is in no message, such as a system prompt or a date.",
    fix="Give a system message, or edit the template.",
)
def text_injected(chat: "Chat") -> Iterator[Fault]:
    known_spans(chat)
    if spans := chat.layout.injected:
        texts = listing((quote(chat.text[start:end], 90) for start, end in spans), 2)
        has_system = chat.messages[0]["role"] == "system"
        fix = "edit the template" if has_system else "give a system message, or edit the template"
        yield Fault.in_text(chat.text, spans[0], f"It adds {texts}. To change that, {fix}.")


@RULES.rule(
    "tools-ignored",
    scope="setup",
    only_if=lambda chat: chat.request.conversation.tools or chat.request.conversation.documents,
    headline="The template ignores tools or documents",
    cause="The prompt is the same without the tools, or without the documents.",
    fix="Use a template that writes them, or describe them in the system message.",
)
def tools_ignored(chat: "Chat") -> Iterator[Fault]:
    for name in chat.layout.ignored:
        message = (
            f"The prompt is the same without the {name}, so the model never sees them. "
            "Use a template that writes them, or describe them in the system message."
        )
        yield Fault(message, f"the {name}", Place(key=name))
    _check_had_time(chat)


@RULES.rule(
    "variable-unused",
    scope="setup",
    only_if=lambda chat: chat.request.conversation.variables,
    headline="A variable has no effect",
    note_if="it is `enable_thinking` or `reasoning_effort`, which clients send to every model",
    cause="A variable was given that the template never reads. A misspelt argument becomes one.",
    fix="Correct its name, or leave it out.",
)
def variable_unused(chat: "Chat") -> Iterator[Fault]:
    return unused_variables(chat.layout.unread)


def unused_variables(names: Iterable[str]) -> Iterator[Fault]:
    for name in names:
        fix = _INSTEAD.get(name, "Correct its name, or leave it out.")
        message = f"{quote(name)} was taken as a variable, and no template reads it here. {fix}"
        yield Fault(message, "the variables", Place(key=name), is_note=name in VARIABLE_KEYS)


@RULES.rule(
    "prompt-opens-reasoning",
    scope="setup",
    level="note",
    headline="The prompt opens the reasoning block",
    cause="The generation prompt ends with a tag such as `<think>`, so the output lacks that tag.",
    fix="Split the output on the closing tag, or tell the server's reasoning parser.",
)
def prompt_opens_reasoning(chat: "Chat") -> Iterator[Fault]:
    prompt = chat.text if chat.request.add_generation_prompt else chat.layout.habits.prompted
    if opening := OPEN_REASONING.search(prompt[-100:]):
        message = (
            f"The generation prompt ends with {quote(opening[1])}, so the output starts inside the "
            "block, and only closes it. Split it on the closing tag, or tell the server's parser."
        )
        yield Fault(message, "the generation prompt", Place(key="chat_template"))


@RULES.rule(
    "not-prefix-stable",
    scope="setup",
    level="note",
    headline="Earlier turns change when more are added",
    cause="The prompt of the first messages is not the start of the whole prompt. The last 12 "
    "places at which the conversation could end are tried.",
    fix="Render each conversation whole, and do not build a mask from the lengths of prefixes. "
    "For a server's prefix cache, write earlier turns as they were written when they came last.",
)
def not_prefix_stable(chat: "Chat") -> Iterator[Fault]:
    if chat.layout.unstable:
        count, start, before = chat.layout.unstable
        yield Fault.in_text(
            chat.text,
            (start, len(chat.text)),
            f"With {plural(count, 'message')} the prompt has {quote(before)} here, and with all of "
            f"them it has {quote(chat.text[start : start + 80])}. Render each conversation whole. "
            "Do not join turns, or build a mask from the lengths of prefixes. A server's prefix "
            "cache misses from here on, unless the template writes the same in both cases.",
        )
    _check_had_time(chat)


@RULES.rule(
    "boundary-merge",
    headline="A token joins the prompt and the reply",
    cause="One token holds both the end of the prompt and the start of the reply.",
    fix="Remove the white space at that boundary. If the prompt opens a reasoning block that the "
    "reply leaves empty, pass `enable_thinking=False`.",
)
def boundary_merge(chat: "Chat") -> Iterator[Fault]:
    layout = chat.layout
    if layout.turns is None and layout.tagged is None:
        raise NotChecked(_NO_MASK)
    if layout.turns:
        boundaries = [turn.start for turn in layout.turns]
    else:
        boundaries = [start for start, _ in layout.tagged or []]
    for boundary in boundaries:
        for position in chat.tokens_in(boundary, boundary + 1)[:1]:
            start, end = chat.offsets[position]
            if start < boundary and not _is_token_boundary(chat, boundary):
                fix = _boundary_fix(chat, boundary)
                message = (
                    f"One token holds the prompt's last {quote(chat.text[start:boundary])} and the "
                    f"reply's first {quote(chat.text[boundary:end])}. At inference the prompt is "
                    f"tokenized alone, so it ends in other tokens than in training. {fix}"
                )
                yield Fault(message, f"position {position:,}", Place((start, end)))
                return


def _is_token_boundary(chat: "Chat", boundary: int) -> bool:
    """A tokenizer that strips a last space gives the prompt alone the same tokens after all."""
    (prompt_ids,) = chat.tokenizer.backend.encode([chat.text[:boundary]])
    return chat.ids[: len(prompt_ids)] == prompt_ids


def _boundary_fix(chat: "Chat", boundary: int) -> str:
    closed = chat.layout.habits.without_thinking
    if closed and chat.text.startswith(closed, boundary):
        return (
            "The prompt opens a reasoning block that this reply leaves empty. Pass "
            "enable_thinking=False in training and at inference, or give the reply its reasoning."
        )
    return "Remove the white space at that boundary, or tokenize the two separately."


@RULES.rule(
    "stop-token-not-trained",
    scope="setup",
    headline="The model will not learn to stop",
    cause="A reply ends with no control token, or that token is outside the loss mask.",
    fix="Write `eos_token` after each reply, inside the generation tags. If the model stops on the "
    "next role's marker, as GLM does, train on that marker.",
)
def stop_token_not_trained(chat: "Chat") -> Iterator[Fault]:
    mask, turns = known_mask(chat), chat.layout.turns
    if turns is None:
        raise NotChecked("Whether a reply ends in a stop token: its end cannot be found.")
    for turn in {turn.message: turn for turn in turns}.values():
        tokens = chat.tokens_in(turn.start, turn.end)
        is_masked_on_purpose = any(mask) and not any(mask[tokens.start : tokens.stop])
        is_open = chat.request.continue_final_message and turn.message == len(chat.messages) - 1
        if not tokens or is_masked_on_purpose or is_open:
            continue
        if stops := stop_positions(chat, turn):
            is_trained = bool(mask[stops[0]])
            message = (
                "The token that ends this turn is outside the mask. Move it inside the generation "
                "tags."
            )
        else:  # the tags may take in the next turn's marker, as a stop
            following = range(tokens.stop, min(tokens.stop + 2, len(mask)))
            is_trained = any(
                mask[at] and can_stop(chat.tokenizer, chat.ids[at]) for at in following
            )
            message = _no_stop_token(chat)
        if not is_trained:
            yield in_message(chat, turn.message, message, chat.offsets[tokens[-1]])
            return


def _no_stop_token(chat: "Chat") -> str:
    if marker := chat.layout.habits.next_role_marker:
        return (
            f"In this template a reply ends where the next role's marker, such as {quote(marker)}, "
            "begins, and the mask leaves that out. Give that marker a label after each reply, and "
            "append it after the last one."
        )
    return (
        "The template ends this turn with no stop token, and generation does not stop on plain "
        "text. Write eos_token after each reply, or make its end marker a special token."
    )


@RULES.rule(
    "pad-is-eos",
    scope="setup",
    level="note",
    headline="Padding and EOS are the same token",
    cause="The pad token and the EOS token have the same ID.",
    fix="Mask the labels by `attention_mask`, and not by the pad ID. Or pad with another token.",
)
def pad_is_eos(chat: "Chat") -> Iterator[Fault]:
    return padding_with_eos(chat.tokenizer)


def padding_with_eos(tokenizer: Tokenizer) -> Iterator[Fault]:
    ids = tokenizer.role_ids
    if "eos_token" in ids and ids["eos_token"] == ids.get("pad_token"):
        message = (
            f"Both are {quote(tokenizer.roles['eos_token'])}. Mask labels by attention_mask, "
            "because masking the pad ID also hides the stop token."
        )
        yield Fault(message, "the tokenizer", Place(key="pad_token"))


@RULES.rule(
    "marker-not-a-token",
    scope="setup",
    headline="The template's markers are split into pieces",
    note_if="it is a marker that healthy models split too, such as `[INST]` or `<think>`",
    cause="The tokenizer has no single token for a marker that the template writes.",
    fix="Use the model's own template, or add the markers as special tokens.",
)
def marker_not_a_token(chat: "Chat") -> Iterator[Fault]:
    if found := split_markers(chat):
        start = chat.text.index(found[0])
        yield Fault.in_text(
            chat.text,
            (start, start + len(found[0])),
            f"This tokenizer has no single token for {listing(map(quote, found))}. Unless the "
            "model was trained that way, use its own template, or add them as special tokens.",
            is_note=not any(map(is_control, found)),
        )


def is_control(marker: str) -> bool:
    """Some healthy models spell [INST] or <think> in pieces, but none does so with <|…|>."""
    return "|" in marker or "｜" in marker or "turn" in marker


def split_markers(chat: "Chat") -> list[str]:
    written = (marker for marker in chat.layout.habits.markers if marker in chat.text)
    return [marker for marker in written if not chat.tokenizer.is_one_token(marker)]


@RULES.reuse(
    text_rules.special_token_in_text,
    note_if="",
    cause="A message spells out a special token.",
    fix="Remove it, or pass `sanitize_control_tokens=True` to `apply_chat_template`.",
)
def special_token_in_text(chat: "Chat") -> Iterator[Fault]:
    if chat.tokenizer.backend.splits_special or chat.sanitized:
        return
    if chat.tokenizer.saved_settings.get("sanitize_control_tokens"):
        fix = (
            "The tokenizer's sanitize_control_tokens is off here, as it is whenever a trainer asks "
            "for a mask. Remove the token."
        )
    else:
        fix = "Remove it, or pass sanitize_control_tokens=True to apply_chat_template."
    for field in chat.layout.fields:
        found = chat.tokenizer.special_pattern.findall(field.text)
        if typed := [each for each in found if not _is_for_media(each)]:
            message = (
                f"The {field.kind} contains {listing(map(quote, typed))}, which the model reads as "
                f"a control token. {fix}"
            )
            yield in_message(chat, field.message, message)


def _is_for_media(token: str) -> bool:
    """Such a token belongs in a message, and so do those that enclose it."""
    return bool(PLACEHOLDER.fullmatch(token)) or token in ("<|vision_start|>", "<|vision_end|>")


@RULES.reuse(
    text_rules.double_bos,
    headline="The start token can be doubled",
    note_if="the template writes it only once",
    cause="The template writes the BOS token twice, or writes one that the tokenizer adds too.",
    fix="Write it once, and tokenize the prompt with `add_special_tokens=False`.",
)
def double_bos(chat: "Chat") -> Iterator[Fault]:
    tokenizer, ids = chat.tokenizer, chat.ids
    if ids[:2] == [tokenizer.role_ids.get("bos_token")] * 2:
        message = f"The prompt starts with {quote(tokenizer.piece(ids[0]))} twice. Write it once."
        is_typed = any(span.start < chat.offsets[1][1] for span in chat.layout.spans or [])
        yield Fault(
            message, "position 0", Place(chat.offsets[0]), scope="row" if is_typed else "setup"
        )
    elif ids and tokenizer.prefix_ids[-1:] == (ids[0],):
        message = (
            f"The template writes {quote(tokenizer.piece(ids[0]))}, and tokenizing its text with "
            "the defaults would add another. Pass add_special_tokens=False."
        )
        yield Fault(message, "position 0", Place(chat.offsets[0]), is_note=True, scope="setup")


@RULES.rule(
    "bos-missing",
    scope="setup",
    only_if=lambda chat: adds_bos(chat.tokenizer),
    headline="The prompt lacks the start token",
    cause="The tokenizer puts a BOS before plain text, but the template writes none, and "
    "`apply_chat_template` adds none.",
    fix="Start the template with `{{ bos_token }}`, unless the model was trained without it.",
)
def bos_missing(chat: "Chat") -> Iterator[Fault]:
    if chat.ids[:1] != [chat.tokenizer.role_ids["bos_token"]]:
        message = (
            f"The tokenizer puts {quote(chat.tokenizer.roles['bos_token'])} before plain text, but "
            "this prompt gets none from apply_chat_template. Unless the model was trained that "
            "way, start the template with “{{ bos_token }}”."
        )
        yield Fault(message, "position 0", Place(key="chat_template"))


def adds_bos(tokenizer: Tokenizer) -> bool:
    return tokenizer.is_causal and tokenizer.role_ids.get("bos_token") in tokenizer.prefix_ids


# `chat.tokens` is slow to work out, and a dataset has many conversations. So each of the rules
# below asks a cheap question first.


@RULES.reuse(text_rules.text_lost)
def text_lost(chat: "Chat") -> Iterator[Fault]:
    if chat.tokenizer.backend.unknown_id in chat.ids or chat.tokenizer.drops(chat.text).any():
        yield from text_rules.text_lost.check(chat.tokens)


@RULES.reuse(text_rules.over_max_length)
def over_max_length(chat: "Chat") -> Iterator[Fault]:
    if text_rules.is_too_long(chat.tokenizer, len(chat.ids)):
        yield from text_rules.over_max_length.check(chat.tokens)


@RULES.reuse(text_rules.engines_disagree)
def engines_disagree(chat: "Chat") -> Iterator[Fault]:
    if chat.tokenizer.published and not chat.sanitized:
        yield from text_rules.engines_disagree.check(chat.tokens)


@RULES.reuse(text_rules.special_token_spelled)
def special_token_spelled(chat: "Chat") -> Iterator[Fault]:
    if chat.tokenizer.backend.splits_special:
        yield from text_rules.special_token_spelled.check(chat.tokens)


@RULES.reuse(text_rules.setting_ignored)
def setting_ignored(chat: "Chat") -> Iterator[Fault]:
    return text_rules.ignored_settings(chat.tokenizer, chat.text)
