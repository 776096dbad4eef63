"""Stretches of the text, each with the tokens that spell it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from tokviz.core.characters import Ints, cluster_bounds


@dataclass(frozen=True)
class Segment:
    text: str
    tokens: range
    start: int
    """The index in the whole text at which `text` begins."""


class Segments(Sequence[Segment]):
    """They cover the text and the tokens once each, in order, and never cut a grapheme cluster.

    `🦀` on GPT-2 is one segment of three tokens, a BOS has empty text, and text that no token
    covers has no tokens.
    """

    def __init__(self, text: str, starts: Ints, ends: Ints) -> None:
        clusters = cluster_bounds(text)
        starts = clusters[np.searchsorted(clusters, starts, side="right") - 1]
        ends = clusters[np.searchsorted(clusters, ends, side="left")]

        # A cut may fall before a token if no earlier token reaches past any later one's start.
        reached = np.append(0, np.maximum.accumulate(ends))
        upcoming = np.append(np.minimum.accumulate(starts[::-1])[::-1], len(text))
        cuts = np.flatnonzero(reached <= upcoming)

        # Each cut has two edges, with the text that no token covers between them.
        text_bounds = np.column_stack([reached[cuts], upcoming[cuts]]).ravel()
        token_bounds = np.repeat(cuts, 2)
        distinct = np.append(True, np.diff(text_bounds) + np.diff(token_bounds) > 0)

        self._text = text
        self.text_bounds: Ints = text_bounds[distinct]
        self.token_bounds: Ints = token_bounds[distinct]

    def of_each_token(self) -> Ints:
        """The index of the segment that each token is in."""
        return np.repeat(np.arange(len(self)), np.diff(self.token_bounds))

    def __len__(self) -> int:
        return len(self.text_bounds) - 1

    @overload
    def __getitem__(self, index: int) -> Segment: ...
    @overload
    def __getitem__(self, index: slice) -> list[Segment]: ...
    def __getitem__(self, index: int | slice) -> Segment | list[Segment]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[position] for position in chosen]
        start, end = self.text_bounds[chosen : chosen + 2].tolist()
        tokens = range(*self.token_bounds[chosen : chosen + 2].tolist())
        return Segment(self._text[start:end], tokens, start)

    def __iter__(self) -> Iterator[Segment]:
        text, tokens = self.text_bounds.tolist(), self.token_bounds.tolist()
        for start, end, first, last in zip(text, text[1:], tokens, tokens[1:], strict=False):
            yield Segment(self._text[start:end], range(first, last), start)
