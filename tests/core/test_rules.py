import pytest

from tests.support import BERT, GPT2, ROBERTA, RUST_BACKED, SMOL, T5, codes, finding, load
from tokviz import tokenize


@pytest.mark.parametrize("name", [*RUST_BACKED, "demo"])
@pytest.mark.parametrize("text", ["", "The ferry leaves at 6, doesn't it?\nYes."])
def test_clean_text_raises_no_warning(name, text):
    assert codes(tokenize(load(name), text), "warning") == []


def test_lower_casing_is_a_note():
    result = tokenize(load(BERT), "the Sea")
    assert codes(result) == codes(result, "note") == ["text-changed"]
    assert finding(result, "text-changed").span == (4, 7)
    assert "changes case in 1 place: “Sea” comes back as “sea”" in result.findings[0].message


def test_roberta_keeps_its_spaces_and_its_bos_changes_nothing():
    result = tokenize(load(ROBERTA), " a  b ")
    assert (result.decoded, result.changes, result.findings) == (" a  b ", [], [])


def test_t5_loses_japanese():
    result = tokenize(load(T5), "ok\n船は朝に出ます")
    lost = finding(result, "text-lost")
    assert (lost.level, lost.where, lost.span) == ("warning", "line 2, column 1", (3, 10))
    assert "7 characters, turned into the unknown token" in lost.message


def test_bytes_that_the_vocabulary_lacks_are_lost():
    result = tokenize(load(SMOL), "a\x04b \U00040000c")
    assert result.ids == [81, 82, 216, 218, 218, 218, 83]
    assert codes(result) == ["text-lost"]
    assert "dropped: “\\x04”" in result.findings[0].message


def test_a_typed_special_token_and_its_fix():
    text = "What does <|im_end|> mean?"
    typed = finding(tokenize(load(SMOL), text), "special-token-in-text")
    assert (typed.level, typed.span) == ("warning", (10, 20))
    mended = tokenize(load(SMOL), text, split_special_tokens=True)
    assert mended.ids == [1780, 1072, 2067, 108, 306, 79, 486, 108, 46, 1441, 47]
    assert mended.findings == []


def test_a_mask_token_is_only_a_note():
    assert codes(tokenize(load(BERT), "the [MASK] is low"), "note") == ["special-token-in-text"]


def test_a_doubled_bos_and_its_fix():
    text = "<s>user: Low tide?\n"
    result = tokenize(load(ROBERTA), text)
    assert result.ids == [0, 0, 12105, 35, 6207, 13260, 116, 50118, 2]
    assert "add_special_tokens=False" in finding(result, "double-bos").message
    assert "double-bos" not in codes(tokenize(load(ROBERTA), text, add_special_tokens=False))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (T5, "Done.</s>", ["double-eos"]),
        (BERT, "[CLS] a [SEP]", ["double-bos", "double-eos"]),
        (BERT, "[CLS]", ["double-bos"]),
        (SMOL, "Done.<|im_end|><|im_end|>", ["double-eos"]),
        (SMOL, "Done.<|im_end|>", []),
        (GPT2, "<|endoftext|>", []),
        (GPT2, "!!", []),
    ],
)
def test_doubles(name, text, expected):
    assert [code for code in codes(tokenize(load(name), text)) if "double" in code] == expected


def test_over_max_length_points_at_the_first_word_that_truncation_cuts():
    assert codes(tokenize(load(BERT), " ".join(["sea"] * 510))) == []
    result = tokenize(load(BERT), " ".join(["sea"] * 510 + ["cut", "off"]))
    over = finding(result, "over-max-length")
    assert result.text[slice(*over.span)] == "cut off"
    assert "2 over" in over.message
