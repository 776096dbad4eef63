"""Fit known pieces into a text that has unknown stretches between them."""


def embed(
    text: str, pieces: list[str], gaps: list[int] | None = None
) -> list[tuple[int, int]] | None:
    """The earliest and the latest start of each piece. Where they are equal, it is certain.

    The first piece begins the text and the last ends it. `gaps` are the least lengths between them.

    >>> embed("a-b-b-c", ["a", "b", "c"])
    [(0, 0), (2, 4), (6, 6)]
    """
    gaps = gaps or [0] * (len(pieces) - 1)
    last = len(text) - len(pieces[-1])
    if not (text.startswith(pieces[0]) and text.endswith(pieces[-1])) or (last and not gaps):
        return None
    earliest, latest = [0], [last]
    for previous, gap, piece in zip(pieces, gaps, pieces[1:], strict=False):
        earliest.append(text.find(piece, earliest[-1] + len(previous) + gap))
        if earliest[-1] < 0:
            return None
    for piece, gap in zip(reversed(pieces[:-1]), reversed(gaps), strict=True):
        latest.append(text.rfind(piece, 0, latest[-1] - gap))
    earliest[-1], latest[-1] = last, 0
    return list(zip(earliest, reversed(latest), strict=True))
