"""The sizes of a text and of its tokens."""

from dataclasses import dataclass

from tokviz.core.characters import is_spaced, word_starts
from tokviz.core.kinds import Kind
from tokviz.core.tokenization import Tokenization


@dataclass(frozen=True)
class Counts:
    """The ratios leave out inserted tokens, and are None where they would mean nothing."""

    tokens: int
    inserted: int
    characters: int
    bytes: int
    words: int
    lost_chars: int
    characters_per_token: float | None
    tokens_per_word: float | None
    share_of_max_length: float | None


def count(result: Tokenization) -> Counts:
    text, limit = result.text, result.tokenizer.max_length
    inserted = int((result.kinds == Kind.INSERTED).sum())
    own = 0 if result.cuts else len(result) - inserted  # truncation would distort the ratios
    words = len(word_starts(text))
    return Counts(
        tokens=len(result),
        inserted=inserted,
        characters=len(text),
        bytes=len(text.encode()),
        words=words,
        lost_chars=result.lost_chars,
        characters_per_token=len(text) / own if own else None,
        tokens_per_word=own / words if own and words and is_spaced(text) else None,
        share_of_max_length=len(result) / limit if limit else None,
    )
