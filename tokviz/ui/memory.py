"""How much memory a tokenizer takes, and giving freed memory back to the system."""

import ctypes
import gc
from contextlib import suppress

from tokviz import Tokenizer

# Measured: GPT-2 keeps 40 MB for 50,000 tokens, and XLM-R 370 MB for 250,000.
_BYTES_PER_TOKEN = 800
_BYTES_PER_UNIGRAM_TOKEN = 1_500

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def estimate(tokenizer: Tokenizer) -> int:
    is_unigram = tokenizer.backend.algorithm == "Unigram"
    return tokenizer.vocab_size * (_BYTES_PER_UNIGRAM_TOKEN if is_unigram else _BYTES_PER_TOKEN)


def _glibc(function: str, *arguments: int) -> None:
    with suppress(OSError, AttributeError):  # other systems have no such calls
        getattr(ctypes.CDLL("libc.so.6"), function)(*arguments)


# Left alone, these grow with the largest block freed. Each thread's heap then keeps up to 64 MB
# at its end, where malloc_trim does not reach.
_glibc("mallopt", _M_TRIM_THRESHOLD, 1_000_000)
_glibc("mallopt", _M_MMAP_THRESHOLD, 4_000_000)


def trim() -> None:
    """glibc keeps what was freed until it is told otherwise."""
    _glibc("malloc_trim", 0)


def give_back() -> None:
    gc.collect()
    trim()
