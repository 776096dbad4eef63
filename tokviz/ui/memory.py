"""How much memory a tokenizer takes, and giving freed memory back to the system."""

import ctypes
import gc
from contextlib import suppress

from tokviz import Tokenizer

# Measured: GPT-2 keeps 40 MB for 50,000 tokens, and XLM-R 370 MB for 250,000.
_BYTES_PER_TOKEN = 800
_BYTES_PER_UNIGRAM_TOKEN = 1_500


def estimate(tokenizer: Tokenizer) -> int:
    is_unigram = tokenizer.backend.algorithm == "Unigram"
    return tokenizer.vocab_size * (_BYTES_PER_UNIGRAM_TOKEN if is_unigram else _BYTES_PER_TOKEN)


def trim() -> None:
    """glibc keeps what was freed until it is told otherwise. Other systems have no such call."""
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def give_back() -> None:
    gc.collect()
    trim()
