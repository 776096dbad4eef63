"""A tensor in a file, read in blocks of rows as float32."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tokviz.sources.stored import Stored, UnreadError

Floats = NDArray[np.float32]

READABLE = ("F32", "F16", "BF16", "Q8_0")

# A block that fits the processor's cache is several times quicker to work on.
BLOCK_BYTES = 1_000_000
_REQUEST_BYTES = 16_000_000
PLAIN_BYTES = {"F32": 4, "F16": 2, "BF16": 2}
_SAMPLE = 1_024


class Table(Protocol):
    """Embeddings, with a row for each token."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def blocks(self, runs: Sequence[range]) -> Iterator[Floats]:
        """The rows of these runs, in their order."""


@dataclass(frozen=True)
class Tensor:
    name: str
    file: Stored
    type: str
    shape: tuple[int, ...]
    start: int
    size: int
    """In bytes."""

    @property
    def end(self) -> int:
        return self.start + self.size

    def sample(self) -> Floats | None:
        """Some numbers from its middle. None if its type is not read."""
        if self.type not in PLAIN_BYTES or not self.size:
            return None
        width = PLAIN_BYTES[self.type]
        count = min(self.size // width, _SAMPLE)
        data = self.file.read(self.start + (self.size // width - count) // 2 * width, count * width)
        return _as_floats(data, self.type) if len(data) == count * width else None

    def blocks(self, runs: Sequence[range]) -> Iterator[Floats]:
        row_bytes = self.size // self.shape[0]
        step = max((_REQUEST_BYTES if self.file.is_remote else BLOCK_BYTES) // row_bytes, 1)
        parts = [
            (self.start + first * row_bytes, min(step, run.stop - first) * row_bytes)
            for run in runs
            for first in run[::step]
        ]
        for (_, size), data in zip(parts, self.file.parts(parts), strict=True):
            if len(data) != size:
                raise UnreadError(f"{self.file.name} ends inside its embeddings")
            yield _as_floats(data, self.type).reshape(-1, self.shape[1])


def _as_floats(data: bytes, kind: str) -> Floats:
    if kind == "BF16":  # the upper half of a float32
        widened: NDArray[np.uint32] = np.left_shift(np.frombuffer(data, "<u2"), 16, dtype=np.uint32)
        return widened.view(np.float32)
    if kind == "Q8_0":
        from gguf import quants

        return np.asarray(quants.Q8_0.dequantize(np.frombuffer(data, np.uint8)), np.float32)
    return np.frombuffer(data, "<f4" if kind == "F32" else "<f2").astype(np.float32, copy=False)


def rows_of(table: Table, ids: Sequence[int]) -> Floats:
    """`ids` are in ascending order. Each run of them is read at once."""
    runs = np.split(np.array(ids), np.flatnonzero(np.diff(ids) != 1) + 1)
    return np.concatenate(list(table.blocks([range(run[0], run[-1] + 1) for run in runs])))
