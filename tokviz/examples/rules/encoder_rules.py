"""The rules for the rows of taggers, classifiers and embedding models, and for media."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from tokviz.core import rules as text_rules
from tokviz.examples.rules import labels as batch_rules
from tokviz.examples.rules.records import empty_prompt as in_a_chat
from tokviz.examples.rules.row_rules import chosen_is_rejected as in_a_pair
from tokviz.examples.shapes.encoders import NEGATIVES, POSITIVES, Encoded
from tokviz.findings import Fault, Place, RuleSet
from tokviz.wording import listing, plural, quote

if TYPE_CHECKING:
    from tokviz.examples.records import AuditRow

RULES: RuleSet["AuditRow"] = RuleSet("Tags, pairs and media", "These come with the rules for rows.")


def _inputs(row: "AuditRow") -> dict[str, Encoded]:
    return {part: each for part, each, _ in row.sequences if isinstance(each, Encoded)}


def _words(row: "AuditRow") -> tuple[Encoded, list[str]]:
    (found,) = _inputs(row).values()
    return found, list(found.example.text)


@RULES.reuse(
    batch_rules.labels_unaligned,
    scope="row",
    only_if=lambda row: row.shape == "tags",
    cause="A row has another number of tags than of words.",
    fix="Give each word one tag.",
)
def labels_unaligned(row: "AuditRow") -> Iterator[Fault]:
    found, words = _words(row)
    if len(tags := found.example.tags or []) != len(words):
        counts = f"{plural(len(words), 'word')} and {plural(len(tags), 'tag')}"
        yield Fault(f"It has {counts}. Give each word one tag.", "the tags")


@RULES.reuse(
    text_rules.text_lost,
    only_if=_inputs,
    cause="A word gets no token, so that its tag is lost, or characters never reach the model.",
    fix="Remove the word with its tag, or choose a tokenizer that covers the text.",
)
def text_lost(row: "AuditRow") -> Iterator[Fault]:
    if row.shape == "tags":
        found, words = _words(row)
        if lost := sorted(set(range(len(words))) - set(found.tokens.word_ids)):
            message = (
                f"There is no token for {listing(quote(words[at]) for at in lost)}, so its tag is "
                "lost, and code that counts words goes out of step. Remove it with its tag."
            )
            yield Fault(message, f"word {lost[0] + 1:,}")
            return
    for part, found in _inputs(row).items():
        for fault in text_rules.text_lost.check(found.tokens):
            yield replace(fault, where=f"{part}, {fault.where}" if part else fault.where)


@RULES.reuse(
    text_rules.over_max_length,
    only_if=_inputs,
    cause="A text or a pair has more tokens than the maximum length, so text or tags are lost.",
    fix="Split it into parts.",
)
def over_max_length(row: "AuditRow") -> Iterator[Fault]:
    for part, found in _inputs(row).items():
        for fault in text_rules.over_max_length.check(found.tokens):
            message, where = fault.message, f"{part}, {fault.where}" if part else fault.where
            if row.shape == "tags":
                kept = text_rules.known_max_length(found.tokenizer) - len(
                    found.tokenizer.suffix_ids
                )
                lost = sum(each is not None for each in found.tags[kept:])
                message = f"Truncation loses {plural(lost, 'tag')}. {message}"
            yield Fault(message, where, replace(fault.place, key=part or None))


@RULES.reuse(in_a_chat, only_if=_inputs, headline="A text is empty", cause="A column has no text.")
def empty_prompt(row: "AuditRow") -> Iterator[Fault]:
    for part, found in _inputs(row).items():
        if any(isinstance(each, str) and not each.strip() for each in found.example[:2]):
            yield Fault(
                "Fill it in, or remove the row.", part or "the row", Place(key=part or None)
            )


@RULES.reuse(
    in_a_pair,
    only_if=lambda row: any(part.partition("[")[0] in NEGATIVES for part in _inputs(row)),
    headline="A negative is the same as the positive",
    cause="They have the same IDs within the maximum length.",
)
def chosen_is_rejected(row: "AuditRow") -> Iterator[Fault]:
    kept = {part: each.ids[: each.tokenizer.max_length] for part, each in _inputs(row).items()}
    positives = [ids for part, ids in kept.items() if part.partition("[")[0] in POSITIVES]
    for part, ids in kept.items():
        if part.partition("[")[0] in NEGATIVES and ids in positives:
            yield Fault(
                "The model cannot tell the two apart. Remove the row.", part, Place(key=part)
            )


@RULES.rule(
    "media-mismatch",
    only_if=lambda row: row.media,
    headline="The placeholders do not match the media",
    note_if="the row is in TRL's shape with plain strings, for which TRL places the images itself",
    cause="A row has another number of placeholders, such as `<image>`, than of images, videos or "
    "sounds.",
    fix="Give each one placeholder.",
)
def media_mismatch(row: "AuditRow") -> Iterator[Fault]:
    if row.media is None:
        return
    given, places, embedded, are_strings = row.media
    for medium in sorted(given.keys() | places.keys()):
        have, want = given[medium], places[medium]
        if have == want or (embedded and have == want + embedded):
            continue
        counts = f"It has {plural(have, medium)} and {plural(want, 'placeholder')}."
        mark = f"<{medium}>" if are_strings else f'{{"type": "{medium}"}}'
        if medium == "image" and not want and are_strings and not row.conversions:
            message = (
                f"{counts} TRL puts the images before the first question. If you use another "
                f"trainer, add “{mark}” to the user's message for each."
            )
            yield Fault(message, "the messages", Place(key=medium), is_note=True)
        else:
            fix = (
                f"Add “{mark}” to the user's message"
                if have > want
                else f"Give the {medium}, or remove “{mark}”"
            )
            yield Fault(
                f"{counts} {fix}, so that the numbers agree.", "the messages", Place(key=medium)
            )
