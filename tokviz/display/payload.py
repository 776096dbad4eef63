"""A `Tokenization` as the one `bytes` value that the token view is fed.

It is the length of a JSON header as 4 bytes, the header, and the columns that the header names,
as little-endian integers. Columns paint 250,000 tokens several times sooner than JSON.
"""

import json
import unicodedata
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokviz.core.characters import Ints, code_points, inside_words, runs
from tokviz.core.kinds import KIND_NAMES, Kind
from tokviz.core.tokenization import Tokenization
from tokviz.core.view import HUES, Shading

_SHORTEST_FOLD = 3
_MOST_NAMES = 4_000
_RISING = ("textBounds", "tokenBounds", "lost", "starts", "ends")
"""These are sent as the steps between their values, which are small."""


class Style(NamedTuple):
    """What the sidebar chooses for every view."""

    colour_by: str = "position"
    """One of "position", "id" or "word". A shading takes its place."""
    white_space: bool = False
    raw_pieces: bool = False


class Look(NamedTuple):
    key: str
    style: Style
    height: int
    name: str = "Tokens"
    """What a screen reader calls the view."""
    show_ids: bool = True
    fold: bool = False
    text_to_copy: str | None = None
    reports_selection: bool = False
    cut_at: int | None = None
    """The first token that truncation cuts off. A button leads to it."""
    opens_at: int | None = None
    """The token that is scrolled into sight at first."""
    keeps_shading: bool = False
    """Its own is still to come, so the tokens that were on the screen keep theirs."""


def pack(
    result: Tokenization, look: Look, shading: Shading | None = None, origins: Sequence[object] = ()
) -> bytes:
    """`origins` are a prompt's, as `template_marks.origins` lists them."""
    text, segments = result.text, result.segments
    points = code_points(text)
    utf16 = np.append(0, np.cumsum(1 + (points > 0xFFFF)))  # JavaScript counts in these units
    unique, entries = np.unique(result.id_array, return_inverse=True)
    ids = unique.tolist()
    groups = shading.groups if shading else tones(result, look.style.colour_by)
    columns = {
        "textBounds": utf16[segments.text_bounds],
        "tokenBounds": segments.token_bounds,
        "lost": utf16[:-1][result.lost],
        "entries": entries,
        "starts": result.starts,
        "ends": result.ends,
        "kinds": result.kinds,
        "repeats": _repeats(result, shading) if look.fold else np.ones(len(result), np.int8),
        "groups": groups,
    }
    packed = {name: _narrowed(column, name in _RISING) for name, column in columns.items()}
    named = map(chr, np.unique(points)[:_MOST_NAMES].tolist())
    header = {
        "identity": identity(result),
        "text": text,
        "cuts": [[int(utf16[start]), int(utf16[end])] for start, end in result.cuts],
        "look": look._asdict() | look.style._asdict(),
        "legend": shading.legend if shading else None,
        "shownLegend": shading.shown_legend if shading else [],
        "odds": shading.odds._asdict() if shading and shading.odds else None,
        "origins": origins,
        "kindNames": KIND_NAMES,
        "ids": list(map(str, ids)),  # a pasted ID may be too large for a JavaScript number
        "pieces": list(map(result.tokenizer.piece, ids)),
        "bytes": [data.hex(" ") for data in result.tokenizer.token_bytes(ids)],
        "names": {character: unicodedata.name(character, "") for character in named},
        "columns": {
            name: [len(columns[name]), len(values), values.itemsize, name in _RISING]
            for name, values in packed.items()
        },
    }
    head = json.dumps(header, ensure_ascii=False).encode()
    body = (values.tobytes() for values in packed.values())
    return b"".join([len(head).to_bytes(4, "little"), head, *body])


def _narrowed(column: Any, as_steps: bool) -> NDArray[np.signedinteger]:
    """In the fewest bytes for each value. If all are equal, one stands for them."""
    values = np.diff(column, prepend=0) if as_steps else column
    if len(values) and values.min() == values.max():
        values = values[:1]
    largest = int(np.abs(values).max(initial=0))
    size = next(size for size in (1, 2, 4) if largest < 2 ** (8 * size - 1))
    return np.asarray(values, f"<i{size}")


def identity(result: Tokenization) -> int:
    """A selection holds for as long as this stays the same."""
    return zlib.crc32(result.id_array.tobytes(), zlib.crc32(result.text.encode()))


def _repeats(result: Tokenization, shading: Shading | None) -> Ints:
    """How many tokens each one is drawn for: a run of padding or -100 is folded into its first."""
    ids, pad = result.id_array, result.tokenizer.padding_id
    repeated = (np.diff(ids) == 0) & ((ids == pad) | (result.kinds == Kind.IGNORED))[1:]
    if shading:
        repeated &= np.diff(shading.groups) == 0
    repeats = np.ones(len(ids), np.int64)
    for first, last in runs(repeated):
        if last - first + 1 >= _SHORTEST_FOLD:
            repeats[first : last + 1] = 0
            repeats[first] = last - first + 1
    return repeats


def tones(result: Tokenization, colour_by: str) -> Ints:
    if colour_by == "id":
        return result.id_array % len(HUES)
    segments = result.segments
    begins = np.diff(segments.token_bounds) > 0
    if colour_by == "word":
        begins &= ~inside_words(result.text)[segments.text_bounds[:-1]]
    return (np.cumsum(begins) - 1)[segments.of_each_token()] % len(HUES)
