"""Fit known pieces into a text that has unknown stretches between them."""

from itertools import pairwise


def embed(text: str, pieces: list[str]) -> list[tuple[int, int]] | None:
    """The earliest and the latest start of each piece. Where they are equal, it is certain.

    The first piece begins the text, and the last ends it.

    >>> embed("a-b-b-c", ["a", "b", "c"])
    [(0, 0), (2, 4), (6, 6)]
    """
    last = len(text) - len(pieces[-1])
    if not (text.startswith(pieces[0]) and text.endswith(pieces[-1])):
        return None
    if len(pieces) == 1:
        return None if last else [(0, 0)]
    earliest, latest = [0], [last]
    for previous, piece in pairwise(pieces[:-1]):
        earliest.append(text.find(piece, earliest[-1] + len(previous), last))
        if earliest[-1] < 0:
            return None
    if earliest[-1] + len(pieces[-2]) > last:
        return None
    for piece in reversed(pieces[1:-1]):
        latest.append(text.rfind(piece, 0, latest[-1]))
    return list(zip([*earliest, last], [0, *reversed(latest)], strict=True))
