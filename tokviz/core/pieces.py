"""From the vocabulary's way of writing a token to the bytes that it stands for."""

import re
from dataclasses import dataclass

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]

BYTE_OF_LETTER = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(_SHIFTED)
}
"""Byte-level vocabularies write each byte as one printable letter: `Ġ` is a space."""

_BYTE_LETTERS = frozenset(BYTE_OF_LETTER)
_FALLBACK_BYTE = re.compile(r"<0x([0-9A-Fa-f]{2})>")


@dataclass(frozen=True)
class Spelling:
    """The marks that a vocabulary writes into its pieces."""

    byte_level: bool = False
    byte_fallback: bool = False
    space: str = ""
    continuation: str = ""
    word_end: str = ""

    def bytes_of(self, piece: str) -> bytes:
        if self.byte_fallback and (fallback := _FALLBACK_BYTE.fullmatch(piece)):
            return bytes.fromhex(fallback[1])
        piece = piece.removeprefix(self.continuation) or piece
        if self.word_end and piece.endswith(self.word_end):
            return self._letters(piece.removesuffix(self.word_end)) + b" "
        return self._letters(piece)

    def _letters(self, piece: str) -> bytes:
        if self.byte_level and _BYTE_LETTERS.issuperset(piece):
            return bytes(map(BYTE_OF_LETTER.__getitem__, piece))
        return (piece.replace(self.space, " ") if self.space else piece).encode()


def readable(data: bytes) -> str:
    """Bytes as text, with those of an incomplete character written as `\\xf0`."""
    return data.decode(errors="backslashreplace")
