"""How much memory a tokenizer takes, and giving freed memory back to the system."""

import gc

from tokviz import Tokenizer
from tokviz.ui.server import process

# Measured: GPT-2 keeps 40 MB for 50,000 tokens, and XLM-R 370 MB for 250,000.
_BYTES_PER_TOKEN = 800
_BYTES_PER_UNIGRAM_TOKEN = 1_500


def estimate(tokenizer: Tokenizer) -> int:
    is_unigram = tokenizer.backend.algorithm == "Unigram"
    return tokenizer.vocab_size * (_BYTES_PER_UNIGRAM_TOKEN if is_unigram else _BYTES_PER_TOKEN)


def give_back() -> None:
    gc.collect()
    process.trim()
