"""The rows that training cannot have touched, against which all others are scored.

The method is that of Land and Bartolo, "Fishing for Magikarp" (2024, arXiv:2405.05417).
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokviz.core.pieces import BYTE_OF_LETTER
from tokviz.core.tokenizer import Tokenizer
from tokviz.weights.scan import TWIN_DISTANCE, unit
from tokviz.weights.tensors import Floats, Table, rows_of
from tokviz.wording import listing, plural, quote

_NEVER_IN_UTF8 = (0xC0, 0xC1, *range(0xF5, 0x100))
_RESERVED = re.compile(
    r"[<\[]\|?(unused|reserved|PAD|SPECIAL|control|placeholder|dummy)[a-z_]*\d+\|?[>\]]"
)
_GAPS_TRIED = 64  # listing a whole vocabulary takes long
_MOST_ROWS, _MOST_RUNS, _LEAST_TWINS = 1_024, 16, 3


class Reference(NamedTuple):
    ids: list[int]
    description: str
    mean: Floats


def is_reserved(piece: str) -> bool:
    return _RESERVED.fullmatch(piece) is not None


def token_count(tokenizer: Tokenizer) -> int:
    """One more than the highest ID."""
    backend = tokenizer.backend
    count = max([backend.base_size, *(token + 1 for token in backend.added)])
    has_gaps = any(backend.piece(token) is not None for token in range(count, count + _GAPS_TRIED))
    return max(backend.vocabulary()) + 1 if has_gaps else count


def find_reference(table: Table, tokenizer: Tokenizer) -> Reference | None:
    for listed, what in _never_used(tokenizer, table.shape[0]):
        if ids := _affordable(listed, table):
            rows = rows_of(table, ids)
            # Spare rows may have been filled with zeros after training.
            if rows.any():
                return Reference(ids, f"{plural(len(ids), 'row')} {what}", rows.mean(axis=0))
    return _twins_among_added(table, tokenizer)


def _never_used(tokenizer: Tokenizer, rows: int) -> Iterator[tuple[list[int], str]]:
    spellings = {f"<0x{byte:02X}>" for byte in _NEVER_IN_UTF8}
    if tokenizer.backend.byte_level:
        spellings |= {letter for letter, byte in BYTE_OF_LETTER.items() if byte in _NEVER_IN_UTF8}
    size = token_count(tokenizer)
    pieces = list(map(tokenizer.piece, range(min(size, rows))))
    in_bytes = [at for at, piece in enumerate(pieces) if piece in spellings]
    yield in_bytes, "of bytes that UTF-8 never uses"
    yield list(range(size, rows)), "past the last token"
    reserved = [at for at, piece in enumerate(pieces) if is_reserved(piece)]
    yield reserved, f"of reserved tokens, from {quote(pieces[reserved[0]] if reserved else '')} on"


def _affordable(ids: list[int], table: Table) -> list[int]:
    """On the Hub, each run of IDs takes a request."""
    ids = [token for token in ids if token < table.shape[0]][:_MOST_ROWS]
    run_starts = np.flatnonzero(np.diff(ids) != 1) + 1
    return ids[: run_starts[_MOST_RUNS]] if len(run_starts) > _MOST_RUNS else ids


def _twins_among_added(table: Table, tokenizer: Tokenizer) -> Reference | None:
    """Tokens that never came up were all pushed the same way, and so they ended up together."""
    if not (added := _affordable(sorted(tokenizer.backend.added), table)):
        return None
    rows = rows_of(table, added)
    are_twins = unit(rows) @ unit(rows).T > 1 - TWIN_DISTANCE
    largest = are_twins[are_twins.sum(axis=1).argmax()]
    ids = np.array(added)[largest].tolist()
    if len(ids) < _LEAST_TWINS:
        return None
    names = listing((quote(tokenizer.piece(token)) for token in ids), 2)
    description = f"{plural(len(ids), 'row')} of added tokens that are nearly the same ({names})"
    return Reference(ids, description, rows[largest].mean(axis=0))
