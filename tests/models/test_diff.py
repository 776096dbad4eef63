import json

import pytest
import tokenizers
from tokenizers import normalizers, processors

import tokviz
from tests.support import BERT, GPT2, SMOL, T5, codes, finding, load, own_reference, reference


def own_copy(name):
    return own_reference(name).backend_tokenizer


@pytest.mark.parametrize("name", [SMOL, BERT, T5])
def test_a_tokenizer_equals_itself(name):
    result = tokviz.diff_tokenizers(load(name), name)
    assert (result.same_ids, result.findings) == (True, [])


def test_saving_smollm2_again_changes_its_published_ids(tmp_path):
    reference(SMOL).save_pretrained(tmp_path)
    result = tokviz.diff_tokenizers(load(SMOL), tmp_path)
    text, a, b, stage = result.difference
    assert (result.same_ids, stage) == (False, "pre-tokenizer")
    assert len(text) <= 4
    assert a == tokenizers.Tokenizer.from_pretrained(SMOL).encode(text).ids
    assert b == tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode(text).ids


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
@pytest.mark.parametrize("stage", ["normalizer", "post-processor"])
def test_the_stage_at_fault(name, stage):
    a, b = own_copy(name), own_copy(name)
    if stage == "normalizer":
        b.normalizer = normalizers.Replace("e", "a")
    else:
        b.post_processor = processors.TemplateProcessing("x $A", special_tokens=[("x", 5)])
    found = tokviz.diff_tokenizers(a, b).difference
    assert found.stage == stage
    assert (found.a, found.b) == (a.encode(found.text).ids, b.encode(found.text).ids)


def test_ones_own_text_is_tried_and_shrunk():
    a, b = own_copy(GPT2), own_copy(GPT2)
    b.add_tokens(["zorblax"])
    assert tokviz.diff_tokenizers(a, b).same_ids
    result = tokviz.diff_tokenizers(a, b, texts="Some words. " * 500 + "A zorblax ran. " * 2)
    assert (result.difference.text, result.difference.stage) == ("zorblax", "added tokens")
    assert result.changes.added == [("zorblax", None, 50257)]
    assert codes(result) == ["ids-differ", "tokens-added"]


def test_tokens_that_moved():
    document = json.loads(own_copy(GPT2).to_str())
    document["model"]["vocab"] |= {"!": 1, '"': 0}
    result = tokviz.diff_tokenizers(
        own_copy(GPT2), tokenizers.Tokenizer.from_str(json.dumps(document))
    )
    assert sorted(result.changes.moved) == [("!", 0, 1), ('"', 1, 0)]
    assert "2 tokens moved" in finding(result, "tokens-moved").message


def test_the_command_compares_two_engines(run):
    status, out, _ = run("diff", SMOL, SMOL, "--engine-b", "tokenizer.json", "--json")
    assert (status, json.loads(out)["same_ids"]) == (1, False)
    assert run("diff", "demo", "demo")[0] == 0


def with_model(name, change):
    document = json.loads(own_copy(name).to_str())
    change(document["model"])
    return tokenizers.Tokenizer.from_str(json.dumps(document))


def drop_merges(model):
    del model["merges"][-300:]


def drop_a_merge_inside_a_character(model):
    model["merges"].remove(["æ", "Ń"])


def swap_two_merges(model):
    merges = model["merges"]
    first, second = merges.index(["o", "z"]), merges.index(["z", "z"])
    merges[first], merges[second] = merges[second], merges[first]


def lower_a_score(model):
    model["vocab"][20_000][1] -= 30


def drop_a_piece(model):
    model["vocab"]["##zzz"] = model["vocab"].pop("##ophone")


def shorten_words(model):
    model["max_input_chars_per_word"] = 16


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (SMOL, drop_merges),
        (GPT2, drop_a_merge_inside_a_character),
        (GPT2, swap_two_merges),
        (T5, lower_a_score),
        (BERT, drop_a_piece),
        (BERT, shorten_words),
    ],
)
def test_the_differing_text_is_built_from_what_differs_in_the_model(name, change):
    a, b = own_copy(name), with_model(name, change)
    for pair in ((a, b), (b, a)):
        result = tokviz.diff_tokenizers(*pair)
        assert (result.same_ids, result.ok) == (False, False)
        text, *ids, _ = result.difference
        assert ids == [each.encode(text).ids for each in pair]
        assert ids[0] != ids[1]


def test_a_merge_that_only_longer_words_need():
    def model(merges):
        vocabulary = {"q": 0, "x": 1, "z": 2, "zx": 3}
        return tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, merges, ignore_merges=True))

    assert tokviz.diff_tokenizers(model([("z", "x")]), model([])).difference.text == "zxq"


def test_a_stage_that_differs_is_tried_on_every_token_or_is_not_checked():
    a, b = own_copy(GPT2), own_copy(GPT2)
    b.normalizer = normalizers.Replace("colour", "color")
    assert tokviz.diff_tokenizers(a, b).difference.text == "colour"
    b.normalizer = normalizers.Replace("zorblax", "z")
    assert "normalizers are not the same" in tokviz.diff_tokenizers(a, b).not_checked[0]


def test_added_tokens_do_not_bring_another_engine_in():
    assert tokviz.diff_tokenizers(SMOL, tokviz.add_tokens(load(SMOL), ["audiology"])).ok
