"""How many rows a model's embeddings have, read from its safetensors headers. No weight is read."""

import json
import re
from contextlib import suppress

from tokviz.sources.source import SavedSource

_EMBEDDINGS = re.compile(
    r"(^|\.)(embed_tokens|wte|word_embeddings|shared|tok_embeddings|embed_in|token_embedding)"
    r"(\.base_layer|\.modules_to_save(\.default)?)?\.weight$"
)
_PLAIN_NAME = re.compile(r"\w[\w.-]*")
_LONGEST_HEADER = 20_000_000


def embedding_rows(source: SavedSource, *, is_adapter: bool = False) -> tuple[int, str] | None:
    """The rows, and the file that has them."""
    file = "adapter_model.safetensors" if is_adapter else "model.safetensors"
    with suppress(ValueError, KeyError, TypeError, IndexError, AttributeError, RecursionError):
        if rows := _rows_in(source, file):
            return rows, file
        index = json.loads(source.read_part(f"{file}.index.json", 0, _LONGEST_HEADER))
        for tensor, shard in index["weight_map"].items():
            if _EMBEDDINGS.search(tensor) and _PLAIN_NAME.fullmatch(shard):
                return (rows, shard) if (rows := _rows_in(source, shard)) else None
    return None


def _rows_in(source: SavedSource, file: str) -> int | None:
    size = int.from_bytes(source.read_part(file, 0, 8), "little")
    if not 0 < size <= _LONGEST_HEADER:
        return None
    tensors = json.loads(source.read_part(file, 8, size))
    return max(
        (int(tensors[name]["shape"][0]) for name in tensors if _EMBEDDINGS.search(name)),
        default=None,
    )
