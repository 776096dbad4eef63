"""`check_model` and `diff_tokenizers` on a converted model."""

import pytest

import tokviz
from tests.sources.gguf.writing import converted
from tests.support import SMOL, codes, data_file, finding, load, reported_fault


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.gguf"


def test_a_right_conversion_is_quiet_and_equals_tokenizer_json(file):
    check = tokviz.check_model(converted(file, rows=49152))
    assert (check.findings, check.not_checked) == ([], [])
    result = tokviz.diff_tokenizers(load(SMOL), file)
    assert (result.same_ids, result.engines) == (True, ("tokenizer.json", "llama.cpp"))
    assert codes(result, "warning") == []


@pytest.mark.parametrize("pre", ["default", None])
def test_the_default_pre_tokenizer(file, pre):
    fault = reported_fault("gguf-default-pre-tokenizer")
    tokenizer = tokviz.load(converted(file, pre=pre))
    ids = tokviz.tokenize(tokenizer, fault["input"]["text"]).ids
    assert ids == fault["libraries_give"]["llama-tokenize"]
    assert codes(tokviz.check_model(file), "warning") == ["pre-tokenizer-missing"]
    assert "ids-differ" in codes(tokviz.diff_tokenizers(load(SMOL), tokenizer))


OWN_ENDING = "{% for m in messages %}{{ m.content }}<issue_closed>{% endfor %}"


@pytest.mark.parametrize(
    ("code", "changes", "key"),
    [
        ("never-stops", {"template": OWN_ENDING}, "eot_token_id"),
        ("marker-not-a-token", {"normal": ["<|im_start|>"]}, "token_type"),
        ("special-ids-disagree", {"padding_token_id": 60000}, "padding_token_id"),
        ("id-beyond-embeddings", {"rows": 49216}, "tokens"),
    ],
)
def test_a_fault_is_named_in_the_terms_of_gguf(file, code, changes, key):
    found = finding(tokviz.check_model(converted(file, **changes)), code)
    assert (found.place.file, found.place.key) == (file.name, f"tokenizer.ggml.{key}")


def test_an_eot_token_makes_it_stop(file):
    (ending,) = tokviz.tokenize(load(SMOL), "<issue_closed>").ids
    converted(file, template=OWN_ENDING, eot_token_id=ending)
    assert "never-stops" not in codes(tokviz.check_model(file))


def test_what_cannot_be_tokenized_can_still_be_checked_and_compared():
    file = data_file("gguf/bert-bge.gguf")
    assert codes(tokviz.check_model(file), "warning") == []
    result = tokviz.diff_tokenizers(file, file)
    assert (result.same_ids, result.findings) == (None, [])
