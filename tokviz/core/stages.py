"""What the stages before the model make of a text, as the real components run them."""

from itertools import pairwise
from typing import Any, NamedTuple

from tokenizers import pre_tokenizers

from tokviz.core.backends.rust import RustBackend, private_view
from tokviz.errors import tokenizer_failures


class Watched(NamedTuple):
    ids: list[int]
    outputs: dict[str, list[str]]
    """Those of the added tokens, the normalizer and the pre-tokenizer, in that order."""
    words: list[Any]
    """Each as its text, its span and, if it is an added token, that."""


class _Watcher:
    """A pre-tokenizer that changes nothing, and keeps what it saw."""

    def __init__(self) -> None:
        self.splits: list[Any] = []

    def pre_tokenize(self, text: Any) -> None:
        self.splits = text.get_splits("original", "char")


def watch(backend: RustBackend, text: str, split_special_tokens: bool | None = None) -> Watched:
    view = private_view(backend.pipeline)
    if split_special_tokens is not None:
        view.encode_special_tokens = split_special_tokens
    normalized, words = _Watcher(), _Watcher()
    before, after = map(pre_tokenizers.PreTokenizer.custom, (normalized, words))
    real = [] if view.pre_tokenizer is None else [view.pre_tokenizer]
    view.pre_tokenizer = pre_tokenizers.Sequence([before, *real, after])
    with tokenizer_failures():
        ids = view.encode(text).ids
    cuts = sorted(
        {0, len(text), *(edge for _, span, added in normalized.splits if added for edge in span)}
    )
    outputs = {
        "added tokens": [text[start:end] for start, end in pairwise(cuts)],
        "normalizer": [split[0] for split in normalized.splits],
        "pre-tokenizer": [split[0] for split in words.splits],
    }
    return Watched(ids, outputs, words.splits)
