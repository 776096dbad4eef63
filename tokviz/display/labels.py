"""Text that has to fit a cell or an axis. What is cut always gets a sign."""

import os
import unicodedata
from collections.abc import Sequence

_LONGEST_NAME = 34


def short_names(names: Sequence[str]) -> list[str]:
    """Without their folder or owner, and shortened in the middle, as long as they stay distinct."""
    depths = range(1, max((len(_parts(name)) for name in names), default=0) + 1)
    tails = (["/".join(_parts(name)[-depth:]) for name in names] for depth in depths)
    whole = next((shown for shown in tails if len(set(shown)) == len(names)), list(names))
    short = [_elided(name) for name in whole]
    return [
        brief if short.count(brief) == 1 else name for brief, name in zip(short, whole, strict=True)
    ]


def _parts(name: str) -> list[str]:
    return name.replace(os.sep, "/").split("/")


def _elided(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def pixels(text: str) -> int:
    """A little more than the width that a table needs for it."""
    return sum(map(_character_pixels, text))


def _character_pixels(character: str) -> int:
    if character in " .,:;'|!()[]ijlftr“”":
        return 5
    if character.isascii():
        return 13 if character in "mwMW@%" else 10 if character.isupper() else 8
    return 16 if unicodedata.east_asian_width(character) in "WF" else 12
