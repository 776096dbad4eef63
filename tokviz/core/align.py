"""Encode a text, and find the characters that each token stands for."""

from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from tokviz.core.backends.interface import ReadOnlyOffsets
from tokviz.core.characters import Ints, bounds_of, is_space, without_spaces
from tokviz.core.tokenizer import Tokenizer


class Spans(NamedTuple):
    starts: Ints
    ends: Ints


def encode_and_align(
    tokenizer: Tokenizer, text: str, *, split_special: bool | None
) -> tuple[list[int], Spans]:
    backend = tokenizer.backend
    if backend.byte_level:
        (ids,) = backend.encode([text], split_special=split_special)
        if spans := spans_from_bytes(text, tokenizer.token_bytes(ids), backend.missing_bytes):
            return ids, spans
    [(ids, offsets)] = backend.encode_with_offsets([text], split_special=split_special)
    spans = _spans_without_deleted(tokenizer, text, ids, split_special) or _as_spans(offsets)
    return ids, _place_bare_spaces(text, tokenizer.token_bytes(ids), spans)


def spans_from_bytes(text: str, tokens: list[bytes], missing: bytes = b"") -> Spans | None:
    """The exact spans, if the tokens spell the text's bytes (but for the `missing` values)."""
    data = text.encode()
    if b"".join(tokens) != data.translate(None, missing) or not all(tokens):
        return None
    values = np.frombuffer(data, np.uint8)
    character_of_byte = np.cumsum(values & 0xC0 != 0x80) - 1
    if missing:
        character_of_byte = character_of_byte[~np.isin(values, list(missing))]
    bounds = bounds_of(map(len, tokens))
    return Spans(character_of_byte[bounds[:-1]], character_of_byte[bounds[1:] - 1] + 1)


def _as_spans(offsets: ReadOnlyOffsets) -> Spans:
    flat = np.fromiter(chain.from_iterable(offsets), np.int64, 2 * len(offsets))
    return Spans(flat[0::2], flat[1::2])


def _spans_without_deleted(
    tokenizer: Tokenizer, text: str, ids: list[int], split_special: bool | None
) -> Spans | None:
    """Offsets slip after a deleted character: XLM-R gives `ab` in `\\x01ab` the span 0 to 2.

    So take them from the text without what the normalizer deletes or the model skips, if that
    text has the same IDs.
    """
    backend = tokenizer.backend
    deleted = {
        character
        for character in set(compress(text, (tokenizer.drops(text) | is_space(text)).tolist()))
        if backend.normalize(f"a{character}a") == backend.normalize("aa")
        or without_spaces(backend.normalize(character)) == character
    }
    if not deleted:
        return None
    keep = [character not in deleted for character in text]
    rest = "".join(compress(text, keep))
    [(rest_ids, offsets)] = backend.encode_with_offsets([rest], split_special=split_special)
    if rest_ids != ids:
        return None
    starts, ends = _as_spans(offsets)
    places = np.append(np.flatnonzero(keep), len(text))
    return Spans(places[starts], np.where(ends > starts, places[ends - 1] + 1, places[starts]))


def _place_bare_spaces(text: str, tokens: list[bytes], spans: Spans) -> Spans:
    """A bare `▁` claims the character after it. Give it the space before, or no text at all."""
    starts, ends = spans
    is_bare = np.fromiter((token == b" " for token in tokens), bool, len(tokens))
    previous_ends = np.append(0, np.maximum.accumulate(ends))[:-1]
    misplaced = is_bare & (starts == np.append(starts, -1)[1:]) & (previous_ends <= starts)
    follows_space = np.append(False, is_space(text))[starts] & (previous_ends < starts)
    return Spans(starts - (misplaced & follows_space), np.where(misplaced, starts, ends))
