"""Whether IDs are what the tokenizer would give for their own text."""

from typing import NamedTuple

import numpy as np

from tokviz.core.characters import runs
from tokviz.core.kinds import Kind
from tokviz.core.tokenization import Tokenization

_HOLES = (Kind.UNKNOWN, Kind.IGNORED, Kind.INVALID)


class Departure(NamedTuple):
    """A stretch of IDs, and the different IDs that its own text gives."""

    start: int
    given: list[int]
    canonical: list[int]


def first_departure(tokens: Tokenization) -> Departure | None:
    """Special and added tokens split a text for the tokenizer, so each stretch stands alone."""
    backend = tokens.tokenizer.backend
    is_hole = np.pad(np.isin(tokens.kinds, _HOLES), (0, 1)).tolist()  # and so is_hole[-1] is False
    whole = (_whole_words(tokens, is_hole, *run) for run in runs(tokens.kinds == Kind.REGULAR))
    stretches = [(start, end) for start, end in whole if start < end]
    rows = [tokens.ids[start:end] for start, end in stretches]
    again = backend.encode([backend.decode(row) for row in rows])
    for (start, end), given, canonical in zip(stretches, rows, again, strict=True):
        if given != canonical and not _fits_its_context(tokens, start, end):
            return Departure(start, given, canonical)
    return None


def _whole_words(
    tokens: Tokenization, is_hole: list[bool], start: int, end: int
) -> tuple[int, int]:
    """A word beside a hole, such as -100, is only a part, and would be encoded differently."""

    def begins_word(index: int) -> bool:
        return tokens.text[tokens.starts[index] : tokens.ends[index]].startswith(" ")

    if is_hole[start - 1]:
        start = next(filter(begins_word, range(start, end)), end)
    if is_hole[end]:
        end = next(filter(begins_word, reversed(range(start, end))), start)
    return start, end


def _fits_its_context(tokens: Tokenization, start: int, end: int) -> bool:
    """Alone, a stretch may gain or lose the leading space that it had after a special token."""
    follows_a_token = start > 0 and tokens.kinds[start - 1] not in _HOLES
    first = start - 1 if follows_a_token else start
    ids = tokens.ids[first:end]
    text = b"".join(tokens.tokenizer.token_bytes(ids)).decode(errors="replace")
    return ids in tokens.tokenizer.backend.encode([text, text.removeprefix(" ")])
