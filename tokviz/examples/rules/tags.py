"""The rules for a row whose labels are tags, as in named entity recognition."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tokviz.core.characters import Flags
from tokviz.core.rules import fault_on_token
from tokviz.examples.labels import Task
from tokviz.examples.rules import labels as batch_rules
from tokviz.findings import Fault, NotChecked, RuleSet
from tokviz.wording import quote

if TYPE_CHECKING:
    from tokviz.examples.from_ids import BatchRow

RULES: RuleSet["BatchRow"] = RuleSet("Tags in a batch", "These come with the rules for batches.")

_ALIGN = "Give each piece its label by word_ids, with -100 for special tokens and later pieces."


def has_tags(row: "BatchRow") -> bool:
    return row.task == Task.CLASSES and row.sample.labels is not None


def _later_pieces(row: "BatchRow") -> Flags:
    """Those inside a word. In Thai and the scripts after it, a piece may be a word of its own."""
    text, tokens = row.tokens.text, row.tokens
    goes_on = [
        0 < start < len(text)
        and all(each.isalnum() and each < "\u0e00" for each in text[start - 1 : start + 1])
        for start in tokens.starts.tolist()
    ]
    flags: Flags = np.array(goes_on, bool) & (tokens.starts < tokens.ends)
    return flags


def _own_tokens(row: "BatchRow") -> Flags:
    inserted = list(row.tokenizer.special_ids - {row.tokenizer.backend.unknown_id})
    flags: Flags = ~np.isin(row.tokens.id_array, inserted) & ~row.padding
    return flags


@RULES.reuse(
    batch_rules.labels_unaligned,
    scope="row",
    only_if=has_tags,
    headline="The tags are not aligned with the pieces",
    cause="There is a label for each word, and not for each piece, so they drift apart.",
    fix="Give each piece its label by `word_ids`.",
)
def labels_unaligned(row: "BatchRow") -> Iterator[Fault]:
    own, later, labelled = _own_tokens(row), _later_pieces(row), row.has_label
    if not (own.any() and labelled.any()):
        return
    last = int(np.flatnonzero(own & ~later)[-1]) if (own & ~later).any() else 0
    in_one_run = labelled[labelled.argmax() :][: labelled.sum()].all()
    # A pair's second text may have no labels, so the run must end where no text does.
    end = int(labelled.argmax() + labelled.sum())
    stops_short = in_one_run and end <= last and own[end]
    if stops_short and ((labelled & later).any() or (labelled & ~own)[0]):
        message = f"The labels end here, as if there were one for each word. {_ALIGN}"
        yield fault_on_token(row.tokens, end, message)
    elif (position := _changes_inside_a_word(row, later)) is not None:
        message = f"This piece has another kind of tag than the start of its word. {_ALIGN}"
        yield fault_on_token(row.tokens, position, message)


def _changes_inside_a_word(row: "BatchRow", later: Flags) -> int | None:
    if not row.tokenizer.label_names:
        return None
    kinds = [tag and tag.partition("-")[2] for tag in row.tags]
    changes = (
        at
        for at in np.flatnonzero(later).tolist()
        if None not in kinds[at - 1 : at + 1] and kinds[at] != kinds[at - 1]
    )
    return next((at for at in changes if row.tags[at] != "X"), None)


@RULES.rule(
    "tag-repeated",
    only_if=has_tags,
    headline="A word's pieces each begin an entity",
    cause="A later piece of a word has the word's B- tag, so one entity becomes several.",
    fix="Give later pieces the I- tag, or -100.",
)
def tag_repeated(row: "BatchRow") -> Iterator[Fault]:
    tags = row.tags
    for at in np.flatnonzero(_later_pieces(row) & row.has_label).tolist():
        if (tag := tags[at] or "") != tags[at - 1] or not (row.sample.labels or [])[at]:
            continue
        if not row.tokenizer.label_names:
            raise NotChecked(
                "Whether a B- tag is repeated: the labels have no names. Give label_names."
            )
        if tag.startswith("B-"):
            message = (
                f"This piece repeats its word's tag {quote(tag)}, so one entity becomes several. "
                f"Give it {quote('I-' + tag[2:])}, or -100."
            )
            yield fault_on_token(row.tokens, at, message)
            return
