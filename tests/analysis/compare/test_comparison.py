import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import BERT, GPT2, XLMR, codes, finding, load
from tokviz import compare_texts
from tokviz.analysis.compare import hunks as diffing
from tokviz.analysis.compare.hunks import Hunk, diff
from tokviz.display.tables.comparisons import hunks_table, verdicts_table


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
