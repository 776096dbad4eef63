import random

import pytest

from tests.support import BERT, GPT2, T5, load
from tokviz import TokvizError
from tokviz.core.backends import long_texts

WORDS = [
    "ferry",
    " ",
    "  ",
    "\n",
    "żółw",
    "🦀",
    "渡轮在黎明",
    "1234567",
    "don't",
    "e\u0301",
    "</s>",
    "[SEP]",
    "<|endoftext|>",
    "a" * 300,
    " " * 200,
]


def in_parts(source, text):
    backend = load(source).backend
    whole = backend.pipeline.encode(text, add_special_tokens=False)
    ids, offsets = long_texts.in_parts(
        text, lambda part: backend.encode_with_offsets([part], trimmed=True)[0]
    )
    return (ids, list(map(offsets.at, range(len(ids))))), (whole.ids, whole.offsets)


@pytest.mark.parametrize("source", [GPT2, BERT, T5])
def test_the_parts_give_what_the_whole_does(source, monkeypatch):
    monkeypatch.setattr(long_texts, "LONG", 20_000)
    text = "".join(random.Random(0).choices(WORDS, k=4000))
    for each in text, "ab " * 30_000, f"{text[:25_000]}{'x' * 50_000} end":
        ours, theirs = in_parts(source, each)
        assert ours == theirs


def test_a_text_with_no_place_to_part_is_refused(monkeypatch):
    monkeypatch.setattr(long_texts, "LONG", 20_000)
    monkeypatch.setattr(long_texts, "_LONGEST_PART", 50_000)
    with pytest.raises(TokvizError, match="Split it"):
        in_parts(BERT, "x" * 100_000)
