"""Whether IDs are what the tokenizer would give for their own text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tokviz.core.characters import runs
from tokviz.core.hunks import diff
from tokviz.core.kinds import Kind

if TYPE_CHECKING:
    from tokviz.core.tokenization import Tokenization

_HOLES = (Kind.UNKNOWN, Kind.IGNORED, Kind.INVALID)


class Departure(NamedTuple):
    """A stretch of IDs, and the different IDs that its own text gives."""

    start: int
    given: list[int]
    canonical: list[int]

    @property
    def parts(self) -> list[slice]:
        """The positions of the tokens that differ."""
        hunks = diff(np.array(self.given, np.int64), np.array(self.canonical, np.int64))
        return [slice(self.start + hunk.a.start, self.start + hunk.a.stop) for hunk in hunks]


def departures(tokens: "Tokenization", cuts: Sequence[int] = ()) -> Iterator[Departure]:
    """Special and added tokens split a text for the tokenizer, so each stretch stands alone.

    `cuts` are the positions, in order, before which a longer text may have been cut.
    """
    backend = tokens.tokenizer.backend
    holes = np.flatnonzero(np.isin(tokens.kinds, _HOLES)).tolist()
    edges = {*cuts, *holes, *(at + 1 for at in holes)}
    whole = (_whole_words(tokens, edges, *run) for run in _stretches(tokens, cuts))
    stretches = [(start, end) for start, end in whole if start < end]
    rows = [tokens.ids[start:end] for start, end in stretches]
    again = backend.encode([backend.decode(row) for row in rows])
    for (start, end), given, canonical in zip(stretches, rows, again, strict=True):
        if given != canonical and not _fits_its_context(tokens, start, end):
            yield Departure(start, given, canonical)


def _stretches(tokens: "Tokenization", cuts: Sequence[int]) -> Iterator[tuple[int, int]]:
    for start, end in runs(tokens.kinds == Kind.REGULAR):
        yield from pairwise([start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end])


def _whole_words(tokens: "Tokenization", edges: set[int], start: int, end: int) -> tuple[int, int]:
    """A word beside a cut or a hole, such as -100, may be a part, which is encoded differently."""

    def begins_word(index: int) -> bool:
        return tokens.text[tokens.starts[index] : tokens.ends[index]].startswith(" ")

    if start in edges:
        start = next(filter(begins_word, range(start, end)), end)
    if end in edges:
        end = next(filter(begins_word, reversed(range(start, end))), start)
    return start, end


def _fits_its_context(tokens: "Tokenization", start: int, end: int) -> bool:
    """Alone, a stretch may gain or lose the leading space that it had after a special token."""
    follows_a_token = start > 0 and tokens.kinds[start - 1] not in _HOLES
    first = start - 1 if follows_a_token else start
    ids = tokens.ids[first:end]
    text = b"".join(tokens.tokenizer.token_bytes(ids)).decode(errors="replace")
    return ids in tokens.tokenizer.backend.encode([text, text.removeprefix(" ")])
