"""The header of a GGUF file: its metadata, and the shapes of its tensors.

The reader is our own, because the gguf package takes 40 times as long, and refuses a header that
comes without its tensors.
"""

import re
import struct
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs.text_files import LFS_POINTER_BYTES, refuse_lfs_pointer
from tokviz.wording import quote

MAGIC = b"GGUF"
ReadPart = Callable[[int, int], bytes]
"""Given a start and a size, that part of a file, or as much as it has."""

_NUMBERS = {
    0: "B",
    1: "b",
    2: "H",
    3: "h",
    4: "I",
    5: "i",
    6: "f",
    7: "?",
    10: "Q",
    11: "q",
    12: "d",
}
_STRING, _ARRAY = 8, 9
_LENGTH = struct.Struct("<Q")
_LEAST_ENTRY, _LEAST_TENSOR = 13, 32  # bytes
_ALIGNMENT = 32  # bytes
_MOST_ENTRIES, _MOST_ITEMS = 100_000, 2_000_000
_COMPANION = re.compile(r"mmproj|imatrix|lora|mtp|draft", re.IGNORECASE)
_PART = re.compile(r"-\d{5}(-of-\d{5}\.gguf)$")


class Header(NamedTuple):
    name: str
    metadata: dict[str, Any]
    size: int
    """In bytes, up to the list of tensors."""
    tensor_count: int


class Listed(NamedTuple):
    """A tensor, as the header lists it."""

    shape: tuple[int, ...]
    """In NumPy's order."""
    type: int
    start: int
    """In the file."""


class _CutShortError(TokvizError):
    pass


class _Reader:
    """It reads ahead only as far as the header is sure to go, so no tensor is ever fetched."""

    def __init__(self, read: ReadPart, name: str) -> None:
        self._read, self.name = read, name
        self._data, self.at = bytearray(), 0
        self.sure_to_follow = 0

    def damaged(self, fault: str) -> TokvizError:
        return TokvizError(
            f"{self.name} is a damaged GGUF file: {fault}. Download or convert it again."
        )

    def _need(self, size: int, ahead: int = 0) -> None:
        end = self.at + size
        if end <= len(self._data):
            return
        most = settings.TOKENIZER_BYTES
        if end > most.value:
            raise self.damaged(f"a length in it leads past the limit of {most}, {most.variable}")
        wanted = min(end + ahead + self.sure_to_follow, most.value)
        self._data += self._read(len(self._data), wanted - len(self._data))
        if end > len(self._data):
            raise _CutShortError(
                f"{self.name} is cut short inside its metadata, after {len(self._data):,} bytes. "
                "Give at least its first 32 MB."
            )

    def take(self, size: int) -> bytearray:
        self._need(size)
        self.at += size
        return self._data[self.at - size : self.at]

    def number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self.take(struct.calcsize(f"<{code}")))[0]

    def count(self, most: int) -> int:
        if (count := self.number("Q")) > most:
            raise self.damaged(f"it claims a list of {count:,} items")
        return int(count)

    def strings(self, count: int) -> list[str]:
        found, data = [], self._data
        for left in reversed(range(count)):
            if self.at + 8 > len(data):
                self._need(8, 8 * left)
            start = self.at + 8
            end = start + _LENGTH.unpack_from(data, self.at)[0]
            if end > len(data):
                self._need(end - self.at, 8 * left)
            try:
                found.append(data[start:end].decode())
            except UnicodeDecodeError:
                raise self.damaged(f"the text at byte {start:,} is not valid UTF-8") from None
            self.at = end
        return found

    def value(self) -> Any:
        kind, count = self.number("I"), None
        if kind == _ARRAY:
            kind, count = self.number("I"), self.count(_MOST_ITEMS)
        if kind == _STRING:
            return self.strings(1)[0] if count is None else self.strings(count)
        if kind not in _NUMBERS:
            raise self.damaged("it has nested arrays" if kind == _ARRAY else f"{kind} is no type")
        if count is None:
            return self.number(_NUMBERS[kind])
        item = np.dtype(f"<{_NUMBERS[kind]}")
        return np.frombuffer(self.take(count * item.itemsize), item)


def read_header(read: ReadPart, name: str) -> Header:
    reader = _Reader(read, name)
    reader.sure_to_follow = 20
    if (magic := reader.take(4)) != MAGIC:
        refuse_lfs_pointer(read(0, LFS_POINTER_BYTES), name)
        raise TokvizError(
            f"{name} is not a GGUF file: it starts with {quote(magic.decode('latin-1'))}. Download "
            "or convert it again."
        )
    if (version := reader.number("I")) not in (2, 3):
        raise TokvizError(
            f"{name} is of GGUF version {version}, and only the little-endian versions 2 and 3 "
            "can be read. Convert it again."
        )
    reader.sure_to_follow = 0
    tensors, entries = reader.count(_MOST_ENTRIES), reader.count(_MOST_ENTRIES)
    metadata = {}
    for left in reversed(range(entries)):
        reader.sure_to_follow = left * _LEAST_ENTRY + tensors * _LEAST_TENSOR
        (key,) = reader.strings(1)
        metadata[key] = reader.value()
    return Header(name, metadata, reader.at, tensors)


def read_tensors(read: ReadPart, header: Header) -> dict[str, Listed] | None:
    """None if the file ends before the list does. An upload may be only the start of a file."""
    reader = _Reader(lambda start, size: read(header.size + start, size), header.name)
    tensors = {}
    try:
        for left in reversed(range(header.tensor_count)):
            reader.sure_to_follow = left * _LEAST_TENSOR
            (name,), dimensions = reader.strings(1), reader.number("I")
            if dimensions > 4:
                raise reader.damaged(f"the tensor {quote(name)} has {dimensions:,} dimensions")
            shape = [reader.number("Q") for _ in range(dimensions)]
            tensors[name] = Listed(tuple(reversed(shape)), reader.number("I"), reader.number("Q"))
    except _CutShortError:
        return None
    alignment = header.metadata.get("general.alignment", _ALIGNMENT)
    if not isinstance(alignment, int) or alignment < 1:
        raise reader.damaged("general.alignment is not a number above 0")
    end = header.size + reader.at
    first = end + -end % alignment
    return {name: tensor._replace(start=first + tensor.start) for name, tensor in tensors.items()}


def first_part(name: str) -> str:
    """Only the first part of a split model has the metadata."""
    return _PART.sub(r"-00001\1", name)


def model_files(names: Iterable[str]) -> list[str]:
    """The GGUF files among `names`. Those that are named like a model's companions come last."""
    firsts = {first_part(name) for name in names if name.endswith(".gguf")}
    return sorted(firsts, key=lambda name: (bool(_COMPANION.search(name)), name))
