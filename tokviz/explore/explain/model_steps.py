"""How a model splits one word, replayed step by step."""

from itertools import pairwise
from typing import Any, NamedTuple

from tokviz.core.backends.rust import RustBackend


class Merge(NamedTuple):
    word: str
    rank: int
    left: str
    right: str
    pieces: tuple[str, ...]
    """The word after this merge."""


class Match(NamedTuple):
    word: str
    rest: str
    tried: int
    """How many longer pieces were not in the vocabulary."""
    piece: str


class ScoredPiece(NamedTuple):
    word: str
    piece: str
    score: float | None


Step = Merge | Match | ScoredPiece


def replay(backend: RustBackend, word: str) -> tuple[list[str], list[Step]]:
    model = backend.pipeline.model
    algorithm = type(model).__name__
    if algorithm == "BPE":
        return _merge_pairs(model, backend.tables.ranks, word)
    if algorithm == "WordPiece":
        return _match_longest(model, word)
    ids = [token.id for token in model.tokenize(word)]
    scores = backend.tables.scores if algorithm == "Unigram" else None
    pieces = list(map(model.id_to_token, ids))
    return pieces, [
        ScoredPiece(word, piece, scores[token] if scores and token != backend.unknown_id else None)
        for token, piece in zip(ids, pieces, strict=True)
    ]


def _has(model: Any, piece: str) -> bool:
    return model.token_to_id(piece) is not None


def _first_symbols(model: Any, word: str) -> list[str]:
    symbols: list[str] = []
    unknown: list[str] = []  # held back as the library does, so that a run can be fused
    for index, character in enumerate(word):
        symbol = character
        if index > 0:
            symbol = (model.continuing_subword_prefix or "") + symbol
        if index == len(word) - 1:
            symbol += model.end_of_word_suffix or ""
        fallback = [f"<0x{byte:02X}>" for byte in symbol.encode()]
        if _has(model, symbol):
            symbols += [*unknown, symbol]
            unknown = []
        elif model.byte_fallback and all(_has(model, piece) for piece in fallback):
            symbols += fallback
        elif model.unk_token:
            symbols += [] if model.fuse_unk else unknown
            unknown = [model.unk_token]
    return symbols + unknown


def _merge_pairs(model: Any, ranks: dict[str, int], word: str) -> tuple[list[str], list[Step]]:
    if model.ignore_merges and _has(model, word):
        return [word], []
    pieces, steps = _first_symbols(model, word), list[Step]()
    prefix = len(model.continuing_subword_prefix or "")
    while True:
        pairs = map("\0".join, pairwise(pieces))
        possible = [(ranks[pair], at) for at, pair in enumerate(pairs) if pair in ranks]
        if not possible:
            return pieces, steps
        rank, at = min(possible)
        left, right = pieces[at : at + 2]
        pieces[at : at + 2] = [left + right[prefix:]]
        steps.append(Merge(word, rank, left, right, tuple(pieces)))


def _match_longest(model: Any, word: str) -> tuple[list[str], list[Step]]:
    if len(word) > model.max_input_chars_per_word:
        return [model.unk_token], [Match(word, word, 0, model.unk_token)]
    pieces, steps, rest = [], list[Step](), word
    while rest:
        prefix = "" if rest == word else model.continuing_subword_prefix
        size = next(
            (size for size in range(len(rest), 0, -1) if _has(model, prefix + rest[:size])), 0
        )
        if not size:  # one failure costs the whole word
            return [model.unk_token], [*steps, Match(word, rest, len(rest), model.unk_token)]
        pieces.append(prefix + rest[:size])
        steps.append(Match(word, rest, len(rest) - size, pieces[-1]))
        rest = rest[size:]
    return pieces, steps
