"""The tensors that a safetensors or a GGUF file lists. No weight is read here.

The safetensors package does not serve: for NumPy it has no bfloat16, and it reads only whole files.
"""

import json
import math
import re
from typing import Any

from tokviz.errors import TokvizError
from tokviz.inputs.text_files import LFS_POINTER_BYTES, is_lfs_pointer
from tokviz.sources.gguf.header import Header, read_tensors
from tokviz.sources.stored import Stored, UnreadError
from tokviz.weights.tensors import PLAIN_BYTES, Tensor

_LONGEST_HEADER = 100_000_000  # the format's own limit
_PLAIN_NAME = re.compile(r"\w[\w.-]{0,200}")
_MOST_SHARDS = 2_000
_WRONG_JSON = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class DamagedError(UnreadError):
    """No program could load the file."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(cause)
        self.file = file


def in_safetensors(file: Stored) -> list[Tensor]:
    first = file.read(0, 8)
    size = int.from_bytes(first, "little")
    if size > _LONGEST_HEADER:
        if is_lfs_pointer(file.read(0, LFS_POINTER_BYTES)):
            raise UnreadError(f"{file.name} is only a Git LFS pointer (run git lfs pull)")
        raise DamagedError(file.name, f"{file.name} is not a safetensors file")
    if 8 + size > file.size:
        cause = f"{file.name} ends inside its header, after {file.size:,} bytes"
        raise DamagedError(file.name, cause)
    try:
        listed = json.loads(file.read(8, size))
        listed.pop("__metadata__", None)
        if not listed:
            raise DamagedError(file.name, f"{file.name} holds no tensor")
        return [_tensor(name, file, 8 + size, entry) for name, entry in listed.items()]
    except _WRONG_JSON as error:
        raise DamagedError(file.name, f"the header of {file.name} is damaged") from error


def _tensor(name: str, file: Stored, first: int, entry: dict[str, Any]) -> Tensor:
    kind, shape, (start, end) = entry["dtype"], tuple(entry["shape"]), entry["data_offsets"]
    are_counts = all(type(number) is int and number >= 0 for number in (*shape, start, end - start))
    if not are_counts or (
        kind in PLAIN_BYTES and end - start != math.prod(shape) * PLAIN_BYTES[kind]
    ):
        raise ValueError(name)
    return Tensor(name, file, str(kind), shape, first + start, end - start)


def in_index(index: Stored) -> dict[str, str]:
    """The shard of each tensor."""
    try:
        shards = dict(json.loads(index.read(0, _LONGEST_HEADER))["weight_map"].items())
        files = set(shards.values())
        if len(files) <= _MOST_SHARDS and all(map(_PLAIN_NAME.fullmatch, files)):
            return shards
    except _WRONG_JSON as error:
        raise DamagedError(index.name, f"{index.name} is damaged") from error
    raise UnreadError(f"{index.name} names shards outside its folder, or too many")


def in_gguf(file: Stored, header: Header) -> list[Tensor]:
    from gguf import GGML_QUANT_SIZES

    damaged = DamagedError(file.name, f"the list of tensors in {file.name} is damaged")
    try:
        listed = read_tensors(file.read, header)
    except TokvizError as error:
        raise damaged from error
    if listed is None:
        raise UnreadError("this GGUF is cut before it lists its tensors")
    types = {kind.value: (kind.name, *sizes) for kind, sizes in GGML_QUANT_SIZES.items()}
    tensors = []
    for name, (shape, code, start) in listed.items():
        kind, numbers, size = types.get(code, (f"type {code}", 1, 0))
        if shape and shape[-1] % numbers:
            raise damaged
        tensors.append(Tensor(name, file, kind, shape, start, math.prod(shape) // numbers * size))
    return tensors
