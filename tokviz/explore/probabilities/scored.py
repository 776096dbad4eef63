"""Tokens with their probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from tokviz.core.characters import Flags
from tokviz.core.pieces import readable
from tokviz.core.view import NEVER, Alternative, Drawable, Odds, Picture, Shading, Tone, View
from tokviz.lazy import cached_property
from tokviz.wording import plural, quote

_SCALE = {  # each step begins at its probability
    0.9: ("90% or more", Tone.CERTAIN),
    0.5: ("50 to 90%", Tone.LIKELY),
    0.1: ("10 to 50%", Tone.POSSIBLE),
    0.01: ("1 to 10%", Tone.UNLIKELY),
    0.0: ("under 1%", Tone.SURPRISING),
}
_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Scored(Drawable):
    text: str
    odds: Odds
    plain: Picture
    """As it is drawn without probabilities."""
    trained: Flags | None = None
    """The loss mask, if there is one."""
    notices: Sequence[str] = ()

    @cached_property
    def tokens(self) -> list[str]:
        """A part of a character is written as its bytes, such as `\\xf0`."""
        tokens = self.plain.tokens
        return list(map(readable, tokens.tokenizer.token_bytes(tokens.ids)))

    @property
    def logprobs(self) -> list[float | None]:
        return self.odds.logprobs

    @property
    def alternatives(self) -> list[list[Alternative]]:
        """For each token, the likeliest candidates. It may be one of them."""
        return self.odds.alternatives

    @property
    def ids(self) -> list[int | None]:
        return self.odds.ids

    @cached_property
    def counted(self) -> dict[int, float]:
        """The log-probabilities by position. With a loss mask, only those that are trained on."""
        return {
            position: logprob
            for position, logprob in enumerate(self.logprobs)
            if logprob is not None and (self.trained is None or self.trained[position])
        }

    @property
    def loss(self) -> float | None:
        known = [logprob for logprob in self.counted.values() if logprob > NEVER]
        return abs(fmean(known)) if known else None

    @property
    def perplexity(self) -> float | None:
        return None if self.loss is None else math.exp(min(self.loss, 700))  # a float ends there

    @property
    def perplexity_text(self) -> str | None:
        value = self.perplexity
        return None if value is None else f"{value:,.2f}" if value < 1e9 else f"{value:.1e}"

    @property
    def least_likely(self) -> list[int]:
        """The positions of `counted`, from the least likely token on."""
        return sorted(self.counted, key=self.counted.__getitem__)

    @property
    def shading(self) -> Shading:
        """A token that is not counted keeps the group that it has in `plain`."""
        unscored = Shading([("no probability", Tone.GREY)], np.zeros(len(self.ids), np.int64))
        legend, groups, *_ = self.plain.shading or unscored
        lead = "" if self.trained is None else "trained on, "
        steps = [(lead + name, tone) for name, tone in _SCALE.values()]
        below = np.exp(list(self.counted.values()))[:, None] < np.array(list(_SCALE))
        groups = groups.copy()
        groups[list(self.counted)] = len(legend) + below.sum(axis=1)
        return Shading([*legend, *steps], groups, odds=self.odds)

    @property
    def picture(self) -> Picture:
        return self.plain._replace(shading=self.shading)

    @property
    def headline(self) -> str:
        size = plural(len(self.ids), "token")
        if self.loss is None:
            return size
        scope = "" if self.trained is None else f" on the {len(self.counted):,} that are trained on"
        return f"{size}, with a perplexity of {self.perplexity_text} (loss {self.loss:.2f}){scope}"

    def view(self) -> View:
        least = [
            f"Position {position}, {quote(self.tokens[position])}: {self.odds.words(position)}"
            for position in self.least_likely[:_NAMED]
        ]
        lines = [*self.notices, *["The least likely:"] * bool(least), *least]
        return View(self.headline, pictures=[self.picture], lines=lines)
