"""Pairs, words and truncation, against transformers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.support import (
    BERT,
    GPT2,
    ROBERTA,
    T5,
    assert_segment_rules,
    codes,
    load,
    reference,
    reported_fault,
    run_snippet,
    texts,
)
from tokviz.core.counts import count
from tokviz.display import snippets

words = st.lists(texts, min_size=1, max_size=4)
inputs = st.tuples(texts, st.none() | texts) | st.tuples(words, st.none() | words)


@pytest.mark.parametrize("name", [BERT, ROBERTA, T5, GPT2])
@given(inputs=inputs, max_length=st.none() | st.integers(6, 30), add_special=st.booleans())
def test_it_equals_transformers(name, inputs, max_length, add_special):
    text, pair = inputs
    options = {"max_length": max_length, "add_special_tokens": add_special}
    ours = tokviz.tokenize(load(name), text, pair=pair, **options)
    theirs = reference(name)(
        text,
        pair,
        is_split_into_words=isinstance(text, list),
        truncation=max_length is not None,
        return_token_type_ids=True,
        **options,
    )
    assert (ours.ids, ours.type_ids) == (theirs.input_ids, theirs.token_type_ids)
    assert (ours.word_ids, ours.sequence_ids) == (theirs.word_ids(), theirs.sequence_ids())
    assert "".join(segment.text for segment in ours.segments) == ours.text
    assert [at for each in ours.segments for at in each.tokens] == list(range(len(ours)))


def test_word_ids_restart_in_a_pair():
    fault = reported_fault("pair-word-ids-restart")
    first, second = fault["input"]["pair"]
    result = tokviz.tokenize(load(BERT), first, pair=second)
    assert [result.ids, result.word_ids, result.type_ids] == list(fault["libraries_give"].values())
    assert [result.sequence_ids] == list(fault["right"].values())
    assert result.findings == [each for each in result.findings if each.code == "text-changed"]
    assert_segment_rules(result)


@pytest.mark.parametrize("name", [BERT, T5, GPT2])
def test_what_is_cut_stays_in_the_text(name):
    text = "one two three four five six seven"
    result = tokviz.tokenize(load(name), text, max_length=5)
    kept = reference(name).decode(result.ids, skip_special_tokens=True)
    ((start, end),) = result.cuts
    assert (text[:start].strip(), end) == (kept, len(text))
    assert codes(result) == ["truncated"]
    assert count(result).characters_per_token is None
    assert codes(tokviz.tokenize(load(name), text, max_length=50)) == []


def test_a_finding_in_the_second_text_is_placed_there():
    result = tokviz.tokenize(load(BERT), "a b", pair="c d e f", max_length=7)
    assert [each.where for each in result.findings] == ["the second text, line 1, column 5"]


def test_a_length_that_leaves_no_room():
    with pytest.raises(tokviz.TokvizError, match="at least 5"):
        tokviz.tokenize(load(BERT), "a", pair="b", max_length=3)


def test_the_python_tab_follows():
    result = tokviz.tokenize(load(BERT), "Who rows?", pair="Otters row.", max_length=8)
    assert run_snippet(snippets.tokenizing(result))["ids"] == result.ids
