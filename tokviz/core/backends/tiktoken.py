"""The back end for OpenAI's `tiktoken`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from tokenizers import AddedToken

from tokviz.core.backends.offsets import Offsets, offsets_from_bytes
from tokviz.core.pieces import BYTE_OF_LETTER, Spelling
from tokviz.errors import tokenizer_failures

if TYPE_CHECKING:
    import tiktoken

_LETTER_OF_BYTE = {byte: letter for letter, byte in BYTE_OF_LETTER.items()}


class TiktokenBackend:
    algorithm = "Byte-level BPE"
    splits_special = False
    byte_level = True
    marks_continuations = False
    missing_bytes = b""
    unknown_id: int | None = None

    def __init__(self, encoding: "tiktoken.Encoding", base_size: int) -> None:
        self._encoding, self.base_size = encoding, base_size
        self.added = {
            encoding.encode_single_token(token): AddedToken(token, special=True)
            for token in sorted(encoding.special_tokens_set, reverse=True)  # two may share an ID
        }

    def encode(self, texts: Sequence[str], *, split_special: bool | None = None) -> list[list[int]]:
        with tokenizer_failures():
            if split_special:
                return self._encoding.encode_ordinary_batch(list(texts))
            return self._encoding.encode_batch(list(texts), allowed_special="all")

    def encode_with_offsets(
        self, texts: Sequence[str], *, split_special: bool | None = None, trimmed: bool = False
    ) -> list[tuple[list[int], Offsets]]:
        results = []
        for text, ids in zip(texts, self.encode(texts, split_special=split_special), strict=True):
            offsets = offsets_from_bytes(text, self._encoding.decode_tokens_bytes(ids))
            assert offsets, "tiktoken loses nothing"
            results.append((ids, offsets))
        return results

    def decode(self, ids: Sequence[int]) -> str:
        return self._encoding.decode(ids)

    def normalize(self, text: str) -> str:
        return text

    def piece(self, token_id: int) -> str | None:
        """It has only bytes, which are written here as byte-level vocabularies write them."""
        if token_id in self.added:
            return str(self.added[token_id].content)
        if not 0 <= token_id < self.base_size:
            return None
        return (
            self._encoding.decode_single_token_bytes(token_id)
            .decode("latin-1")
            .translate(_LETTER_OF_BYTE)
        )

    def vocabulary(self) -> Iterable[int]:
        return dict.fromkeys([*range(self.base_size), *self.added])

    def piece_bytes(self, piece: str) -> bytes:
        return Spelling(byte_level=True).bytes_of(piece)
