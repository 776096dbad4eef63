import pytest
import sentencepiece

from tests.support import BERT, GPT2, T5, hub_file, load
from tokviz import explain
from tokviz.display.tables.explanations import stages_table, steps_table
from tokviz.explore.explain.reasons import best_two_splits


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        (GPT2, "a waitresses", "stops at “ wait” + “resses”, because no two neighbours"),
        (GPT2, " the", "stops because one token is left"),
        (GPT2, "<|endoftext|>", "matched whole"),
        (BERT, "an unbox", "The whole word “unbox” is not in the vocabulary"),
        (BERT, "box", "“box” is in the vocabulary"),
        (BERT, "a🙂", "all of it becomes “[UNK]”"),
        (T5, "ships", "The runner-up is “▁ship” + “s”, at -"),
        (T5, "船", "lacks a character"),
        (T5, "", "no text"),
    ],
)
def test_the_reason(name, text, words):
    assert words in explain(load(name), text).reason


@pytest.mark.parametrize("word", ["ships", "waitresses", "unbelievably", "tokenizer", "1234567"])
def test_the_two_best_splits_are_sentencepieces(word):
    native = sentencepiece.SentencePieceProcessor(model_proto=hub_file(T5, "spiece.model"))
    expected = native.nbest_encode_as_pieces(word, 2)
    splits = best_two_splits(load(T5).backend, f"▁{word}")
    assert [list(split.pieces) for split in splits] == expected
    scores = [sum(map(native.get_score, native.piece_to_id(each))) for each in expected]
    assert [split.score for split in splits] == pytest.approx(scores)


def test_japanese_steps_are_readable():
    found = explain(load(GPT2), "の東")
    assert steps_table(found)["gives"].iloc[-1] == r"の\xe6 · \x9d · \xb1"
    assert stages_table(found)["output"][2] == "“の東”"
