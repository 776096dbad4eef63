"""fastokens encodes a corpus or a dataset several times as fast as tokenizers.

It is used only for the pipelines and texts on which tests/core/test_bulk.py shows the two equal.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import tokenizers

from tokviz import settings
from tokviz.core.backends.steps import DIGITS, GPT_2, splitting_of, steps_of

_WORTH_BUILDING = 500_000
"""In characters. tokenizers encodes fewer in the half second that fastokens takes to start."""
_LONGEST = 50_000
"""In characters. fastokens shares a longer text among threads, which has changed its IDs before."""
_A_SPACE_TO_ONLY_ONE = "\u180e"

LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_2 = LLAMA_3.replace("{1,3}", "")
PRE_TOKENIZERS = [
    [GPT_2],
    [DIGITS, GPT_2],
    *(
        [
            {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated", "invert": False},
            GPT_2 | {"use_regex": False},
        ]
        for regex in (LLAMA_3, QWEN_2)
    ),
]

_is_wanted = ContextVar("is_wanted", default=False)
_FIRST_PROCESS = os.getpid()


@contextmanager
def in_bulk() -> Iterator[None]:
    """Not in the app, which bounds its memory, nor after a fork, where its threads are gone."""
    entered = _is_wanted.set(not settings.is_on_server() and os.getpid() == _FIRST_PROCESS)
    try:
        yield
    finally:
        _is_wanted.reset(entered)


class BulkEncoder:
    def __init__(self, pipeline: tokenizers.Tokenizer, missing_bytes: bytes) -> None:
        self._pipeline, self._missing, self._lock = pipeline, missing_bytes, threading.Lock()
        self._characters = 0
        self._engine: Any = None

    def encode(self, texts: Sequence[str]) -> Sequence[list[int] | None]:
        """None for each text that is left to tokenizers."""
        if not _is_wanted.get():
            return [None] * len(texts)
        with self._lock:
            before, self._characters = self._characters, self._characters + sum(map(len, texts))
            if before < _WORTH_BUILDING <= self._characters:
                self._engine = _engine_for(self._pipeline)
        chosen = [text for text in texts if self._takes(text)] if self._engine else []
        found = dict(zip(chosen, self._engine.encode_batch(chosen), strict=True)) if chosen else {}
        return [found[text].ids if text in found else None for text in texts]

    def _takes(self, text: str) -> bool:
        if len(text) > _LONGEST or _A_SPACE_TO_ONLY_ONE in text:
            return False
        data = text.encode()
        if data.translate(None, self._missing) != data:
            return False  # it refuses a byte that has no token, which tokenizers drops
        # The two may know different versions of Unicode, so it never has to normalize.
        normalizer = None if text.isascii() else self._pipeline.normalizer
        return not normalizer or normalizer.normalize_str(text) == text


def _engine_for(pipeline: tokenizers.Tokenizer) -> Any:
    model, added = pipeline.model, pipeline.get_added_tokens_decoder().values()
    is_shown_equal = (
        isinstance(model, tokenizers.models.BPE)
        and splitting_of(pipeline) in PRE_TOKENIZERS
        and steps_of(pipeline.normalizer) in ([], [{"type": "NFC"}])
        and not (model.dropout or model.unk_token or model.byte_fallback)
        and not (model.continuing_subword_prefix or model.end_of_word_suffix)
        and not any(token.lstrip or token.rstrip or token.single_word for token in added)
        and len({token.normalized for token in added}) <= 1
        and not pipeline.encode_special_tokens
    )
    if is_shown_equal:
        import fastokens

        with suppress(ValueError):  # such as a decoder that it does not know
            return fastokens.Tokenizer.from_json_str(pipeline.to_str())
    return None
