import pytest
from hypothesis import given

import tokviz
from tests.support import BERT, GPT2, RUST_BACKED, T5, XLMR, folder_with, load, mistral_file, texts
from tokviz import TokvizError, add_tokens, explain, tokenize
from tokviz.explore.explain.stages import explain_token


def assert_ends_in_the_real_tokens(tokenizer, text):
    found = explain(tokenizer, text)
    assert found.tokens == list(
        map(tokenizer.piece, tokenize(tokenizer, text, add_special_tokens=False).ids)
    )
    assert found.stages[4].output == list(map(tokenizer.piece, tokenize(tokenizer, text).ids))
    assert "".join(found.stages[0].output) == text


@pytest.mark.parametrize("name", RUST_BACKED)
@given(text=texts)
def test_the_replay_ends_in_the_real_tokens(name, text):
    assert_ends_in_the_real_tokens(load(name), text)
    assert_ends_in_the_real_tokens(add_tokens(load(name), ["ell"]), text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "feature"),
    [("tokenizer.model.v1", "byte_fallback"), ("tekken_240718.json", "ignore_merges")],
)
@pytest.mark.filterwarnings("ignore:.* was read as", "ignore:.* do not say how to load")
def test_byte_fallback_and_ignore_merges(file, feature, tmp_path):
    tokenizer = tokviz.load(
        folder_with(tmp_path, {file: mistral_file(file)}) / file, engine="transformers"
    )
    assert getattr(tokenizer.backend.pipeline.model, feature)
    assert bool(explain(tokenizer, "Hello").merges) == (feature == "byte_fallback")
    given(texts)(lambda text: assert_ends_in_the_real_tokens(tokenizer, text))()


def test_merges_come_in_order_with_their_ranks():
    merges = explain(load(GPT2), " the").merges
    assert [merge[1:] for merge in merges] == [
        (0, "Ġ", "t", ("Ġt", "h", "e")),
        (2, "h", "e", ("Ġt", "he")),
        (6, "Ġt", "he", ("Ġthe",)),
    ]


def test_stages_and_longest_matches():
    found = explain(load(BERT), "Ünbox[MASK]")
    assert [stage.output for stage in found.stages] == [
        ["Ünbox", "[MASK]"],
        ["unbox", "[MASK]"],
        ["unbox", "[MASK]"],
        ["un", "##box", "[MASK]"],
        ["[CLS]", "un", "##box", "[MASK]", "[SEP]"],
        ["[CLS] unbox [MASK] [SEP]"],
    ]
    assert [step[1:] for step in found.steps] == [("unbox", 3, "un"), ("box", 0, "##box")]


@pytest.mark.slow
def test_unigram_scores():
    assert [(step.piece, step.score < 0) for step in explain(load(XLMR), "ships").steps] == [
        ("▁ship", True),
        ("s", True),
    ]


def test_the_word_of_a_token():
    result = tokenize(load(GPT2), "a waitresses b")
    words = [explain_token(result, at)[0] for at in range(4)]
    assert words == ["a", " waitresses", " waitresses", " b"]


@pytest.mark.parametrize("name", [GPT2, BERT, T5])
@pytest.mark.parametrize(
    "text", ["A tokenizer—unbelievably—works.", "é½x  東京,unbelievably<|endoftext|>[SEP]</s>a"]
)
def test_each_token_is_explained_by_its_own_word(name, text):
    result = tokenize(load(name), text, add_special_tokens=False)
    for at, token_id in enumerate(result.ids):
        (word,) = explain_token(result, at)[1].words
        assert load(name).piece(token_id) in word.pieces


def test_the_reason_and_the_steps_are_those_of_the_selected_word():
    _, found = explain_token(tokenize(load(GPT2), "A tokenizer—unbelievably—works."), 2)
    assert "For “ tokenizer”" in found.reason
    assert {step.word for step in found.steps} == {"Ġtokenizer"}
    _, found = explain_token(tokenize(load(GPT2), "a<|endoftext|>unbelievably"), 1)
    assert "matched whole" in found.reason


def test_a_word_ends_with_its_text_of_a_pair():
    result = tokenize(load(BERT), "ship", pair="yard")
    assert [explain_token(result, at)[0].strip() for at in (1, 3)] == ["ship", "yard"]


def test_a_long_text_is_refused():
    with pytest.raises(TokvizError, match="limit of 1,000 characters"):
        explain(load(GPT2), "a" * 1001)
