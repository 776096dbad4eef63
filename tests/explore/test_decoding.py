import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.support import (
    BERT,
    GPT2,
    ROBERTA,
    RUST_BACKED,
    SMOL,
    T5,
    XLMR,
    assert_segment_rules,
    codes,
    finding,
    load,
    reference,
    shape,
)
from tokviz import TokvizError, detokenize, tokenize
from tokviz.display import snippets
from tokviz.ui.examples.texts import TEXTS


@pytest.mark.parametrize("name", RUST_BACKED)
@given(data=st.data(), skip=st.booleans())
def test_decoding_is_transformers(name, data, skip):
    tokenizer = load(name)
    some_id = st.integers(0, tokenizer.vocab_size - 1) | st.sampled_from(
        sorted(tokenizer.special_ids)
    )
    ids = data.draw(st.lists(some_id, max_size=12))
    result = detokenize(tokenizer, ids, skip_special_tokens=skip)
    assert result.text == reference(name).decode(
        ids, skip_special_tokens=skip, clean_up_tokenization_spaces=False
    )
    assert "\ufffd" in result.text or result.tokens.text == result.text
    assert_segment_rules(result.tokens)
    assert "unknown-id" not in codes(result)


@pytest.mark.parametrize("name", RUST_BACKED)
def test_what_the_tokenizer_gave_raises_nothing_even_with_a_masked_start(name):
    for text in TEXTS.values():
        ids = tokenize(load(name), text).ids
        assert codes(detokenize(load(name), ids)) == []
        assert codes(detokenize(load(name), [-100] * 5 + ids[5:])) == []


def test_an_unknown_token_is_a_note_where_it_is_trained():
    ids = tokenize(load(T5), "a 船").ids
    batch = tokviz.check_batch(load(T5), {"input_ids": [2018, 1], "labels": ids})
    assert (codes(batch), batch.ok) == (["text-lost"], True)


@pytest.mark.slow
def test_segments_follow_the_decoders_spaces():
    assert shape(detokenize(load(BERT), [2019, 6207, 2015, 1010]).tokens) == [
        ("an", 1),
        (" apple", 1),
        ("s", 1),
        (",", 1),
    ]
    assert shape(detokenize(load(XLMR), [109923, 6, 4]).tokens) == [("ship", 1), (" ", 1), (",", 1)]


def test_not_canonical_shows_where_the_ids_part():
    found = finding(detokenize(load(GPT2), [15496, 220, 6894, 0]), "not-canonical")
    assert found.where == "position 1"
    assert "“ │world” [220, 6894] where their own text gives “ world” [995]" in found.message


def test_a_doubled_bos_is_named_but_padding_is_not():
    assert codes(detokenize(load(ROBERTA), [0, 0, 12105, 2])) == ["double-bos"]
    assert codes(detokenize(load(SMOL), [41462, 30, 2, 2, 2])) == []


@pytest.mark.parametrize("ids", [[[1, 2]], [1.5], "12", [2**70]])
def test_what_is_no_row_of_ids(ids):
    with pytest.raises(TokvizError, match="one row of whole numbers"):
        detokenize(load(GPT2), ids)


def test_the_snippet_gives_the_same_text():
    result = detokenize(load(T5), [-100, 11291, 3, 58, 1], skip_special_tokens=True)
    names = {}
    exec(snippets.decoding(result.tokens, True), names)
    assert names["text"] == result.text == "Really ?"


def test_an_unknown_id_stays_in_its_place():
    result = detokenize(load(GPT2), [8583, 60000, 6512, -1])
    assert result.text == "sea⟨unknown ID 60000⟩ bird⟨unknown ID -1⟩"
    assert finding(result, "unknown-id").where == "position 1"
    assert "50,257 tokens has no ID 60000 and -1" in result.findings[0].message
    assert detokenize(load(T5), [805, 10**12, 469]).text == "buy⟨unknown ID 1000000000000⟩ today"


def test_minus_100_is_ignored():
    result = detokenize(load(GPT2), [-100, 8583, 6512])
    assert (result.text, result.findings) == ("sea bird", [])
    assert shape(result.tokens) == [("", 1), ("sea", 1), (" bird", 1)]


def test_a_split_character_is_whole_and_a_cut_one_shows_its_bytes():
    assert shape(detokenize(load(GPT2), [12520, 99, 222]).tokens) == [(" 🦀", 3)]
    cut = detokenize(load(GPT2), [397, 12520, 99])
    assert shape(cut.tokens) == [("ab", 1), (" \\xf0\\x9f", 1), ("\\xa6", 1)]
    assert "no whole character" in finding(cut, "not-canonical").message
