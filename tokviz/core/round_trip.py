"""Where decoding does not give the text back, and why."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import regex

from tokviz.core.characters import (
    MARK,
    SPACE,
    bounds_of,
    code_points,
    is_space,
    shared_ends,
    without_spaces,
)
from tokviz.core.kinds import Kind

if TYPE_CHECKING:
    from tokviz.core.tokenization import Tokenization

LOSS, CASE, ACCENTS, WHITE_SPACE, NORMALIZATION = REASONS = (
    "loss",
    "case",
    "accents",
    "white space",
    "normalization",
)

_INK = regex.compile(r"\P{White_Space}(?:.*\P{White_Space})?", regex.DOTALL)


class Change(NamedTuple):
    start: int
    end: int
    before: str
    after: str
    reasons: tuple[str, ...]


def find_changes(result: "Tokenization") -> list[Change]:
    text, decoded = result.text, result.decoded
    if text == decoded:
        return []
    lost_before = np.append(0, np.cumsum(result.lost)).tolist()
    reasons = lru_cache(maxsize=None)(reasons_for)
    changes = []
    start = decoded_start = 0
    for end, decoded_end in [*_matching_places(result), (len(text), len(decoded))]:
        before, after = text[start:end], decoded[decoded_start:decoded_end]
        if before != after:
            why = (LOSS,) if lost_before[end] > lost_before[start] else reasons(before, after)
            changes.append(Change(start, end, before, after, why))
        start, decoded_start = end, decoded_end
    return changes


def _matching_places(result: "Tokenization") -> Iterator[tuple[int, int]]:
    """Pairs of indexes, in the text and in the decoded text, that are the same place.

    Decoders add and remove white space but keep the rest of each token, its ink. So counting
    ink finds each segment in the decoded text, with no search that could go astray.
    """
    text, decoded = result.text, result.decoded
    tokens = result.tokenizer.token_bytes(result.ids)
    for index in np.flatnonzero(result.kinds == Kind.INSERTED):
        tokens[index] = b""
    segments = list(result.segments)
    inks = [
        without_spaces(
            b"".join(tokens[segment.tokens.start : segment.tokens.stop]).decode(errors="replace")
        )
        for segment in segments
    ]
    if "".join(inks) != without_spaces(decoded):
        yield from _common_ends(text, decoded)
        return
    places = np.flatnonzero(~is_space(decoded)).tolist()
    bounds = bounds_of(map(len, inks)).tolist()
    for segment, first, last in zip(segments, bounds, bounds[1:], strict=False):
        if first < last:
            own = _INK.search(segment.text)
            start, end = own.span() if own else (0, len(segment.text))
            yield segment.start + start, places[first]
            yield segment.start + end, places[last - 1] + 1


def _common_ends(text: str, decoded: str) -> list[tuple[int, int]]:
    head, tail = shared_ends(code_points(text), code_points(decoded))
    return [(head, head), (len(text) - tail, len(decoded) - tail)]


def reasons_for(before: str, after: str) -> tuple[str, ...]:
    old, new = without_spaces(before), without_spaces(after)
    old_parts, new_parts = (without_spaces(unicodedata.normalize("NFKD", s)) for s in (old, new))
    old_letters, new_letters = MARK.sub("", old_parts), MARK.sub("", new_parts)
    same_letters = old_letters.casefold() == new_letters.casefold()
    found = {
        CASE: same_letters and old_letters != new_letters,
        ACCENTS: MARK.findall(old_parts) != MARK.findall(new_parts),
        WHITE_SPACE: old == new or SPACE.findall(before) != SPACE.findall(after),
        NORMALIZATION: not same_letters
        or (old != new and old_parts == new_parts)
        or _has_variant_forms(old) != _has_variant_forms(new),
    }
    return tuple(reason for reason, holds in found.items() if holds) or (NORMALIZATION,)


def _has_variant_forms(text: str) -> bool:
    """Whether it holds ligatures, full-width letters and the like."""
    return unicodedata.normalize("NFKD", text) != unicodedata.normalize("NFD", text)
