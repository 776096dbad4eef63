"""Spans for a tokenizer that gives no offsets, worked out from its pieces.

Known tokens are found in the text, with unknown ones as wildcards between them. A token that fits
in several places gets all of them, so that it shares a segment and no boundary is invented.
"""

import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby

import numpy as np
import regex

from tokviz.core.backends.offsets import Pairs
from tokviz.core.characters import MARK, SPACE, bounds_of, without_spaces
from tokviz.core.wildcards import embed

Tokens = list[str | None]
"""The text of each token, or None for the unknown token."""


def _decomposed(text: str) -> str:
    return without_spaces(unicodedata.normalize("NFKD", text))


# From the strictest way to compare text and pieces to the loosest.
_FOLDS: tuple[Callable[[str], str], ...] = (
    str,
    without_spaces,
    _decomposed,
    lambda text: _decomposed(text.casefold()),
    lambda text: MARK.sub("", _decomposed(text.casefold())),
)


def piece_spans(text: str, tokens: Tokens, encode: Callable[[str], Tokens]) -> Pairs:
    for fold in _FOLDS:
        if (spans := _fit(text, tokens, cache(fold))) is not None:
            return spans
    # Something does not fit. Narrow it down at a space where the halves give the same tokens.
    middle = len(text) // 2
    for space in filter(
        None,
        (SPACE.search(text, max(middle, 1)), regex.search(r"(?r)\s", text, pos=1, endpos=middle)),
    ):
        cut = space.start()
        left = encode(text[:cut])
        if tokens[: len(left)] == left and tokens[len(left) :] == encode(text[cut:]):
            right = piece_spans(text[cut:], tokens[len(left) :], encode)
            return piece_spans(text[:cut], left, encode) + [(a + cut, b + cut) for a, b in right]
    return [(len(text) - len(text.lstrip()) if text.strip() else 0, len(text))] * len(tokens)


def _fit(text: str, tokens: Tokens, fold: Callable[[str], str]) -> Pairs | None:
    folded = list(map(fold, text))
    runs: list[list[str]] = [[]]
    unknowns = []
    for is_unknown, group in groupby(tokens, lambda token: token is None):
        if is_unknown:
            unknowns.append(len(list(group)))
            runs.append([])
        else:
            runs[-1] = ["".join(map(fold, token or "")) for token in group]
    fits = embed("".join(folded), ["".join(run) for run in runs], unknowns)
    if fits is None:
        return None

    def folded_spans() -> Iterator[tuple[int, int]]:
        for index, (run, (earliest, latest)) in enumerate(zip(runs, fits, strict=True)):
            for token in run:
                yield earliest, latest + len(token)
                earliest, latest = earliest + len(token), latest + len(token)
            if index < len(unknowns):
                count, end = unknowns[index], fits[index + 1][1]
                is_one_each = end - earliest == count
                for at in range(earliest, earliest + count):
                    yield (at, at + 1) if is_one_each else (earliest, end)

    spans = np.array(list(folded_spans()), np.int64).reshape(-1, 2)
    bounds = bounds_of(map(len, folded))
    # A token that folds to nothing, such as a space, stands for what lies between its neighbours.
    first = np.searchsorted(bounds, spans[:, 0], "right") - 1
    last = np.searchsorted(bounds, spans[:, 1], "left")
    return list(
        zip(np.minimum(first, last).tolist(), np.maximum(first, last).tolist(), strict=True)
    )
