"""Two texts, token by token."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokviz.analysis.diff import Hunk, diff
from tokviz.core.characters import Ints, code_points, shared_ends, shared_start, word_starts
from tokviz.core.checks import finding_at
from tokviz.core.tokenization import Tokenization, check_size, tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Finding
from tokviz.wording import INVISIBLE, listing, quote

_CONTROL_NAMES = {"\t": "TAB", "\r": "CARRIAGE RETURN"}


@dataclass(frozen=True, eq=False)
class Comparison:
    a: Tokenization
    b: Tokenization

    @property
    def same_count(self) -> bool:
        return len(self.a) == len(self.b)

    @cached_property
    def same_positions(self) -> bool:
        """Whether both have the same number of words, each starting at the same token."""
        return np.array_equal(_word_positions(self.a), _word_positions(self.b))

    @property
    def same_ids(self) -> bool:
        return np.array_equal(self.a.id_array, self.b.id_array)

    @property
    def shared_prefix(self) -> int:
        """How many tokens a prompt cache could reuse."""
        return shared_start(self.a.id_array, self.b.id_array)

    @cached_property
    def hunks(self) -> list[Hunk]:
        return diff(self.a.id_array, self.b.id_array)

    @cached_property
    def findings(self) -> list[Finding]:
        a, b = self.a.text, self.b.text
        if a == b:
            return []
        head, tail = shared_ends(code_points(a), code_points(b))
        span = head, len(a) - tail
        unseen = "".join(f" {sentence}" for sentence in _unseen_differences(a, b))
        if self.same_ids:
            message = (
                f"The texts differ, but the model sees the same IDs for {quote(a[slice(*span)])} "
                f"and {quote(b[head : len(b) - tail])}.{unseen} "
                "If that difference matters, choose a tokenizer that keeps it."
            )
            return [finding_at(a, span, "same-ids-different-text", "warning", message)]
        if unseen:
            message = (
                f"Some differences cannot be seen.{unseen} If they are not meant, retype them."
            )
            return [Finding("invisible-difference", "note", message, "A and B")]
        return []


def compare_texts(
    tok: Tokenizer, a: str, b: str, *, add_special_tokens: bool = True, mid_sentence: bool = False
) -> Comparison:
    """`mid_sentence` puts a space before each text, as it would have after another word."""
    options = {"add_special_tokens": add_special_tokens, "mid_sentence": mid_sentence}
    return Comparison(tokenize_side(tok, a, **options), tokenize_side(tok, b, **options))


def tokenize_side(
    tok: Tokenizer, text: str, *, add_special_tokens: bool, mid_sentence: bool
) -> Tokenization:
    check_size(text)
    return tokenize(tok, " " * mid_sentence + text, add_special_tokens=add_special_tokens)


def _word_positions(result: Tokenization) -> Ints:
    """The first token that reaches into each word."""
    return np.searchsorted(np.maximum.accumulate(result.ends), word_starts(result.text), "right")


def _unseen_differences(a: str, b: str) -> Iterator[str]:
    for side, text, other in (("A", a, b), ("B", b, a)):
        extra = Counter(INVISIBLE.findall(text)) - Counter(INVISIBLE.findall(other))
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
