"""IDs, segments and lost characters on GPT-2, against a bare `encode`."""

from functools import partial

import tokenizers

import tokviz
from tests.benchmarks.measure import best_times, mixed_text, report
from tests.support import GPT2, load


def ours(text):
    result = tokviz.tokenize(load(GPT2), text)
    return result.ids, result.segments, result.lost_chars


if __name__ == "__main__":
    bare = tokenizers.Tokenizer.from_pretrained(GPT2)
    for size in (250_000, 1_000_000, 2_000_000):
        text = mixed_text(size)
        times = best_times(partial(ours, text), partial(bare.encode, text))
        report(f"{size / 1e6:g} MB", *times, target=1)
