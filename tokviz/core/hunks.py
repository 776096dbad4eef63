"""Which tokens two rows of IDs have in common, in close to linear time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq

from tokviz.core.characters import Ints, shared_ends

_EXACT_UP_TO = 4096  # the longest common subsequence is quadratic, so longer rows are split first
_ANCHOR = 8


class Hunk(NamedTuple):
    """Tokens of one row that stand where the other has different ones, or none."""

    a: range
    b: range


def diff(a: Ints, b: Ints) -> list[Hunk]:
    hunks = []
    a_end = b_end = 0
    matches = [match for match in _matches(a, b, 0, 0) if match[2]]
    for a_start, b_start, size in [*matches, (len(a), len(b), 0)]:
        if (a_start, b_start) != (a_end, b_end):
            hunks.append(Hunk(range(a_end, a_start), range(b_end, b_start)))
        a_end, b_end = a_start + size, b_start + size
    return hunks


def _matches(a: Ints, b: Ints, a_offset: int, b_offset: int) -> Iterator[tuple[int, int, int]]:
    """Each shared stretch as its start in `a`, its start in `b` and its size."""
    head, tail = shared_ends(a, b)
    yield a_offset, b_offset, head
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    a_offset, b_offset = a_offset + head, b_offset + head
    if len(a) * len(b) <= _EXACT_UP_TO**2:
        for block in LCSseq.editops(a.tolist(), b.tolist()).as_matching_blocks():
            yield a_offset + block.a, b_offset + block.b, block.size
    else:
        i, j = _split(a, b)
        yield from _matches(a[:i], b[:j], a_offset, b_offset)
        yield from _matches(a[i:], b[j:], a_offset + i, b_offset + j)
    yield a_offset + len(a), b_offset + len(b), tail


def _split(a: Ints, b: Ints) -> tuple[int, int]:
    """At a stretch that each row has exactly once, near the middle; else at both middles."""
    (a_keys, a_places), (b_keys, b_places) = _unique_stretches(a), _unique_stretches(b)
    _, in_a, in_b = np.intersect1d(a_keys, b_keys, assume_unique=True, return_indices=True)
    if not len(in_a):
        return len(a) // 2, len(b) // 2
    best = np.abs(a_places[in_a] - len(a) // 2).argmin()
    return int(a_places[in_a[best]]), int(b_places[in_b[best]])


def _unique_stretches(ids: Ints) -> tuple[Ints, Ints]:
    count = max(len(ids) - _ANCHOR + 1, 0)
    hashes = np.zeros(count, np.int64)
    for shift in range(_ANCHOR):
        hashes = hashes * 1_000_003 + ids[shift : shift + count]
    keys, places, counts = np.unique(hashes, return_index=True, return_counts=True)
    return keys[counts == 1], places[counts == 1]
