"""Tokenizers that the user has in memory."""

import pytest
import tokenizers
from transformers import AutoTokenizer

import tokviz
from tests.support import BERT, SMOL, T5, WAV2VEC2, reference
from tests.test_mistakes import CALLS, HI
from tokviz.core.objects import as_tokenizer

TEXT = "A zorblax ate 12 figs."


@pytest.mark.parametrize("name", [SMOL, BERT, T5, WAV2VEC2])
def test_it_is_taken_as_it_is_at_that_moment(name):
    live = AutoTokenizer.from_pretrained(name)
    before = tokviz.tokenize(live, TEXT)
    assert before.ids == live(TEXT).input_ids
    assert as_tokenizer(live) is before.tokenizer
    live.add_tokens(["zorblax"])
    assert tokviz.tokenize(live, TEXT).ids == live(TEXT).input_ids != before.ids
    assert tokviz.tokenize(before.tokenizer, TEXT).ids == before.ids
    for template in ("{{ messages[0].content }}!", "{{ messages[0].content }}?"):
        live.chat_template = template
        assert tokviz.render_chat(live, HI).text == live.apply_chat_template(HI, tokenize=False)


def test_every_function_takes_it_and_none_changes_it():
    live = AutoTokenizer.from_pretrained(SMOL)
    live.backend_tokenizer.enable_truncation(3)
    before = live.backend_tokenizer.to_str()
    calls = CALLS | {tokviz.check_batch: ["1"], tokviz.audit_dataset: [[{"text": "a"}]]}
    for function, arguments in (calls | {tokviz.check_model: []}).items():
        function(live, *arguments)
    tokviz.tokenize(live, "a b", pair="c", max_length=2, split_special_tokens=True)
    assert tokviz.measure_corpus([live], [__file__])["tokens"].sum() > 100
    assert (live.backend_tokenizer.to_str(), live.split_special_tokens) == (before, False)


def test_a_pipeline_of_the_tokenizers_library():
    live = tokenizers.Tokenizer.from_pretrained(BERT)
    assert tokviz.tokenize(live, TEXT).ids == live.encode(TEXT).ids
    live.normalizer.lowercase = False
    assert tokviz.tokenize(live, TEXT).ids == live.encode(TEXT).ids


@pytest.mark.parametrize("name", [SMOL, BERT, T5])
def test_what_is_saved_loads_in_transformers(name, tmp_path):
    grown = tokviz.add_tokens(reference(name), ["zorblax"])
    grown.save(tmp_path / "saved")
    again = AutoTokenizer.from_pretrained(tmp_path / "saved")
    assert again(TEXT).input_ids == tokviz.tokenize(grown, TEXT).ids
    assert again.chat_template == reference(name).chat_template
