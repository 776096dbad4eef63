"""Faults that people have reported, each beside a healthy twin. No rule mentions one of them.

Those of a server are in tests/checks/server.
"""

from dataclasses import replace

import pytest
from safetensors.numpy import save
from tokenizers import AddedToken

import tokviz
from tests.models.checkpoints import demo_model, trained_rows
from tests.support import (
    BERT,
    ROBERTA,
    SMOL,
    codes,
    finding,
    folder_with,
    hub_file,
    load,
    reference,
    reported_fault,
)
from tests.weights.saving import INPUT, OUTPUT, ROWS, adapter, model


def whisper(given, _):
    tokenizer = reference(given["tokenizer"])
    labels = tokenizer(given["labels"], add_special_tokens=False).input_ids
    return [tokviz.check_batch(tokenizer, {"input_features": [[[0.0]]], "labels": [labels]})]


def tied_head(given, folder):
    base = folder_with(folder / "base", model(trained_rows(ROWS), tie_word_embeddings=True))
    tables = {
        INPUT: trained_rows(ROWS, seed=1),
        OUTPUT: trained_rows(ROWS, seed=2 - given["ensure_weight_tying"]),
    }
    config = {key: given[key] for key in ("modules_to_save", "ensure_weight_tying")}
    merged = demo_model(tie_word_embeddings=True) | {"model.safetensors": save(tables)}
    made = {"adapter": adapter(base, tables, **config), "merged": merged}
    return [tokviz.check_model(folder_with(folder / name, files)) for name, files in made.items()]


def shifted_lines(given, folder):
    files = {
        name: hub_file(BERT, name) for name in ("config.json", "tokenizer_config.json", "vocab.txt")
    }
    lines = files["vocab.txt"].decode().split("\n")
    lines[given["replaced_id"]] = given["token"]
    return [tokviz.check_model(folder_with(folder, files | {"vocab.txt": "\n".join(lines)}))]


def offsets(given, _):
    from transformers import AutoTokenizer

    options = {key: given[key] for key in ("add_prefix_space", "trim_offsets")}
    tokenizer = AutoTokenizer.from_pretrained(ROBERTA, **options)
    tokenizer.add_tokens(given["added_tokens"])
    return [tokviz.tokenize(tokenizer, given["text"])]


def tool_tags(given, folder):
    added = [AddedToken(token, special=given["special"]) for token in given["added_tokens"]]
    tokenizer = replace(
        tokviz.add_tokens(load(SMOL), added), chat_templates={"default": given["template"]}
    )
    tokenizer.save(folder)
    ids = tokviz.tokenize(tokenizer, given["model_output"]).ids
    return [tokviz.check_model(folder), tokviz.detokenize(tokenizer, ids, skip_special_tokens=True)]


def vowel_signs(given, _):
    from transformers import BertTokenizer

    vocabulary = {token: at for at, token in enumerate(given["vocabulary"])}
    tokenizer = BertTokenizer(vocabulary, do_lower_case=True, strip_accents=given["strip_accents"])
    return [tokviz.tokenize(tokenizer, given["text"])]


def rendered(given, _):
    return [tokviz.render_chat(load(SMOL), given["messages"], template=given["template"])]


CASES = {
    "whisper-start-token-twice": (whisper, "double-bos", "decoder_start_token_id"),
    "tied-head-lost-at-merge": (tied_head, "will-not-load", "loses the"),
    "vocab-txt-line-shift": (shifted_lines, "added-id-moves", "Lines 501 and 502"),
    "offsets-lose-first-letter": (offsets, "offsets-wrong", "trim_offsets=False"),
    "tool-tags-special": (tool_tags, "text-changed", "“<tool_call>” and “</tool_call>”"),
    "vowel-signs-stripped": (vowel_signs, "text-lost", "strip_accents=False"),
    "template-indent-leaks": (rendered, "text-injected", "Line 4"),
    "content-after-tool-result": (
        rendered,
        "message-dropped",
        "after message 3 (messages[1].content",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_named_and_its_twin_is_quiet(name, tmp_path_factory):
    case, (check, code, cause) = reported_fault(name), CASES[name]
    for result in check(case["input"], tmp_path_factory.mktemp("broken")):
        assert cause in finding(result, code).message
        assert finding(result, code).level == "warning" or case["level"] != "a warning"
    for result in check(case["healthy_twin"], tmp_path_factory.mktemp("healthy")):
        assert (code in codes(result), codes(result, "warning")) == (False, [])


def test_a_pasted_prompt_is_recognised_and_a_typed_marker_is_not():
    prompt = reference(SMOL).apply_chat_template(
        [{"role": "user", "content": "Hi"}], tokenize=False
    )
    assert codes(result := tokviz.tokenize(load(SMOL), prompt)) == []
    assert "a prompt in its chat template's format" in repr(result)
    for text in (f"Hi {prompt}", prompt.replace("Hi", "<|endoftext|>"), "<|im_end|> a <|im_end|>"):
        assert codes(tokviz.tokenize(load(SMOL), text)) == ["special-token-in-text"]


@pytest.mark.parametrize(
    ("text", "is_lost"), [("ガス", True), ("น้ำ", True), ("café", False), ("كَتَبَ", False)]
)
def test_a_mark_that_nobody_leaves_out_is_no_accent(text, is_lost):
    assert ("text-lost" in codes(tokviz.tokenize(load(BERT), text))) == is_lost
