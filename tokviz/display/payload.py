"""A `Tokenization` as the one `bytes` value that the token view is fed.

It is the length of a JSON header as 4 bytes, the header, and the columns that the header names,
as little-endian 32-bit integers. Columns paint 250,000 tokens several times sooner than JSON.
"""

import json
import unicodedata
import zlib
from typing import NamedTuple

import numpy as np

from tokviz.core.characters import Ints, code_points, inside_words, runs
from tokviz.core.kinds import KIND_NAMES, Kind
from tokviz.core.tokenization import Tokenization
from tokviz.display.shading import Shading, Tone

_TONES = max(Tone) + 1
_SHORTEST_FOLD = 3
_MOST_NAMES = 4_000


class Look(NamedTuple):
    name: str
    """What a screen reader calls the view."""
    colour_by: str | None
    """One of "position", "id" or "word". None where a shading gives the colours."""
    white_space: bool
    raw_pieces: bool
    height: int
    show_ids: bool
    fold: bool
    text_to_copy: str | None
    reports_selection: bool


def pack(result: Tokenization, look: Look, shading: Shading | None = None) -> bytes:
    text, segments = result.text, result.segments
    points = code_points(text)
    utf16 = np.append(0, np.cumsum(1 + (points > 0xFFFF)))  # JavaScript counts in these units
    unique, entries = np.unique(result.id_array, return_inverse=True)
    ids = unique.tolist()
    groups = shading.groups if shading else _tones(result, look.colour_by)
    columns = {
        "textBounds": utf16[segments.text_bounds],
        "tokenBounds": segments.token_bounds,
        "lost": utf16[:-1][result.lost],
        "entries": entries,
        "starts": result.starts,
        "ends": result.ends,
        "kinds": result.kinds,
        "repeats": _repeats(result, shading) if look.fold else np.ones(len(result)),
        "groups": groups,
    }
    named = map(chr, np.unique(points)[:_MOST_NAMES].tolist())
    header = {
        "identity": identity(result),
        "text": text,
        "look": look._asdict(),
        "legend": shading.legend if shading else None,
        "kindNames": KIND_NAMES,
        "ids": list(map(str, ids)),  # a pasted ID may be too large for a JavaScript number
        "pieces": list(map(result.tokenizer.piece, ids)),
        "bytes": [each.hex(" ") for each in result.tokenizer.token_bytes(ids)],
        "names": {character: unicodedata.name(character, "") for character in named},
        "columns": {name: len(column) for name, column in columns.items()},
    }
    head = json.dumps(header, ensure_ascii=False).encode()
    body = (np.asarray(column, "<i4").tobytes() for column in columns.values())
    return b"".join([len(head).to_bytes(4, "little"), head, *body])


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


def _tones(result: Tokenization, colour_by: str | None) -> Ints:
    if colour_by == "id":
        return result.id_array % _TONES
    segments = result.segments
    begins = np.diff(segments.token_bounds) > 0
    if colour_by == "word":
        begins &= ~inside_words(result.text)[segments.text_bounds[:-1]]
    return (np.cumsum(begins) - 1)[segments.of_each_token()] % _TONES
