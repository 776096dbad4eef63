import json

import numpy as np
import pytest

from tests.support import (
    BERT,
    GPT2,
    ROBERTA,
    SMOL,
    T5,
    codes,
    finding,
    load,
    reference,
    reported_fault,
)
from tokviz import TokvizError, check_batch, detokenize
from tokviz.examples.labels import Use

TEXTS = ["The ferry leaves at seven.", "Yes."]


def causal(name=SMOL, side="right"):
    """As a careful collator makes it."""
    tokenizer = reference(name)
    rows = [tokenizer(text + tokenizer.eos_token)["input_ids"] for text in TEXTS]
    width = max(map(len, rows))

    def padded(values, filler):
        padding = [[filler] * (width - len(row)) for row in values]
        parts = (values, padding) if side == "right" else (padding, values)
        return np.array([a + b for a, b in zip(*parts, strict=True)])

    return {
        "input_ids": padded(rows, tokenizer.eos_token_id),
        "attention_mask": padded([[1] * len(row) for row in rows], 0),
        "labels": padded(rows, -100),
    }


@pytest.mark.parametrize("name", [SMOL, GPT2])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_healthy_causal_batch(name, side):
    batch = causal(name, side)
    checked = check_batch(load(name), batch)
    assert checked.findings == []
    trained = [(row.uses == Use.TRAINED).tolist() for row in checked.rows]
    assert trained == (batch["labels"] != -100).tolist()
    del batch["labels"]
    assert codes(check_batch(load(name), batch)) == ["right-padded"] * (side == "right")


def test_transformers_own_collator_hides_the_stop_token_where_it_pads():
    from transformers import DataCollatorForLanguageModeling

    collate = DataCollatorForLanguageModeling(reference(SMOL), mlm=False, return_tensors="np")
    batch = collate([reference(SMOL)(f"{text}<|im_end|>") for text in TEXTS])
    found = check_batch(load(SMOL), batch).findings
    assert [(each.code, each.place.row) for each in found] == [
        ("stop-token-not-trained", 1),
        ("stop-token-not-trained", 2),
    ]
    assert "mask by attention_mask" in found[0].message


def test_labels_masked_by_the_pad_id_hide_the_stop_token():
    batch = {"input_ids": [41462, 30, 2, 2], "attention_mask": [1, 1, 1, 0]}
    right = check_batch(load(SMOL), batch | {"labels": [-100, 30, 2, -100]})
    assert list(right.rows[0].uses) == [Use.NOT_TRAINED, Use.TRAINED, Use.TRAINED, Use.NOT_ATTENDED]
    assert right.findings == []
    (found,) = check_batch(load(SMOL), batch | {"labels": [41462, 30, -100, -100]}).findings
    assert (found.where, "mask by attention_mask" in found.message) == ("position 2", True)


@pytest.mark.parametrize("case", ["labels-all-ignored", "labels-shifted-twice"])
def test_reported_faults(case):
    fault = reported_fault(case)
    assert codes(check_batch(load(SMOL), fault["input"]["batch"])) == [fault["finding"]]


@pytest.mark.parametrize("has_mask", [True, False])
def test_trained_padding(has_mask):
    batch = causal()
    batch["labels"] = batch["input_ids"]
    if not has_mask:
        del batch["attention_mask"]
    found = finding(check_batch(load(SMOL), batch), "padding-trained")
    assert (found.where, found.place.row) == ("input_ids[1], position 3", 2)


def test_each_packed_document_needs_its_stop_token():
    ids, positions = [10539, 30, 10539, 30, 2], [0, 1, 0, 1, 2]
    batch = {"input_ids": [ids], "labels": [ids]}
    assert codes(check_batch(load(SMOL), batch)) == []
    packed = check_batch(load(SMOL), batch | {"position_ids": [positions]})
    assert finding(packed, "stop-token-not-trained").where == "position 1"


def test_a_bos_inside_a_row_but_not_at_the_start_of_a_document_or_a_turn():
    assert codes(check_batch(load(ROBERTA), {"input_ids": [0, 31414, 0, 232, 2]})) == ["inner-bos"]
    assert codes(check_batch(load(ROBERTA), {"input_ids": [0, 31414, 2, 0, 232, 2]})) == []
    chat = reference(SMOL).apply_chat_template([{"role": "user", "content": "Hi"}])
    assert codes(check_batch(load(SMOL), chat)) == []


def test_an_encoder_decoders_labels_are_their_own_text():
    options = {"padding": "max_length", "max_length": 10}
    batch = dict(reference(T5)(TEXTS, text_target=TEXTS[::-1], **options))
    assert set(codes(check_batch(load(T5), batch))) == {"padding-trained"}
    batch["labels"] = [[each or -100 for each in row] for row in batch["labels"]]
    checked = check_batch(load(T5), batch)
    source, _, target, _ = checked.rows
    assert (checked.findings, target.text) == ([], "Yes.</s>")
    assert ((source.uses <= Use.OTHER_LABEL).sum(), (target.uses == Use.TRAINED).sum()) == (0, 3)


def test_class_labels_are_no_tokens_and_a_masked_label_is_named():
    batch = dict(reference(BERT)(TEXTS, padding=True))
    for_words = [[3 * on or -100 for on in row] for row in batch["attention_mask"]]
    for labels in ([1, 0], for_words):
        checked = check_batch(load(BERT), batch | {"labels": labels})
        assert (checked.findings, len(checked.rows), checked.other_rows) == ([], 2, [])
    assert checked.rows[0].shading.legend[-1][0] == "class 3"
    masked = check_batch(load(BERT), {"input_ids": [101, 103, 102], "labels": [-100, 4937, -100]})
    assert (masked.findings, masked.rows[0].shading.legend[-1][0]) == ([], "label “cat” (4937)")
    assert codes(check_batch(load(BERT), batch)) == []


@pytest.mark.parametrize("labels", [[30, 2], [500, 600, 700]])
def test_labels_that_do_not_line_up_are_named(labels):
    batch = {"input_ids": [10539, 30, 2], "labels": labels}
    assert codes(check_batch(load(SMOL), batch)) == ["labels-unaligned"]


@pytest.mark.parametrize(
    "printed",
    [
        "Input IDs: [10539, 30, 2]\nLabels: [10539, 30, -100]",
        "input_ids=[10539, 30, 2] label_ids=[10539, 30, -100]",
        json.dumps({"input_ids": [10539, 30, 2], "completion_mask": [1, 1, 0]}),
        json.dumps({"input_ids": [10539, 30, 2], "assistant_masks": [1, 1, 0]}),
        "input_ids tensor([[10539, 30, 2]])\nlabels tensor([[10539, 30, -100]])",
        "[rank0]: input_ids [10539, 30,\n[rank0]: 2]\n[rank0]: labels [10539, 30, -100]",
        '>>> batch["input_ids"]\n[10539, 30, 2]\n>>> print(batch["labels"][0])\n[10539, 30, -100]',
        ">>> input_ids = [10539, 30, 2]\n>>> labels = [10539, 30, -100]",
    ],
)
def test_every_printed_form_gives_the_findings_of_the_batch(printed):
    expected = check_batch(load(SMOL), {"input_ids": [10539, 30, 2], "labels": [10539, 30, -100]})
    assert codes(expected) == ["stop-token-not-trained"]
    assert check_batch(load(SMOL), printed).findings == expected.findings


def test_one_row_of_ids_has_the_findings_of_detokenize():
    assert (
        check_batch(load(GPT2), "8583 60000").findings
        == detokenize(load(GPT2), [8583, 60000]).findings
    )


@pytest.mark.parametrize("batch", [[1, 2], {}, {"input_ids": [[1.5]]}, {"input_ids": "a"}])
def test_what_is_no_batch(batch):
    with pytest.raises(TokvizError, match="Give"):
        check_batch(load(GPT2), batch)
