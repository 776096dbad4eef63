import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import given_any
from tokviz import TokvizError, parse_ids, settings
from tokviz.inputs.batches import line_up, one_row
from tokviz.inputs.ids import read_ids

ids = st.just(-100) | st.integers(0, 300_000)


def rows(text):
    return [(row.name, row.ids) for row in parse_ids(text)]


def body(values):
    return np.array2string(np.array(values), separator=", ")


ROW_FORMS = [
    *(
        lambda v, gap=gap: gap.join(map(str, v))
        for gap in [" ", ",", "，", "; ", "\r\n", "\t", "\xa0"]
    ),
    lambda v: str(tuple(v)),
    lambda v: str(list(np.array(v))),
    lambda v: "[" + ", ".join(f"tensor({each}, device='cuda:0')" for each in v) + "]",
    lambda v: " ".join(f"Array({each}, dtype=int32, weak_type=True)" for each in v),
    lambda v: " ".join(f"<tf.Tensor: shape=(), dtype=int32, numpy={each}>" for each in v),
]
ARRAY_FORMS = [
    str,
    lambda v: json.dumps(v, indent=2),
    lambda v: str(np.array(v)),
    lambda v: repr(np.array(v, np.int32)),
    lambda v: f"tensor({body(v)}, device='cuda:0',\n       dtype=torch.int32)",
    lambda v: f"Array({body(v)}, dtype=int32)",
    lambda v: f"<tf.Tensor: shape={np.shape(v)}, dtype=int64, numpy=\n{np.array(v)!r}>",
    lambda v: f"tf.Tensor(\n{np.array(v)}, shape={np.shape(v)}, dtype=int32)",
    lambda v: f"```python3\n{v}\n```",
    lambda v: f"Out[12]: {v}\ntorch.Size({list(np.shape(v))})",
]


@given(st.lists(ids, min_size=1, max_size=40), st.sampled_from(ROW_FORMS + ARRAY_FORMS))
def test_a_printed_row_parses_back(values, form):
    assert rows(form(values)) == [(None, values)]
    assert rows(f"input_ids = {form(values)}") == [("input_ids", values)]


@given(st.lists(st.lists(ids, min_size=3, max_size=3), min_size=1), st.sampled_from(ARRAY_FORMS))
def test_a_printed_batch_parses_back(batch, form):
    assert rows(form(batch)) == [(None, values) for values in batch]
    named = rows(f"{{'input_ids': {form(batch)}, \"labels\": {form(batch)}}}")
    assert named == [(name, values) for name in ("input_ids", "labels") for values in batch]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" \n", []),
        ("[]", [(None, [])]),
        ("tensor([], size=(0,), dtype=torch.int64)", [(None, [])]),
        ("tensor([1., 0.])", [(None, [1, 0])]),
        ("−100 １２", [(None, [-100, 12])]),
        ("[1]\n[2, 3]", [(None, [1]), (None, [2, 3])]),
        ("Token IDs: 1 2\nlabels: 3", [("Token IDs", [1, 2]), ("labels", [3])]),
        ("array([list([1, 2]), list([3])], dtype=object)", [(None, [1, 2]), (None, [3])]),
        ('{"text": "a 5", "tokens": ["7"], "x": null, "ids": [9]}', [("ids", [9])]),
        ("BatchEncoding(data={'input_ids': [4]})", [("input_ids", [4])]),
        ("ids=[1] shape=(1, 2) device=cuda:0 dtype=dtype('int64')", [("ids", [1])]),
    ],
)
def test_forms(text, expected):
    assert rows(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (repr(np.arange(2000)), r"“...” at line 1, column 26 .*cut short.*tolist"),
        ("1 2\n 3.5", "“3.5” at line 2, column 2 is not a whole number"),
        ("1.000", "not a whole number"),
        ("1e3", "not a whole number"),
        ("1 two 3", "“two” at line 1, column 3 is not an ID"),
        ("12ab", "“12ab”"),
        ("1-2", "is not an ID"),
        ("['1', '2']", "is not an ID"),
        ("__import__('os').getpid()", "is not an ID"),
        ("[1, 2", "column 1 is never closed"),
        ("[1, 2)", "closes no bracket"),
        ("9" * 5000, "too long for an ID"),
        ("[" * 17, "nested over 16 deep"),
        ("1 " * 1_000_001, "limit of 1,000,000 IDs"),
        (" " * 8_000_001, "limit of 8,000,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, message):
    with settings.on_server({}), pytest.raises(TokvizError, match=message):
        parse_ids(text)


@pytest.mark.parametrize(
    "lead",
    [
        "Sample 3 of the training set:",
        "12/27/2026 12:00:01 - INFO - __main__ - Sample 3 of the training set:",
        "[INFO|trainer.py:2134] 2026-12-27 12:00:01,123 >> It's step 10/500 (rank 0):",
        "[2026-12-27 12:00:01,123] [rank0]: first batch =",
        "[12:00:01] INFO:root:batch 7:",
    ],
)
@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("{'input_ids': [1, 2],\n 'labels': [3]}.", [("input_ids", [1, 2]), ("labels", [3])]),
        ("Label IDs: 1 2 3", [("Label IDs", [1, 2, 3])]),
        ("tensor([[1, 2],\n [3, 4]])", [(None, [1, 2]), (None, [3, 4])]),
    ],
)
def test_the_words_of_a_log_line_are_skipped_and_named(lead, printed, expected):
    assert rows(f"{lead} {printed}") == expected
    assert lead in read_ids(f"{lead} {printed}").notice
    assert read_ids(printed).notice is None


def test_each_line_of_a_log_has_its_own_words_which_may_name_the_row():
    text = "Sample 1 is {'input_ids': [5]}.\r\nThe labels of sample 1: [6].\r\n"
    assert rows(text) == [("input_ids", [5]), ("labels", [6])]


@pytest.mark.parametrize(
    "text",
    [
        "We got 15496 995 and then input_ids: [1]",
        "We got [15496] and then input_ids: [1]",
        "We got (15496, 995) and then: [1]",
        "ids: 5 oops, labels: [1]",
        "Sample 3 is {'input_ids': [1]} and 995",
        "Sample 3 is {'input_ids': [1, ..., 2]}.",
        "[1,\noops 2 labels: [3]]",
        "ids: 1 2\n12/27/2026 INFO labels: [3]",
        "Sample 3 of the training set",
    ],
)
def test_skipped_words_never_hide_ids(text):
    with pytest.raises(TokvizError, match=r"is not an ID|cut short"):
        parse_ids(text)


SIGNS = st.sampled_from([*"[](){}<>=:,.'\"-1 ", "tensor(", "shape=", "a"])
PHRASES = st.sampled_from(["[1, 2]", " 30 ", "ids=", "tensor([-100])", "\n"])


@given_any(
    (st.lists(SIGNS | st.text()) | st.lists(PHRASES | SIGNS, max_size=3) | st.lists(PHRASES)).map(
        "".join
    ),
    parse_ids,
)
def test_any_input_gives_rows_or_a_message(text, found):
    assert all(str(abs(each)) in text for row in found for each in row.ids)


def test_labels_and_masks_line_up_with_their_inputs():
    text = "labels=[[5, 6], [7]] attention_mask=[[1, 0], [1, 1]] input_ids=[[1, 2], [3, 4]]"
    assert [
        (row.name, row.ids, row.labels, row.attention_mask) for row in line_up(parse_ids(text))
    ] == [
        ("input_ids[0]", [1, 2], [5, 6], [1, 0]),
        ("input_ids[1]", [3, 4], None, [1, 1]),
        ("labels[0]", [5, 6], None, None),
        ("labels[1]", [7], None, None),
    ]
    assert one_row("input_ids=[1] labels=[2]") == [1]
    with pytest.raises(TokvizError, match="several rows"):
        one_row(text)
    with pytest.raises(TokvizError, match="not token IDs"):
        one_row("attention_mask=[1]")


def test_too_many_ids_are_refused_before_they_are_parsed(monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_IDS", "3")
    assert len(parse_ids("[np.int64(10), np.int64(-20), np.int64(30)]")[0].ids) == 3
    monkeypatch.delattr("tokviz.inputs.ids._words")
    with pytest.raises(TokvizError, match="over the limit"):
        parse_ids("[10, -20,30\n40]")


def test_a_rows_other_fields_are_no_ids():
    row = (
        "{'idx': 3, 'id': 77, 'score': 0.5, 'meta': {'tags': [1]}, 'input_ids': [5, 6], 'label': 1}"
    )
    rows, notice = read_ids(row)
    assert [(row.name, row.ids) for row in rows] == [("input_ids", [5, 6]), ("label", [1])]
    assert notice == "Skipped as no IDs: “idx”, “id”, “score” and “tags”."
    assert [row.ids for row in parse_ids("a = [1, 2]\nb = [3]")] == [[1, 2], [3]]
