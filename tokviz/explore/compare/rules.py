"""The rules for two compared texts."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from tokviz.core.characters import code_points, shared_ends
from tokviz.findings import Fault, Faults, Place, RuleSet
from tokviz.wording import INVISIBLE, listing, quote

if TYPE_CHECKING:
    from tokviz.explore.compare.comparison import Comparison

RULES = RuleSet("comparison", "Two texts", "These come from the Compare page and `compare_texts`.")

_CONTROL_NAMES = {"\t": "TAB", "\r": "CARRIAGE RETURN"}


@RULES.rule(
    "same-ids-different-text",
    headline="The model cannot tell the texts apart",
    cause="The texts differ, but the tokenizer erases the difference.",
    fix="If the difference matters, choose a tokenizer that keeps it.",
)
def same_ids_different_text(comparison: "Comparison") -> Faults:
    a, b = comparison.a.text, comparison.b.text
    are_both_texts = comparison.a.is_encoded and comparison.b.is_encoded
    if a == b or not comparison.same_ids or not are_both_texts:
        return
    head, tail = shared_ends(code_points(a), code_points(b))
    sentences = [
        f"{quote(a[head : len(a) - tail])} and {quote(b[head : len(b) - tail])} get the same IDs.",
        *_unseen_differences(a, b),
    ]
    yield Fault(" ".join(sentences), replace(Place.in_text(a, (head, len(a) - tail)), side="A"))


@RULES.rule(
    "invisible-difference",
    level="note",
    headline="Some differences cannot be seen",
    cause="Only one text has an invisible character, decomposed accents or trailing white space.",
    fix="If you did not mean that, retype the text.",
)
def invisible_difference(comparison: "Comparison") -> Faults:
    if comparison.same_ids:  # the rule above names them
        return
    if sentences := list(_unseen_differences(comparison.a.text, comparison.b.text)):
        yield Fault(" ".join(sentences), Place("A and B"))


def _unseen_differences(a: str, b: str) -> Iterator[str]:
    in_a, in_b = (Counter(INVISIBLE.findall(text)) for text in (a, b))
    for side, text, other, extra in (("A", a, b, in_a - in_b), ("B", b, a, in_b - in_a)):
        del extra["\n"]
        if extra:
            yield f"{side} has an extra {listing(map(_name, extra))}."
        if not unicodedata.is_normalized("NFC", text) and unicodedata.is_normalized("NFC", other):
            yield f"{side} writes accents as separate marks (NFD); the other is composed (NFC)."
        ending, other_ending = (whole[len(whole.rstrip(" \n")) :] for whole in (text, other))
        if len(ending) > len(other_ending):
            yield f"{side} ends in {quote(ending)}."


def _name(character: str) -> str:
    name = unicodedata.name(character, _CONTROL_NAMES.get(character, "control character"))
    return f"{name.lower()} (U+{ord(character):04X})"
