"""Texts made from what differs between two tokenizers: their tokens, merges, scores or stages."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import Any, NamedTuple

from tokviz.core.backends.rust import RustBackend
from tokviz.core.backends.steps import steps_of
from tokviz.core.tokenizer import Tokenizer

_SCORE_NOISE = 1e-4
_MOST_NEIGHBOURS = 4
# A byte-level token may begin or end inside a character. These bytes complete one.
_LEADS = (b"", b"\xc3", b"\xe4", b"\xf1")
_TAILS = (b"", b"\x80", b"\x80\x80", b"\xa0\x80", b"\x90\x80\x80", b"\x80\x80\x80")
_COMPLETIONS = list(product(_LEADS, _TAILS))


class ModelChanges(NamedTuple):
    parts: list[str]
    """Those that differ, such as "merges" or "normalizers"."""
    texts: Iterable[str]
    """Made as they are needed, since the first few often show a difference."""


def model_changes(a: Tokenizer, b: Tokenizer) -> ModelChanges:
    """Unless the two are known to be equal, the text of every token is among the texts."""
    parts, pieces = list[str](), list[str]()
    if isinstance(a.backend, RustBackend) and isinstance(b.backend, RustBackend):
        states = [backend.pipeline.model.__getstate__() for backend in (a.backend, b.backend)]
        in_a, in_b = _stages(a.backend), _stages(b.backend)
        stages = [name for name in in_a if in_a[name] != in_b[name]]
        if states[0] == states[1] and not stages:
            return ModelChanges([], [])
        ours, theirs = map(json.loads, states)
        found = {"merges": _merged_pieces(ours, theirs), "scores": _scored_pieces(ours, theirs)}
        pieces = [*found["merges"], *found["scores"]]
        parts = [*stages, *(part for part in found if found[part])]
        options = (ours.keys() | theirs.keys()) - {"vocab", "merges"}
        if any((ours.get(key) or None) != (theirs.get(key) or None) for key in options):
            parts.append("options")
    suspects = [_as_text(a.backend.piece_bytes(piece)) for piece in pieces]
    # Inside a longer word too, since a model may take a whole word without merging it.
    texts = chain(suspects, (f"{text}q" for text in suspects), _token_texts(a), _token_texts(b))
    return ModelChanges(parts, _distinct(texts))


def _distinct(texts: Iterable[str]) -> Iterator[str]:
    seen = set()
    for text in texts:
        if text not in seen:
            seen.add(text)
            yield text


def _stages(backend: RustBackend) -> dict[str, object]:
    pair = backend.encode_inputs("", "", add_special=True, split_special=None)
    splitting = [step | {"trim_offsets": True} for step in steps_of(backend.pipeline.pre_tokenizer)]
    return {
        "normalizers": steps_of(backend.pipeline.normalizer),
        "pre-tokenizers": splitting,
        "special tokens around a pair": (pair.ids, pair.type_ids),
    }


def _merged_pieces(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    """What the merges make that only one has, and where two that changed places compete."""
    if ours.get("merges") == theirs.get("merges"):
        return []
    in_a, in_b = (dict.fromkeys(map(tuple, model.get("merges", []))) for model in (ours, theirs))
    one_sided = [pair for pair in in_a | in_b if pair not in in_a or pair not in in_b]
    orders = [[pair for pair in merges if pair in in_a and pair in in_b] for merges in (in_a, in_b)]
    moved = [pair for pair, other in zip(*orders, strict=True) if pair != other]
    rights = defaultdict(list)
    for left, right in moved:
        rights[left].append(right)
    rivals = [(*pair, third) for pair in moved for third in rights[pair[1]][:_MOST_NEIGHBOURS]]
    return list(map("".join, [*one_sided, *rivals, *moved]))


def _scored_pieces(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    if not ours["type"] == theirs["type"] == "Unigram":
        return []
    scores = dict(theirs["vocab"])
    return [
        piece
        for piece, score in ours["vocab"]
        if abs(scores.get(piece, score) - score) > _SCORE_NOISE
    ]


def _token_texts(tokenizer: Tokenizer) -> Iterator[str]:
    backend = tokenizer.backend
    for token_id in sorted(set(backend.vocabulary()) - set(backend.added)):
        piece = tokenizer.piece(token_id)
        text = _as_text(backend.piece_bytes(piece))
        yield f"q{text}" if backend.marks_continuations and text != piece else text


def _as_text(data: bytes) -> str:
    for lead, tail in _COMPLETIONS:
        try:
            return (lead + data + tail).decode()
        except UnicodeDecodeError:
            continue
    return data.decode(errors="ignore")
