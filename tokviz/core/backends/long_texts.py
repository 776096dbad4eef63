"""Encode a long text in parts, because the library takes up to 570 bytes of memory for each byte.

Each part begins at a token of the one before, well short of its end. The two are joined only
inside a long run of tokens on which both agree, where neither can feel its own edge.
"""

from collections.abc import Callable

import numpy as np

from tokviz.core.backends.offsets import Offsets
from tokviz.core.characters import Ints, utf8
from tokviz.errors import TokvizError

LONG = 500_000
"""In characters. A text that is no longer is encoded whole."""

_OVERLAP, _AGREEING = 4_000, 64
_LONGEST_PART = 2_000_000
_LARGEST_WHOLE = 3_000_000


def check_fits_whole(text: str) -> None:
    if len(text) > LONG and len(utf8(text)) > _LARGEST_WHOLE:
        raise TokvizError(
            "A pair, a list of words or a text to truncate is encoded whole, and this one is over "
            f"the limit of {_LARGEST_WHOLE:,} bytes for that. Use a part of it."
        )


def in_parts(
    text: str, encode: Callable[[str], tuple[list[int], Offsets]]
) -> tuple[list[int], Offsets]:
    are_exact = True

    def tokens(start: int, end: int) -> Ints:
        """A row for each: its start, its end and its ID."""
        nonlocal are_exact
        ids, offsets = encode(text[start:end])
        are_exact &= offsets.are_exact
        columns = offsets.starts + start, offsets.ends + start, np.array(ids, np.int64)
        return np.column_stack(columns).astype(np.int32)

    done, start, end, used = [], 0, LONG, 0
    current = tokens(start, end)
    while end < len(text):
        near_the_end = max(
            int(np.searchsorted(current[:, 0], end - _OVERLAP)) - 2 * _AGREEING, used
        )
        restart = int(current[near_the_end, 0]) if near_the_end < len(current) else end
        following = tokens(restart, end + LONG) if restart > start else current[:0]
        if joint := _joint(current[near_the_end:], following):
            done.append(current[used : near_the_end + joint[0]])
            current, start, used = following, restart, joint[1]
        elif end + LONG - start > _LONGEST_PART:
            raise TokvizError(
                f"From character {start:,} on, the text has no place at which it could be encoded "
                "in parts, and whole it would take too much memory. Split it."
            )
        else:
            current = tokens(start, end + LONG)
        end += LONG
    found = np.concatenate([*done, current[used:]])
    starts, ends, ids = found.T.astype(np.int64, order="C")
    # Each distinct ID is one object, where tolist would make one for each token.
    objects = np.arange(ids.max(initial=0) + 1).astype(object)
    return objects[ids].tolist(), Offsets(starts, ends, are_exact)


def _joint(old: Ints, new: Ints) -> tuple[int, int] | None:
    """Where to leave `old` and to go on in `new`."""
    places = {tuple(row): at for at, row in enumerate(new[: len(old)].tolist())}
    for at in range(_AGREEING, len(old) - 2 * _AGREEING, _AGREEING):
        other = places.get(tuple(old[at].tolist()))
        if other is not None and np.array_equal(
            old[at : at + _AGREEING], new[other : other + _AGREEING]
        ):
            return at + _AGREEING // 2, other + _AGREEING // 2
    return None
