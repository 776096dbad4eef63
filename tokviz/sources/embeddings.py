"""How many rows a model's embeddings have, read from its safetensors headers. No weight is read."""

import json
import re
from typing import NamedTuple

from tokviz.inputs.text_files import LFS_POINTER_BYTES, is_lfs_pointer
from tokviz.sources.source import Source

NO_HEADER = "no safetensors header has it"

_EMBEDDINGS = re.compile(
    r"(^|\.)(embed_tokens|wte|word_embeddings|shared|tok_embeddings|embed_in|token_embedding)"
    r"(\.base_layer|\.modules_to_save(\.default)?)?\.weight$"
)
_PLAIN_NAME = re.compile(r"\w[\w.-]*")
_LONGEST_HEADER = 20_000_000


class Rows(NamedTuple):
    size: int
    file: str


class _UnreadError(Exception):
    pass


def embedding_rows(source: Source, *, is_adapter: bool = False) -> Rows | str:
    """The rows and the file that has them, or else the reason why they are not known."""
    file = "adapter_model.safetensors" if is_adapter else "model.safetensors"
    try:
        if rows := _rows_in(source, file):
            return Rows(rows, file)
        index = json.loads(source.read_part(f"{file}.index.json", 0, _LONGEST_HEADER))
        for tensor, shard in index["weight_map"].items():
            is_wanted = _EMBEDDINGS.search(tensor) and _PLAIN_NAME.fullmatch(shard)
            if is_wanted and (rows := _rows_in(source, shard)):
                return Rows(rows, shard)
    except _UnreadError as reason:
        return str(reason)
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, RecursionError):
        pass
    return NO_HEADER


def _rows_in(source: Source, file: str) -> int | None:
    size = int.from_bytes(source.read_part(file, 0, 8), "little")
    if size > _LONGEST_HEADER and is_lfs_pointer(source.read_part(file, 0, LFS_POINTER_BYTES)):
        raise _UnreadError(f"{file} is only a Git LFS pointer (run git lfs pull)")
    if not 0 < size <= _LONGEST_HEADER:
        return None
    tensors = json.loads(source.read_part(file, 8, size))
    return max(
        (int(tensors[name]["shape"][0]) for name in tensors if _EMBEDDINGS.search(name)),
        default=None,
    )
