"""What tokviz needs from a tokenizer library."""

import weakref
from collections.abc import Iterable, Sequence
from typing import Protocol

from tokenizers import AddedToken

from tokviz.core.backends.offsets import Offsets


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
    ) -> Sequence[tuple[list[int], Offsets]]:
        """`trimmed` offsets are the ones that transformers reports, which may leave out spaces."""

    def decode(self, ids: Sequence[int]) -> str: ...

    def normalize(self, text: str) -> str: ...

    def piece(self, token_id: int) -> str | None:
        """The token as the vocabulary writes it, or None if there is no such ID."""

    def vocabulary(self) -> Iterable[int]:
        """Every ID."""

    def piece_bytes(self, piece: str) -> bytes:
        """What a piece of the base vocabulary stands for: `Ġa` and `▁a` are `b" a"`."""


class _TokenBytes(dict[int, bytes]):
    def __init__(self, backend: Backend) -> None:
        self._backend = weakref.proxy(backend)  # or it would keep an evicted tokenizer alive

    def __missing__(self, token_id: int) -> bytes:
        piece, is_added = self._backend.piece(token_id) or "", token_id in self._backend.added
        self[token_id] = piece.encode() if is_added else self._backend.piece_bytes(piece)
        return self[token_id]


_token_bytes = weakref.WeakKeyDictionary[Backend, _TokenBytes]()


def token_bytes(backend: Backend, ids: Iterable[int]) -> list[bytes]:
    """What each token stands for."""
    if (known := _token_bytes.get(backend)) is None:
        known = _token_bytes[backend] = _TokenBytes(backend)
    return list(map(known.__getitem__, ids))
