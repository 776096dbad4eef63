"""Two texts, token by token."""

from dataclasses import dataclass

import numpy as np

from tokviz.core import rules as text_rules
from tokviz.core.characters import shared_start
from tokviz.core.hunks import Hunk, diff
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Drawable, Picture, View, entries, side_by_side
from tokviz.explore.compare.positions import same_positions
from tokviz.explore.compare.rules import RULES
from tokviz.findings import Finding, run
from tokviz.lazy import cached_property

_ON_EACH_SIDE = (
    text_rules.text_lost,
    text_rules.unknown_id,
    text_rules.engines_disagree,
    text_rules.setting_ignored,
)
_WORDS = {True: "yes", False: "no", None: "does not apply"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Drawable):
    a: Tokenization
    b: Tokenization

    @property
    def same_count(self) -> bool:
        return len(self.a) == len(self.b)

    @cached_property
    def same_positions(self) -> bool | None:
        """Whether both have the same number of words, each starting at the same token.

        None if the verdict does not apply, because spaces do not separate the words.
        """
        return same_positions(self.a, self.b)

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
        findings = run(RULES, self).findings
        for side, tokens in (("A", self.a), ("B", self.b)):
            own = run(_ON_EACH_SIDE, tokens).within(side, side=side).findings
            findings += [finding for finding in own if finding not in findings]
        return findings

    @cached_property
    def pictures(self) -> list[Picture]:
        return side_by_side([self.a, self.b], "AB", self.hunks)

    def view(self) -> View:
        headline = (
            f"{len(self.a):,} and {len(self.b):,} tokens. Same positions: "
            f"{_WORDS[self.same_positions]}. Same IDs: {_WORDS[self.same_ids]}."
        )
        return View(headline, entries(self.findings), self.pictures)


def compare_texts(
    tok: Tokenizer, a: str, b: str, *, add_special_tokens: bool = True, mid_sentence: bool = False
) -> Comparison:
    """`mid_sentence` puts a space before each text, as it would have after another word."""
    if mid_sentence and isinstance(a, str) and isinstance(b, str):  # `tokenize` refuses the rest
        a, b = f" {a}", f" {b}"
    return Comparison(
        *(tokenize(tok, text, add_special_tokens=add_special_tokens) for text in (a, b))
    )
