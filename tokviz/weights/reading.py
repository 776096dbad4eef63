"""Read a model's embeddings once, and keep what was learnt."""

import hashlib
import io
import threading
from collections import OrderedDict
from typing import Any

import numpy as np

from tokviz.core.tokenizer import Tokenizer
from tokviz.sources import disk_cache
from tokviz.weights.embeddings import Embeddings, scanned
from tokviz.weights.files import Weights
from tokviz.weights.reference import token_count

_METHOD = 1
"""Raise it when the signs are worked out in another way, so that no old ones are used."""
_MOST_IN_MEMORY = 8

_kept: OrderedDict[str, Embeddings] = OrderedDict()
_lock = threading.Lock()


def read_embeddings(weights: Weights, tokenizer: Tokenizer) -> Embeddings:
    """Those of a public model on the Hub are kept on disk too, as they take long to fetch."""
    weights.check_readable()
    key = _key(weights, tokenizer)
    with _lock:
        found = _kept.get(key)
    is_public = all(table.file.is_public for table in weights.tables)
    if found is None and is_public:
        found = _from_disk(key)
    if found is None:
        found = scanned(tokenizer, weights.tables[0], weights.output)
        if is_public:
            _save(key, found)
    with _lock:
        _kept[key] = found
        _kept.move_to_end(key)
        if len(_kept) > _MOST_IN_MEMORY:
            _kept.popitem(last=False)
    return found


def _key(weights: Weights, tokenizer: Tokenizer) -> str:
    """The tokenizer decides which rows are the reference, and which may be twins."""
    size = token_count(tokenizer)
    added = sorted((at, token.content) for at, token in tokenizer.backend.added.items())
    some_pieces = list(map(tokenizer.piece, range(0, size, size // 500 + 1)))
    tables = [(table.file.identity, table.name) for table in weights.tables]
    facts = _METHOD, tables, size, added, sorted(tokenizer.special_ids), some_pieces
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _from_disk(key: str) -> Embeddings | None:
    if not (data := disk_cache.read("embeddings", f"{key}.npz")):
        return None
    with np.load(io.BytesIO(data), allow_pickle=False) as saved:
        return Embeddings(saved["input"], saved.get("output"), str(saved["reference"]))


def _save(key: str, embeddings: Embeddings) -> None:
    arrays: dict[str, Any] = {"input": embeddings.input, "reference": embeddings.reference}
    if embeddings.output is not None:
        arrays["output"] = embeddings.output
    np.savez(file := io.BytesIO(), **arrays)
    disk_cache.write("embeddings", f"{key}.npz", file.getvalue())
