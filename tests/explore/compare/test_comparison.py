import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import BERT, GPT2, ROBERTA, SMOL, T5, XLMR, codes, finding, load, reference
from tokviz import compare_texts, detokenize, tokenize
from tokviz.core import hunks as diffing
from tokviz.core.hunks import Hunk, diff
from tokviz.display.tables.comparisons import hunks_table, verdicts_table
from tokviz.explore.compare.comparison import Comparison


def verdicts(found):
    return found.same_count, found.same_positions, found.same_ids


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("The waitresses annoy him.", "The waitress annoys him.", (True, False, False)),
        ("The cat sat", "The dog sat", (True, True, False)),
        ("The cat sat", "The cat snoozed", (False, True, False)),
        ("", "", (True, True, True)),
        ("nurse", "doctor", (False, True, False)),
    ],
)
def test_verdicts(a, b, expected):
    found = compare_texts(load(GPT2), a, b)
    assert (verdicts(found), found.findings) == (expected, [])


def test_mid_sentence():
    assert compare_texts(load(GPT2), "nurse", "doctor", mid_sentence=True).same_count


def test_the_diff_and_the_shared_prefix():
    found = compare_texts(load(GPT2), "The waitresses annoy him.", "The waitress annoys him.")
    assert found.shared_prefix == 1
    assert hunks_table(found).to_numpy().tolist() == [
        [1, "“ wait” “resses”", 1, "“ waitress”", -1],
        [4, "", 3, "“s”", 1],
    ]


def test_two_unknown_emoji_are_no_honest_match():
    found = compare_texts(load(BERT), "I like 🙂", "I like 😡")
    assert found.same_ids
    assert "“🙂” and “😡”" in finding(found, "same-ids-different-text").message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ("10 km", "10\u00a0km", "B has an extra no-break space (U+00A0)"),
        ("cafe\u0301", "café", "A writes accents as separate marks (NFD)"),
        ("Answer:", "Answer: ", "B ends in “ ”"),
    ],
)
def test_what_the_eye_cannot_see_is_named(a, b, words):
    assert words in finding(compare_texts(load(GPT2), a, b), "invisible-difference").message
    erased = compare_texts(load(XLMR), a, b)
    assert codes(erased) == ["same-ids-different-text"]
    assert words in erased.findings[0].message


rows = st.lists(st.integers(0, 3), max_size=120).map(lambda ids: np.array(ids, np.int64))


@given(rows, rows, st.sampled_from([3, 4096]))
def test_the_hunks_turn_one_row_into_the_other(a, b, exact_up_to):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diffing, "_EXACT_UP_TO", exact_up_to)
        hunks = diff(a, b)
    edited = a.tolist()
    for old, new in reversed(hunks):
        edited[old.start : old.stop] = b[new.start : new.stop].tolist()
    assert edited == b.tolist()


def test_long_rows_are_aligned_across_a_long_insertion():
    a = np.random.default_rng(0).integers(1, 50_000, 60_000)
    b = np.concatenate([[0], a[:20_000], np.zeros(9_000, np.int64), a[20_000:], [0]])
    assert diff(a, b) == [
        Hunk(range(0), range(1)),
        Hunk(range(0), range(20_001, 29_001)),
        Hunk(range(0), range(69_001, 69_002)),
    ]


def test_many_pairs():
    table = verdicts_table(load(BERT), [("NA", "007"), ("a 🙂", "a 😡")])
    assert table.to_numpy().tolist() == [
        ["NA", "007", 3, 4, False, True, False, 1, ""],
        ["a 🙂", "a 😡", 4, 4, True, True, True, 4, "same-ids-different-text text-lost"],
    ]


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        (T5, "The dog ate the bone.", "The dog chased the bone.", True),
        (T5, "The cat ate fish.", "The waitress saw fish.", False),
        (SMOL, "I have 5 cats.", "I have tabby cats.", True),
        (GPT2, "a  b", "a b", False),
        (GPT2, "船は朝に出ます。", "風が強すぎる場合は、明日まで待ちます。", None),
        (BERT, "a b", "渡轮 早上", None),
        (T5, "a,b,c", "abc", None),
    ],
)
def test_same_positions(name, a, b, expected):
    assert compare_texts(load(name), a, b).same_positions is expected


WORDS = ["a", "ate", "dog", "chased", "5", "12", "tabby", "waitress", "żółw", "(x)", "end."]
word_pairs = st.lists(
    st.tuples(st.sampled_from(WORDS), st.sampled_from(WORDS)), min_size=2, max_size=3
)


@pytest.mark.parametrize("name", [SMOL, ROBERTA, BERT, T5])
@given(pairs=word_pairs)
def test_positions_are_the_token_counts_of_each_prefix_of_words(name, pairs):
    def counts(words):
        return [len(reference(name).tokenize(" ".join(words[:end]))) for end in range(len(words))]

    a, b = zip(*pairs, strict=True)
    found = compare_texts(load(name), " ".join(a), " ".join(b))
    assert found.same_positions == (counts(a) == counts(b))


@pytest.mark.parametrize("name", [BERT, ROBERTA, T5])
@pytest.mark.parametrize("text", ["The cat sat.", "A well-known cat ate, didn't it?"])
def test_a_text_against_its_own_ids(name, text):
    def against(ids):
        return Comparison(tokenize(load(name), text), detokenize(load(name), ids).tokens)

    found = against(reference(name)(text)["input_ids"])
    assert (verdicts(found), found.findings) == ((True, True, True), [])
    bare = against(reference(name)(text, add_special_tokens=False)["input_ids"])
    assert bare.same_positions == (name == T5)  # it alone puts nothing before the text
