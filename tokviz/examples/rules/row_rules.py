"""The rules for a row of a dataset, beside those for conversations and batches."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tokviz.chat.markers import foreign_markers
from tokviz.chat.render import Chat
from tokviz.core import rules as text_rules
from tokviz.core.model_kind import ModelKind
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.from_strings import TextSequence
from tokviz.examples.labels import Task
from tokviz.examples.rules import content as content_rules
from tokviz.examples.rules import rendering as chat_rules
from tokviz.examples.shapes.shapes import ENCODER_SHAPES
from tokviz.findings import Fault, NotChecked, Place, RuleSet
from tokviz.findings.rules import Rule
from tokviz.wording import listing, quote

if TYPE_CHECKING:
    from tokviz.examples.records import AuditRow

RULES: RuleSet["AuditRow"] = RuleSet(
    "Rows of a dataset",
    "These come from the Audit data page, `audit_dataset` and `tokviz audit`. A row of messages "
    "also gets the rules for conversations, and a row of IDs those for batches.",
)


TextCheck = Callable[[TextSequence], Iterator[Fault]]


def _for_strings(rule: Rule[Any], **changes: str) -> Callable[[TextCheck], Rule["AuditRow"]]:
    """Reuse a rule for the rows that are strings, and not messages or IDs."""

    def has_strings(row: "AuditRow") -> bool:
        return isinstance(row.sequences[0].result, TextSequence)

    def check_each(check: TextCheck, row: "AuditRow") -> Iterator[Fault]:
        for part, result, _ in row.sequences:
            for fault in check(result) if isinstance(result, TextSequence) else ():
                where = f"{part}, {fault.where}" if part else fault.where
                yield replace(fault, where=where, place=replace(fault.place, key=part or None))

    declare = RULES.reuse(rule, only_if=has_strings, **changes)
    return lambda check: declare(partial(check_each, check))


def _is_no_chat(row: "AuditRow") -> bool:
    return not isinstance(row.sequences[0].result, Chat)


def _is_text_or_ids(row: "AuditRow") -> bool:
    return isinstance(row.sequences[0].result, TextSequence | BatchRow)


@RULES.rule(
    "chosen-is-rejected",
    only_if=lambda row: row.shape == "preference",
    headline="Both answers are the same",
    cause="The chosen and the rejected answer have the same IDs within the maximum length.",
    fix="Remove the row, or raise the maximum length.",
)
def chosen_is_rejected(row: "AuditRow") -> Iterator[Fault]:
    chosen, rejected = (each.result for each in row.sequences)
    limit = chosen.tokenizer.max_length
    if chosen.ids == rejected.ids:
        message = "They have the same tokens, so the row teaches no preference. Remove it."
        yield Fault(message, "the answers")
    elif chosen.ids[:limit] == rejected.ids[:limit]:
        yield Fault("They differ only after the maximum length. Raise that.", "the answers")


@_for_strings(
    chat_rules.boundary_merge,
    cause="A prompt string ends in other tokens alone than before its completion.",
    fix="Move the last space of the prompt to the start of the completion.",
)
def boundary_merge(text: TextSequence) -> Iterator[Fault]:
    if text.shared < len(text.prompt_ids):
        prompt, completion, _ = text.example
        message = (
            f"The prompt's end {quote(prompt[-12:])} and the completion's start "
            f"{quote(completion[:12])} share a token, which the prompt alone does not have. Move "
            "white space from the end of the prompt to the start of the completion."
        )
        yield Fault.in_text(text.text, (len(prompt) - 1, len(prompt) + 1), message)


@_for_strings(content_rules.empty_reply, cause="A completion or a text is empty.")
def empty_reply(text: TextSequence) -> Iterator[Fault]:
    if not (text.example.completion.strip() or text.example.is_prompt):
        yield Fault("It teaches the model to stop at once. Fill it in, or remove it.", "the text")


@_for_strings(content_rules.foreign_marker, fix="Format the text with this model's own template.")
def foreign_marker(text: TextSequence) -> Iterator[Fault]:
    if found := foreign_markers(text.tokenizer, text.text):
        start = text.text.index(found[0])
        message = (
            f"It has {listing(map(quote, found))}, which this model reads as plain text. Format "
            "it with the model's own template."
        )
        yield Fault.in_text(text.text, (start, start + len(found[0])), message)


@_for_strings(text_rules.double_bos, fix="Remove it from the text, since the tokenizer adds one.")
def double_bos(text: TextSequence) -> Iterator[Fault]:
    if len(text.ids) > 1 and text.ids[0] == text.ids[1]:
        yield from text_rules.double_bos.check(text.tokens)


@_for_strings(text_rules.text_lost)
def text_lost(text: TextSequence) -> Iterator[Fault]:
    if text.tokenizer.backend.unknown_id in text.ids or text.tokenizer.drops(text.text).any():
        yield from text_rules.text_lost.check(text.tokens)


@_for_strings(
    chat_rules.stop_token_not_trained,
    cause="The model writes text, and its tokenizer has no EOS token to end a string with.",
    fix="Set `eos_token`.",
)
def stop_token_not_trained(text: TextSequence) -> Iterator[Fault]:
    if text.tokenizer.kind != ModelKind.ENCODER and "eos_token" not in text.tokenizer.roles:
        message = "The tokenizer has no EOS token, so no text ends with one. Set its eos_token."
        yield Fault(message, "the tokenizer", scope="setup")


@_for_strings(
    chat_rules.special_token_in_text,
    note_if="the prompt has such tokens too, as when a template was applied before",
    cause="A string answer spells out a special token before its end.",
    fix="Remove it.",
)
def special_token_in_text(text: TextSequence) -> Iterator[Fault]:
    pattern, (prompt, answer, _) = text.tokenizer.special_pattern, text.example
    found = pattern.search(answer)
    if not (prompt and found) or text.tokenizer.backend.splits_special:
        return
    if pattern.sub("", answer[found.end() :]).strip():
        message = (
            f"The answer contains {quote(found[0])}, which the model reads as a control token. "
            "Remove it."
        )
        span = len(prompt) + found.start(), len(prompt) + found.end()
        yield Fault.in_text(text.text, span, message, is_note=bool(pattern.search(prompt)))


@RULES.rule(
    "trainer-differs",
    only_if=lambda row: row.shape not in ENCODER_SHAPES,
    headline="TRL reads this row differently",
    note_if="the row is in a form that another trainer takes, such as ShareGPT, `weight` or a "
    "`system` column",
    cause="TRL 1.20 fails on the row, or gets other IDs or labels from it than those shown.",
    fix="Change the columns as the finding says.",
)
def trainer_differs(row: "AuditRow") -> Iterator[Fault]:
    for column, message, is_trls_shape in row.differences:
        where, place = f"the column {quote(column)}", Place(key=column)
        yield Fault(message, where, place, not is_trls_shape, "row" if is_trls_shape else "setup")


@RULES.reuse(text_rules.setting_ignored, only_if=_is_no_chat)
def setting_ignored(row: "AuditRow") -> Iterator[Fault]:
    first = row.sequences[0].result
    return text_rules.ignored_settings(first.tokenizer, first.text)


@RULES.reuse(text_rules.over_max_length, only_if=lambda row: _is_text_or_ids(row) or row.media)
def over_max_length(row: "AuditRow") -> Iterator[Fault]:
    if row.media:
        raise NotChecked(
            "The length with images, videos or sounds: a processor adds their tokens. Check the "
            "trainer, which has them."
        )
    for _, result, _ in row.sequences:
        if text_rules.is_too_long(result.tokenizer, len(result.ids)):
            yield from text_rules.over_max_length.check(result.tokens)


@RULES.reuse(
    content_rules.nothing_trained,
    only_if=lambda row: _is_text_or_ids(row) and row.shape != "prompt",
    cause="The trained part starts after the maximum length.",
    fix="Raise the maximum length, or shorten the prompt.",
)
def nothing_trained(row: "AuditRow") -> Iterator[Fault]:
    for sequence in row.sequences:
        result, mask = sequence.result, sequence.mask
        if mask is None and isinstance(result, BatchRow) and result.task != Task.CLASSES:
            raise NotChecked(
                "The labels: they do not line up with the IDs. Give check_batch a batch."
            )
        if mask is None or any(mask[: result.tokenizer.max_length]):
            continue
        if any(mask) or not isinstance(result, BatchRow):
            message = (
                "Nothing within the maximum length is trained. Raise it, or shorten the prompt."
            )
            yield Fault(message, sequence.part or "the row", Place(key=sequence.part or None))
