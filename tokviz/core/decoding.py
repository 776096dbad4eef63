"""From IDs back to text, with every ID kept in sight."""

import operator
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tokviz import settings
from tokviz.core.characters import Ints, bounds_of
from tokviz.core.kinds import IGNORED_ID, Kind, Kinds, kinds_of
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError


class Decoded(NamedTuple):
    text: str
    """What transformers decodes, with a mark in the place of each ID that it would skip."""
    tokens: Tokenization
    """The same for the token view, where the bytes of a broken character are written out."""


def decode(tok: Tokenizer, ids: Iterable[int], *, skip_special_tokens: bool = False) -> Decoded:
    """With no clean-up of spaces. -100 is ignored."""
    id_array = as_id_array(ids)
    kinds = _kinds(tok, id_array)
    is_silent = np.isin(kinds, [Kind.IGNORED, Kind.INVALID])
    if skip_special_tokens:
        is_silent |= np.isin(id_array, list(tok.special_ids))
    spoken = id_array[~is_silent].tolist()
    text = tok.backend.decode(spoken)

    parts = np.full(len(id_array), b"", object)
    parts[~is_silent] = np.array(_as_decoded(tok.token_bytes(spoken), text.encode()), object)
    invalid = np.flatnonzero(kinds == Kind.INVALID)
    for index in invalid:
        parts[index] = f"⟨unknown ID {id_array[index]}⟩".encode()
    data = b"".join(parts)
    bounds = bounds_of(map(len, parts))
    starts, ends = readable_spans(data, bounds[:-1], bounds[1:])
    tokens = Tokenization(tok, readable(data), id_array, starts, ends, kinds, is_encoded=False)
    return Decoded(data.decode(errors="replace") if len(invalid) else text, tokens)


def as_id_array(ids: Iterable[int]) -> Ints:
    try:
        array = np.fromiter(map(operator.index, ids), np.int64)
    except (TypeError, OverflowError) as error:
        raise TokvizError(
            f"The IDs are not one row of whole numbers ({error}). "
            "Pass one row of a batch, or read printed IDs with parse_ids."
        ) from error
    settings.IDS.check(len(array), "The row", "Decode a part of it")
    return array


def _kinds(tokenizer: Tokenizer, ids: Ints) -> Kinds:
    kinds = kinds_of(tokenizer, ids)
    kinds[ids == tokenizer.backend.unknown_id] = Kind.UNKNOWN
    lacking = [token for token in np.unique(ids).tolist() if tokenizer.backend.piece(token) is None]
    kinds[np.isin(ids, lacking)] = Kind.INVALID
    kinds[ids == IGNORED_ID] = Kind.IGNORED
    return kinds


def _as_decoded(tokens: list[bytes], decoded: bytes) -> list[bytes]:
    """Each token's share of the decoded text, in which the decoder has moved white space.

    If it did more than that, as with a broken character, the tokens' own bytes are the truth.
    """
    if b"".join(tokens) == decoded:
        return tokens
    parts: list[bytes] = []
    start = 0
    for token in tokens:
        end = start + len(token)
        if not decoded.startswith(token, start):
            ink = token.strip()
            found = decoded.find(ink, start)
            if found < 0 or (parts and decoded[start:found].strip()):  # a first `##` is kept
                return tokens
            end = found + len(ink)
        parts.append(decoded[start:end])
        start = end
    return parts if start == len(decoded) else tokens


def readable_spans(data: bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Where stretches of bytes lie in `readable(data)`."""
    escaped = data.decode(errors="surrogateescape").encode("utf-32-le", "surrogatepass")
    points = np.frombuffer(escaped, np.uint32)
    is_loose = (points >= 0xDC80) & (points <= 0xDCFF)
    sizes = np.where(is_loose, 1, 1 + np.searchsorted([0x80, 0x800, 0x10000], points, "right"))
    in_bytes = np.append(0, np.cumsum(sizes))
    in_text = np.append(0, np.cumsum(np.where(is_loose, len(r"\xff"), 1)))
    return (
        in_text[np.searchsorted(in_bytes, starts, "right") - 1],
        in_text[np.searchsorted(in_bytes, ends, "left")],
    )
