"""The IDs are llama.cpp's."""

import json
from pathlib import Path

import pytest

import tokviz
from tests.sources.gguf.writing import converted, every_pair_merges
from tests.support import assert_segment_rules, data_file, run_snippet
from tokviz.display import snippets
from tokviz.sources.gguf.pre_tokenizers import PRE_TOKENIZERS

FIXTURES = ["deepseek-coder", "falcon", "gpt-2", "gpt-neox", "llama-spm", "phi-3"]
ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text(encoding="utf-8"))
"""What llama.cpp b9222 gives for this text, under each of the names in a key."""


@pytest.mark.parametrize("name", FIXTURES)
def test_the_cases_of_a_real_vocabulary(name):
    file = data_file(f"gguf/{name}.gguf")
    tokenizer, theirs = tokviz.load(file), json.loads(file.with_suffix(".json").read_bytes())
    for text, ids in theirs["cases"]:
        result = tokviz.tokenize(tokenizer, text, add_special_tokens=False)
        assert result.ids == ids, text
        assert_segment_rules(result)
    assert tokviz.tokenize(tokenizer, "a").ids == theirs["a_with_special_tokens"]
    assert tokviz.check_model(file).stop_ids == theirs["end_of_generation"]


RECORDED = {name: ids for names, ids in ANSWERS["ids"].items() for name in names.split()}


@pytest.mark.parametrize("pre", PRE_TOKENIZERS)
def test_every_pre_tokenizer(pre, tmp_path):
    tokenizer = tokviz.load(every_pair_merges(tmp_path / "m.gguf", ANSWERS["text"], pre))
    ids = tokviz.tokenize(tokenizer, ANSWERS["text"]).ids
    assert " ".join(map(str, ids)) == RECORDED[pre]


def test_what_cannot_be_matched_is_refused(tmp_path):
    unknown = every_pair_merges(tmp_path / "m.gguf", "ab", "kimi-k2")
    for file, reason in ((data_file("gguf/bert-bge.gguf"), "“bert”"), (unknown, "“kimi-k2”")):
        with pytest.raises(tokviz.TokvizError, match=reason):
            tokviz.tokenize(tokviz.load(file), "a")


def test_the_python_tab_reproduces_the_ids(tmp_path):
    result = tokviz.tokenize(tokviz.load(converted(tmp_path / "m.gguf")), "Hi 12<|im_end|>")
    assert run_snippet(snippets.tokenizing(result))["ids"] == result.ids


def test_an_added_token_is_matched_inside_a_word():
    grown = tokviz.add_tokens(tokviz.load(data_file("gguf/llama-spm.gguf")), ["<|node|>"])
    assert 32000 in tokviz.tokenize(grown, "a<|node|>b").ids


def test_what_cannot_be_tokenized_is_not_exported(tmp_path):
    with pytest.raises(tokviz.TokvizError, match="cannot be tokenized"):
        tokviz.load(data_file("gguf/bert-bge.gguf")).save(tmp_path)
