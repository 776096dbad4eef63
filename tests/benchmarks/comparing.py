"""Parsing, decoding and comparing on GPT-2, against a bare `encode` of the same text."""

import random
from functools import partial

import tokenizers

import tokviz
from tests.benchmarks.measure import best_times, mixed_text, report
from tests.support import GPT2, load


def decode(printed):
    (row,) = tokviz.parse_ids(printed)
    result = tokviz.detokenize(load(GPT2), row.ids)
    return result.findings, result.tokens.segments


def compare(a, b):
    found = tokviz.compare_texts(load(GPT2), a, b)
    return found.same_positions, found.hunks, found.findings


def edited(text):
    words = text.split(" ")
    for index in random.sample(range(len(words)), 50):
        words[index] = "changed"
    return " ".join(words)


if __name__ == "__main__":
    random.seed(0)
    bare = tokenizers.Tokenizer.from_pretrained(GPT2)
    ids = bare.encode(mixed_text(1_000_000)).ids
    whole = bare.decode(ids[:250_000]).rstrip("\ufffd")
    times = best_times(partial(decode, f"tensor([{ids[:250_000]}])"), partial(bare.encode, whole))
    report("Parse and decode 250,000 IDs", *times, target=5)
    for count in (100_000, 200_000):
        text, other = bare.decode(ids[:count]), bare.decode(ids[-count:])
        repetitive = " ".join(random.choices(["a", "b"], k=count))
        for name, a, b in [
            ("nearly equal", text, edited(text)),
            ("wholly different", text, other),
            ("one word repeated", " a" * count, edited(" a" * count)),
            ("two words at random", repetitive, repetitive[::-1]),
        ]:
            times = best_times(partial(compare, a, b), partial(bare.encode, a + b), rounds=3)
            report(f"Compare {count:,} tokens, {name}", *times, target=5)
