"""One invariant: what is trained on is exactly the replies, with the token that ends each."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tokviz.chat import stops
from tokviz.core.characters import Flags, runs
from tokviz.core.rules import fault_on_token
from tokviz.examples.dialogues import Dialogue
from tokviz.examples.rules import content as content_rules
from tokviz.findings import Fault, RuleSet
from tokviz.wording import quote

if TYPE_CHECKING:
    from tokviz.examples.from_ids import BatchRow

RULES: RuleSet["BatchRow"] = RuleSet(
    "Labels against turns",
    "These come with the rules for batches, for a row that has the markers of a chat template.",
)

_FIX = (
    "Mask by the template's own turns, as TRL's assistant_only_loss=True and tokviz audit "
    "--keep-as ids do."
)


def _words(row: "BatchRow") -> Flags:
    """The tokens that are neither white space nor a marker. A document's first has no label."""
    tokenizer, ids = row.tokenizer, row.tokens.id_array
    distinct = [each for each in np.unique(ids).tolist() if each >= 0]
    inked = [
        each
        for each, data in zip(distinct, tokenizer.token_bytes(distinct), strict=True)
        if data.strip() and not stops.can_stop(tokenizer, each)
    ]
    flags: Flags = np.isin(ids, inked) & ~row.padding
    flags[[each.start for each in row.documents]] = False
    return flags


def _within(row: "BatchRow", spans: list[tuple[int, int]]) -> Flags:
    flags = np.zeros(len(row.ids), bool)
    for start, end in spans:
        flags[start:end] = True
    return flags


def _prompts(row: "BatchRow", dialogue: Dialogue) -> Flags:
    replies = _within(row, [(each.header, each.end) for each in dialogue.replies])
    return _within(row, [(dialogue.known.start, dialogue.known.stop)]) & ~replies


def _trains_to_the_end(row: "BatchRow", dialogue: Dialogue, words: Flags) -> bool:
    """Everything is trained, or everything from the start of one reply on."""
    known = _within(row, [(dialogue.known.start, dialogue.known.stop)])
    if not len(masked := np.flatnonzero(known & words & ~row.has_label)):
        return True
    last, first = masked[-1], (known & row.has_label).argmax()
    return last < first and any(each.header <= last < each.words for each in dialogue.replies)


def _excerpt(row: "BatchRow", flags: Flags, is_trained: bool) -> tuple[int, str]:
    """The first flagged position, and its text as far as the labels stay as they are."""
    start = int(flags.argmax())
    end = start + runs(row.has_label[start:] == is_trained)[0][1]
    return start, quote(row.tokens.text[row.tokens.starts[start] : row.tokens.ends[end - 1]], 60)


@RULES.rule(
    "mask-misplaced",
    only_if=lambda row: row.dialogues,
    headline="The loss mask is not on the replies",
    note_if="it only takes in the header before a reply",
    cause="A part of a prompt has labels, or a part of a reply or all of the last one has none. "
    "The turns are found by the template's markers.",
    fix="Build the mask from the template's own turns, and not from the lengths of prefixes.",
)
def mask_misplaced(row: "BatchRow") -> Iterator[Fault]:
    words, trained = _words(row), row.has_label
    words[: row.shared_prompt] = False
    for document, dialogue in row.dialogues.items():
        if not trained[document.start : document.stop].any():
            continue
        if _trains_to_the_end(row, dialogue, words):
            continue
        replies = dialogue.replies
        taught = trained & words
        spans = [(each.words, each.end) for each in replies if taught[each.words : each.end].any()]
        if replies and not row.is_block:  # leaving out the earlier replies is a choice
            spans.append((replies[-1].words, replies[-1].end))
        wrong = {
            "{} is trained, though it is no reply.": (_prompts(row, dialogue) & trained, True),
            "{} is a reply's text, and has no label.": (_within(row, spans) & ~trained, False),
        }
        found = {
            sentence: _excerpt(row, flags & words, is_trained)
            for sentence, (flags, is_trained) in wrong.items()
            if (flags & words).any()
        }
        if found:
            said = [sentence.format(text) for sentence, (_, text) in found.items()]
            yield fault_on_token(row.tokens, min(found.values())[0], " ".join([*said, _FIX]))
            return
        headers = _within(row, [(each.header, each.start) for each in replies]) & words & trained
        if headers.any():
            position, text = _excerpt(row, headers, True)
            message = (
                f"The loss begins at {text}, inside the header that the generation prompt writes. "
                "That does little harm. To avoid it, start the mask after the header."
            )
            fault = fault_on_token(row.tokens, position, message)
            yield Fault(message, fault.where, fault.place, is_note=True, scope="batch")
            return


@RULES.reuse(
    content_rules.empty_reply,
    only_if=lambda row: row.dialogues,
    cause="A stop token with a label follows a reply's header at once.",
    fix="Fill the reply in, or leave the generation prompt out of a training text.",
)
def empty_reply(row: "BatchRow") -> Iterator[Fault]:
    for reply in (each for found in row.dialogues.values() for each in found.replies):
        text = b"".join(row.tokenizer.token_bytes(row.ids[reply.start : reply.end]))
        if reply.has_stop and row.has_label[reply.end] and not text.strip():
            message = (
                "This teaches the model to stop at once. Fill the reply in, or if the text was "
                "made with add_generation_prompt=True, leave that out."
            )
            yield fault_on_token(row.tokens, reply.end, message)
            return


@RULES.rule(
    "prompt-trained",
    scope="batch",
    level="note",
    only_if=lambda row: row.dialogues,
    headline="The prompts are trained too",
    cause="Every token of a conversation has a label, as by TRL's default, or every token from one "
    "reply on.",
    fix="To train on the replies alone, set `assistant_only_loss=True`.",
)
def prompt_trained(row: "BatchRow") -> Iterator[Fault]:
    words = _words(row)
    for dialogue in row.dialogues.values():
        prompts = _prompts(row, dialogue) & words & row.has_label
        if prompts.any() and _trains_to_the_end(row, dialogue, words):
            message = (
                "The model also learns to write the other turns, which is a choice. To train on "
                "the replies alone, set assistant_only_loss=True, or give their labels alone."
            )
            yield fault_on_token(row.tokens, int(prompts.argmax()), message)
            return
