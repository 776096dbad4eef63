"""The rules for two compared texts."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from tokviz.core import id_rules
from tokviz.core import rules as text_rules
from tokviz.core.characters import code_points, shared_ends
from tokviz.core.tokenization import Tokenization
from tokviz.findings import Check, Fault, Place, RuleSet
from tokviz.wording import INVISIBLE, line_and_column, listing, quote

if TYPE_CHECKING:
    from tokviz.explore.compare.comparison import Comparison

RULES: RuleSet["Comparison"] = RuleSet(
    "Two texts", "These come from the Compare page and `compare_texts`."
)

_CONTROL_NAMES = {"\t": "TAB", "\r": "CARRIAGE RETURN"}


@RULES.rule(
    "same-ids-different-text",
    headline="The model cannot tell the texts apart",
    cause="The texts differ, but the tokenizer erases the difference.",
    fix="If the difference matters, choose a tokenizer that keeps it.",
)
def same_ids_different_text(comparison: "Comparison") -> Iterator[Fault]:
    a, b = comparison.a.text, comparison.b.text
    are_both_texts = comparison.a.is_encoded and comparison.b.is_encoded
    if a == b or not comparison.same_ids or not are_both_texts:
        return
    head, tail = shared_ends(code_points(a), code_points(b))
    sentences = [
        f"{quote(a[head : len(a) - tail])} and {quote(b[head : len(b) - tail])} get the same IDs.",
        *_unseen_differences(a, b),
        "If that difference matters, choose a tokenizer that keeps it.",
    ]
    place = Place((head, len(a) - tail), side="A")
    yield Fault(" ".join(sentences), line_and_column(a, head), place)


@RULES.rule(
    "invisible-difference",
    level="note",
    headline="Some differences cannot be seen",
    cause="Only one text has an invisible character, decomposed accents or trailing white space.",
    fix="If you did not mean that, retype the text.",
)
def invisible_difference(comparison: "Comparison") -> Iterator[Fault]:
    if comparison.same_ids:  # the rule above names them
        return
    if sentences := list(_unseen_differences(comparison.a.text, comparison.b.text)):
        yield Fault(f"{' '.join(sentences)} If you did not mean that, retype the text.", "A and B")


def _unseen_differences(a: str, b: str) -> Iterator[str]:
    in_a, in_b = (Counter(INVISIBLE.findall(text)) for text in (a, b))
    for side, text, other, extra in (("A", a, b, in_a - in_b), ("B", b, a, in_b - in_a)):
        del extra["\n"]
        if extra:
            yield f"{side} has an extra {listing(map(_name, extra))}."
        if not unicodedata.is_normalized("NFC", text) and unicodedata.is_normalized("NFC", other):
            yield f"{side} writes accents as separate marks (NFD); the other is composed (NFC)."
        ending, other_ending = (each[len(each.rstrip(" \n")) :] for each in (text, other))
        if len(ending) > len(other_ending):
            yield f"{side} ends in {quote(ending)}."


def _name(character: str) -> str:
    name = unicodedata.name(character, _CONTROL_NAMES.get(character, "control character"))
    return f"{name.lower()} (U+{ord(character):04X})"


def _on_each_side(comparison: "Comparison", check: Check[Tokenization]) -> Iterator[Fault]:
    for side, tokens in (("A", comparison.a), ("B", comparison.b)):
        for fault in check(tokens):
            place = replace(fault.place, side=side)
            yield replace(fault, where=f"{side}, {fault.where}", place=place)


@RULES.reuse(text_rules.text_lost)
def text_lost(comparison: "Comparison") -> Iterator[Fault]:
    return _on_each_side(comparison, text_rules.text_lost.check)


@RULES.reuse(id_rules.unknown_id)
def unknown_id(comparison: "Comparison") -> Iterator[Fault]:
    return _on_each_side(comparison, id_rules.ids_outside_the_vocabulary)


@RULES.reuse(text_rules.engines_disagree)
def engines_disagree(comparison: "Comparison") -> Iterator[Fault]:
    return _on_each_side(comparison, text_rules.engines_disagree.check)


@RULES.reuse(text_rules.setting_ignored)
def setting_ignored(comparison: "Comparison") -> Iterator[Fault]:
    both = f"{comparison.a.text}\n{comparison.b.text}"
    return text_rules.ignored_settings(comparison.a.tokenizer, both)
