"""Why the model splits one word as it does, in a few sentences."""

from collections.abc import Sequence
from typing import NamedTuple

from tokviz.core.backends.rust import RustBackend
from tokviz.core.pieces import readable
from tokviz.wording import quote

_LONGEST_PIECE = 64


class Split(NamedTuple):
    score: float
    pieces: tuple[str, ...]


def spelled(backend: RustBackend, piece: str) -> str:
    """A byte-level piece as its text: `æĿ±` is `東`, and `æĿ` is `\\xe6\\x9d`."""
    return readable(backend.piece_bytes(piece)) if backend.byte_level else piece


def reason(backend: RustBackend, word: str, pieces: list[str]) -> str:
    model = backend.pipeline.model
    name, parts = quote(spelled(backend, word)), _joined(backend, pieces)
    algorithm, is_whole = type(model).__name__, len(pieces) == 1
    if not pieces:
        return f"The vocabulary has nothing for {name}, so it is dropped."
    if is_whole and pieces != [word] and model.token_to_id(pieces[0]) == backend.unknown_id:
        return f"The vocabulary cannot spell {name}, so all of it becomes {parts}."
    if algorithm == "BPE":
        return _merging(backend, name, parts, is_whole)
    if algorithm == "Unigram":
        return _scoring(backend, word, pieces)
    if is_whole:
        return f"{name} is in the vocabulary, so it is one token."
    return (
        f"The whole word {name} is not in the vocabulary. So WordPiece takes the longest piece "
        f"that starts it, and then the longest that continues it: {parts}."
    )


def _joined(backend: RustBackend, pieces: Sequence[str]) -> str:
    return " + ".join(quote(spelled(backend, piece)) for piece in pieces)


def _merging(backend: RustBackend, name: str, parts: str, is_whole: bool) -> str:
    if is_whole and backend.pipeline.model.ignore_merges:
        return f"{name} is in the vocabulary, and this model then takes it without merging."
    units = "bytes" if backend.byte_level else "characters"
    method = (
        f"BPE starts from single {units}, and always merges the neighbours with the lowest rank. "
        "A rank is a pair's place in the list of merges, which training ordered from the "
        "commonest pair down."
    )
    if is_whole:
        return f"{method} For {name}, merging stops because one token is left."
    return f"{method} For {name}, merging stops at {parts}, because no two neighbours are listed."


def _scoring(backend: RustBackend, word: str, pieces: list[str]) -> str:
    method = "Unigram takes the split whose pieces have the highest sum of log probabilities."
    splits = best_two_splits(backend, word)
    chosen = next((split for split in splits if list(split.pieces) == pieces), None)
    if chosen is None:
        return (
            f"{method} The vocabulary lacks a character of {quote(word)}, so it becomes "
            f"{_joined(backend, pieces)}."
        )
    first = f"{method} For {quote(word)} that is {_joined(backend, pieces)}, at {chosen.score:.2f}."
    for other in splits:
        if other is not chosen:
            runner_up = _joined(backend, other.pieces)
            return f"{first} The runner-up is {runner_up}, at {other.score:.2f}."
    return f"{first} The vocabulary allows no other split."


def best_two_splits(backend: RustBackend, word: str) -> list[Split]:
    """Viterbi's search, which here keeps the two best ways to reach each place in the word."""
    find, scores = backend.pipeline.model.token_to_id, backend.tables.scores
    best = [[Split(0, ())]]
    for end in range(1, len(word) + 1):
        ways = [
            Split(before.score + scores[token_id], (*before.pieces, word[start:end]))
            for start in range(max(end - _LONGEST_PIECE, 0), end)
            if (token_id := find(word[start:end])) is not None
            for before in best[start]
        ]
        best.append(sorted(ways, reverse=True)[:2])
    return best[-1]
