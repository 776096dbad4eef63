"""What tokviz needs from a tokenizer library."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from tokenizers import AddedToken

Offsets = list[tuple[int, int]]
"""The start and the end of each token in its text, in characters."""


class ReadOnlyOffsets(Protocol):
    """`Offsets`, or something that looks each one up when it is asked."""

    def __len__(self) -> int: ...

    def __getitem__(self, position: int, /) -> tuple[int, int]: ...

    def __iter__(self) -> Iterator[tuple[int, int]]: ...


class Backend(Protocol):
    """Read-only and safe to share between threads. It never inserts, truncates or pads."""

    algorithm: str
    base_size: int
    """The number of tokens without the added ones."""
    added: dict[int, AddedToken]
    unknown_id: int | None
    byte_level: bool
    """Whether tokens spell the bytes of the text, white space included."""
    marks_continuations: bool
    """Whether a piece begins a word unless it is marked otherwise, as with `##`."""
    missing_bytes: bytes
    """The byte values that a byte-level vocabulary has no token for."""
    splits_special: bool
    """Whether a special token in a text is plain text, where `split_special` does not say."""

    def encode(
        self, texts: Sequence[str], *, split_special: bool | None = None
    ) -> list[list[int]]: ...

    def encode_with_offsets(
        self, texts: Sequence[str], *, split_special: bool | None = None, trimmed: bool = False
    ) -> Sequence[tuple[list[int], ReadOnlyOffsets]]:
        """`trimmed` offsets are the ones that transformers reports, which may leave out spaces."""

    def decode(self, ids: Sequence[int]) -> str: ...

    def normalize(self, text: str) -> str: ...

    def piece(self, token_id: int) -> str | None:
        """The token as the vocabulary writes it, or None if there is no such ID."""

    def vocabulary(self) -> Iterable[int]:
        """Every ID."""

    def piece_bytes(self, piece: str) -> bytes:
        """What a piece of the base vocabulary stands for: `Ġa` and `▁a` are `b" a"`."""
