import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from tests.support import (
    ALBERT,
    BERT,
    GPT2,
    MINILM,
    ROBERTA,
    RUST_BACKED,
    SMOL,
    T5,
    XLMR,
    assert_segment_rules,
    data_file,
    load,
    reference,
    shape,
    texts,
)
from tokviz import TokvizError, tokenize
from tokviz.core.counts import count
from tokviz.core.kinds import Kind


@pytest.mark.parametrize("name", RUST_BACKED)
@given(text=texts, add=st.booleans(), split=st.booleans())
def test_ids_are_transformers_and_segments_keep_their_rules(name, text, add, split):
    options = {"add_special_tokens": add, "split_special_tokens": split}
    result = tokenize(load(name), text, **options)
    assert result.ids == reference(name)(text, **options)["input_ids"]
    assert_segment_rules(result)


def letters(text):
    return regex.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", text).lower())


@pytest.mark.parametrize("name", RUST_BACKED)
@given(text=texts)
def test_a_segment_holds_the_text_that_its_tokens_spell(name, text):
    result = tokenize(load(name), text, add_special_tokens=False)
    for segment in result.segments:
        if Kind.UNKNOWN not in result.kinds[list(segment.tokens)]:
            spelled = b"".join(
                load(name).token_bytes(result.ids[index] for index in segment.tokens)
            )
            spelled = letters(spelled.decode(errors="ignore"))
            assert spelled in (
                letters(segment.text),
                letters(load(name).backend.normalize(segment.text)),
            )


@pytest.mark.parametrize("name", RUST_BACKED)
@given(text=texts)
def test_the_changes_turn_the_text_into_the_decoded_text(name, text):
    result = tokenize(load(name), text)
    for change in reversed(result.changes):
        assert text[change.start : change.end] == change.before
        text = text[: change.start] + change.after + text[change.end :]
    own_ids = reference(name)(result.text, add_special_tokens=False)["input_ids"]
    assert text == reference(name).decode(own_ids, clean_up_tokenization_spaces=False)
    assert bool(result.lost_chars) == any("loss" in change.reasons for change in result.changes)


def test_llama_cpp_vectors():
    inputs = data_file("llamacpp/ggml-vocab-gpt-2.gguf.inp").read_bytes().decode()
    outputs = data_file("llamacpp/ggml-vocab-gpt-2.gguf.out").read_text().splitlines()
    cases = inputs.split("\n__ggml_vocab_test__\n")[:-1]
    assert len(cases) == 46
    for text, ids in zip(cases, outputs, strict=True):
        result = tokenize(load(GPT2), text, add_special_tokens=False)
        assert result.ids == list(map(int, ids.split()))
        assert_segment_rules(result)


@pytest.mark.slow
@pytest.mark.parametrize("name", RUST_BACKED)
def test_every_emoji_sequence_is_one_segment(name):
    lines = data_file("emoji/emoji-test.txt").read_text(encoding="utf-8").splitlines()
    points = [line.partition(";")[0].split() for line in lines if line and line[0] != "#"]
    assert len(points) > 5000
    sequences = ["".join(chr(int(point, 16)) for point in each) for each in points]
    segments = tokenize(load(name), "\n".join(sequences)).segments
    edges, start = {segment.start for segment in segments}, 0
    for sequence in sequences:
        assert edges.isdisjoint(range(start + 1, start + len(sequence))), sequence
        start += len(sequence) + 1
    for sequence in sequences:
        alone = tokenize(load(name), sequence).segments
        assert [segment.text for segment in alone if segment.text] == [sequence]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (GPT2, "Hello", [("Hello", 1)]),
        (GPT2, "", []),
        (BERT, "", [("", 1), ("", 1)]),
        (GPT2, "🦀", [("🦀", 3)]),
        (GPT2, "crab 🦀", [("cr", 1), ("ab", 1), (" 🦀", 3)]),
        (GPT2, "a 語", [("a", 1), (" 語", 3)]),
        (GPT2, "a\r\nb", [("a", 1), ("\r\n", 2), ("b", 1)]),
        (ROBERTA, "a  b", [("", 1), ("a", 1), (" ", 1), (" b", 1), ("", 1)]),
        (XLMR, "a 語", [("", 1), ("a", 1), (" ", 1), ("語", 1), ("", 1)]),
        (XLMR, "語", [("", 1), ("", 1), ("語", 1), ("", 1)]),
        (BERT, "a\0b", [("", 1), ("a\0b", 1), ("", 1)]),
        (SMOL, "a\x04b", [("a", 1), ("\x04", 0), ("b", 1)]),
        (T5, "\x0bthe", [("\x0b", 0), ("the", 1), ("", 1)]),
        (T5, "\x01\x01the cat", [("\x01\x01", 0), ("the", 1), (" ", 0), ("cat", 1), ("", 1)]),
    ],
)
def test_segments(name, text, expected):
    assert shape(tokenize(load(name), text)) == expected


def test_no_character_is_doubled():
    segments = tokenize(load(GPT2), "日本語 Zażółć").segments
    assert [each.text for each in segments] == ["日", "本", "語", " Za", "ż", "ó", "ł", "ć"]
    assert segments[-1] == list(segments)[-1]
    assert segments[1:3] == list(segments)[1:3]


def test_white_space_is_never_trimmed():
    assert len(tokenize(load(GPT2), "    return x  \n").ids) == 8


@pytest.mark.slow
def test_a_bare_word_marker_stands_for_the_space_before_it():
    result = tokenize(load(XLMR), "ships , boats", add_special_tokens=False)
    spans = list(zip(result.starts.tolist(), result.ends.tolist(), strict=True))
    assert spans == [(0, 4), (4, 5), (5, 6), (6, 7), (8, 12), (12, 13)]


def test_truncation_and_padding_in_tokenizer_json_are_ignored():
    assert len(tokenize(load(MINILM), " ".join(["tide"] * 200)).ids) == 202
    assert len(tokenize(load(MINILM), "tide").ids) == 3


def test_decoding_does_not_clean_up_spaces():
    assert tokenize(load(T5), "Really ? Yes , twice !").decoded == "Really ? Yes , twice !"


@pytest.mark.parametrize(
    ("name", "text", "lost"),
    [
        (GPT2, "a\x04b \U00040000c", ""),
        (SMOL, "a\x04b \U00040000c", "\x04\U00040000"),
        (SMOL, "a\x1db", "\x1d"),
        (BERT, "Café\u00a0ÑU e\u0301\t", ""),
        (BERT, "a\0b pass\u200bword", "\0\u200b"),
        (BERT, "I like 🙂 a🙂", "🙂a🙂"),
        (BERT, "[UNK]", ""),
        (T5, "船は 朝に {x}", "船は朝に{}"),
        (XLMR, "a\u200db ﬁ", "\u200d"),
        (ALBERT, "``Élan''", ""),
    ],
)
def test_lost_characters(name, text, lost):
    result = tokenize(load(name), text)
    assert "".join(c for c, is_lost in zip(text, result.lost, strict=True) if is_lost) == lost
    assert result.lost_chars == len(lost)


@pytest.mark.parametrize(
    ("name", "text", "reasons"),
    [
        (BERT, "Sea", ("case",)),
        (BERT, "café", ("accents",)),
        (BERT, "Café", ("case", "accents")),
        (BERT, "a  b", ("white space",)),
        (XLMR, "ﬁle", ("normalization",)),
        (XLMR, "cafe\u0301", ("normalization",)),
        (T5, "a 語 b", ("loss",)),
    ],
)
def test_the_reason_for_a_change(name, text, reasons):
    assert [change.reasons for change in tokenize(load(name), text).changes] == [reasons]


def test_counts():
    sizes = count(tokenize(load(BERT), "Unbelievably small é"))
    assert (sizes.tokens, sizes.inserted, sizes.characters, sizes.bytes, sizes.words) == (
        9,
        2,
        20,
        21,
        3,
    )
    assert sizes.characters_per_token == 20 / 7
    assert sizes.tokens_per_word == 7 / 3
    assert sizes.share_of_max_length == 9 / 512
    assert count(tokenize(load(GPT2), "船は朝に出ます。 Yes")).tokens_per_word is None
    assert count(tokenize(load(BERT), "")).characters_per_token is None


def test_the_limit_is_on_utf8_and_is_a_setting(monkeypatch):
    with pytest.raises(TokvizError, match=r"limit of 16 MB.*TOKVIZ_MAX_TEXT_BYTES"):
        tokenize(load("demo"), "é" * 8_000_001)
    monkeypatch.setenv("TOKVIZ_MAX_TEXT_BYTES", "4")
    assert tokenize(load("demo"), "éé").text == "éé"
    with pytest.raises(TokvizError, match="limit of 4 bytes"):
        tokenize(load("demo"), "ééa")
    monkeypatch.setenv("TOKVIZ_MAX_TEXT_BYTES", "2MB")
    with pytest.raises(TokvizError, match="whole number of bytes"):
        tokenize(load("demo"), "a")


def test_a_missing_value_is_no_text():
    with pytest.raises(TokvizError, match="is of the type float"):
        tokenize(load("demo"), float("nan"))


def test_a_lone_surrogate_is_named():
    with pytest.raises(TokvizError, match=r"U\+D83E.*line 2, column 2"):
        tokenize(load("demo"), "a\nb\ud83e")


def test_threads_with_different_options_do_not_disturb_each_other():
    text = "one <s> two </s> three " * 20

    def ids(case):
        options = {"add_special_tokens": case % 2 == 0, "split_special_tokens": case % 4 < 2}
        return tokenize(load(ROBERTA), text, **options).ids

    expected = [ids(case) for case in range(4)]
    assert len(set(map(tuple, expected))) == 4
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ids, range(800))) == expected * 200
