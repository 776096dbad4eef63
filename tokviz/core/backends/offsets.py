"""Where each token stands in its text."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from tokviz.core.characters import Ints

Pairs = list[tuple[int, int]]


class Offsets(NamedTuple):
    """In characters."""

    starts: Ints
    ends: Ints
    are_exact: bool = False
    """Whether they come from the tokens' own bytes. A library's may slip."""

    @classmethod
    def of(cls, pairs: Sequence[tuple[int, int]]) -> "Offsets":
        flat = np.fromiter(chain.from_iterable(pairs), np.int64, 2 * len(pairs))
        return cls(flat[0::2], flat[1::2])

    def at(self, position: int) -> tuple[int, int]:
        return int(self.starts[position]), int(self.ends[position])

    def overlapping(self, start: int, end: int) -> range:
        """The positions of the tokens that overlap a span of the text."""
        first = int(self.ends.searchsorted(start, "right"))
        return range(first, max(first, int(self.starts.searchsorted(end))))


def offsets_from_bytes(text: str, tokens: list[bytes], missing: bytes = b"") -> Offsets | None:
    """None unless the tokens spell the text's bytes (but for the `missing` values)."""
    data, spelled = text.encode(), b"".join(tokens)
    if not all(tokens) or (spelled != data and spelled != data.translate(None, missing)):
        return None
    bounds = np.fromiter(chain([0], map(len, tokens)), np.int64, len(tokens) + 1).cumsum()
    if len(text) == len(data) == len(spelled):
        return Offsets(bounds[:-1], bounds[1:], True)
    values = np.frombuffer(data, np.uint8)
    character_of_byte = (values & 0xC0 != 0x80).cumsum() - 1
    if spelled != data:
        character_of_byte = character_of_byte[~np.isin(values, list(missing))]
    return Offsets(character_of_byte[bounds[:-1]], character_of_byte[bounds[1:] - 1] + 1, True)
