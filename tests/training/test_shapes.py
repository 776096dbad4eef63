"""The shapes that TRL does not take, against transformers, and what is wrong with a row."""

import pytest

from tests.support import (
    BERT,
    GPT2,
    SMOL,
    T5,
    codes,
    finding,
    ids_and_masks,
    load,
    record_of,
    reference,
)
from tokviz import TokvizError, audit_dataset
from tokviz.examples.setup import Setup

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{% if m.role == 'assistant' %}{% generation %} "
    "{{ m.content }}.{% endgeneration %}{% else %} {{ m.content }}.{% endif %}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
Q, A, B = (
    {"role": r, "content": c}
    for r, c in [("user", "Why"), ("assistant", "So"), ("assistant", "No")]
)
TOKENIZERS = [GPT2, BERT, T5]


def sequences(name, row, shape):
    audited = record_of(Setup(load(name), TEMPLATE), row)
    assert (audited.error, audited.shape) == (None, shape)
    return ids_and_masks(audited)


def rendered(name, messages, **options):
    return reference(name).apply_chat_template(messages, chat_template=TEMPLATE, **options)


@pytest.mark.parametrize("name", TOKENIZERS)
@pytest.mark.parametrize(
    ("row", "shape"),
    [
        ({"messages": [Q, A], "tools": []}, "messages"),
        (
            {"conversations": [{"from": "human", "value": "Why"}, {"from": "gpt", "value": "So"}]},
            "sharegpt",
        ),
        ({"instruction": "Why", "input": "", "output": "So"}, "alpaca"),
    ],
)
def test_conversations(name, row, shape):
    expected = rendered(name, [Q, A], return_assistant_tokens_mask=True)
    assert sequences(name, row, shape) == [(expected["input_ids"], expected["assistant_masks"])]


def test_sharegpts_preference_pairs():
    said = [{"from": f, "value": v} for f, v in [("human", "Why"), ("gpt", "So"), ("gpt", "No")]]
    row = {"conversations": said[:1], "chosen": said[1], "rejected": said[2]}
    as_trl_takes_it = {"prompt": [Q], "chosen": [A], "rejected": [B]}
    assert sequences(GPT2, row, "preference") == sequences(GPT2, as_trl_takes_it, "preference")


def test_a_message_with_no_weight_is_not_trained():
    ((ids, mask),) = sequences(GPT2, {"messages": [Q, B | {"weight": 0}, Q, A]}, "messages")
    assert (
        reference(GPT2).decode([each for each, on in zip(ids, mask, strict=True) if on]) == " So."
    )


@pytest.mark.parametrize(
    ("beside", "mask"),
    [
        ({}, [1, 1, 1]),
        ({"labels": [-100, 30, 2]}, [0, 1, 1]),
        ({"completion_mask": [0, 0, 1]}, [0, 0, 1]),
    ],
)
def test_rows_of_ids(beside, mask):
    ids = [10539, 30, 2]
    assert sequences(SMOL, {"input_ids": ids, **beside}, "input_ids") == [(ids, mask)]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ({"prompt": [Q], "chosen": None, "rejected": [A]}, "“chosen” is null or missing"),
        ({"prompt": "a", "chosen": "b", "rejected": None}, "“rejected” is null or missing"),
        ({"prompt": [Q], "completion": None}, "“completion” is null or missing"),
        ({"prompt": None, "completion": "b"}, "“prompt” is null or missing"),
        ({"instruction": "a", "output": None}, "“output” is null or missing. Give a string."),
        ({"messages": None}, "“messages” is null or missing. Give a list of messages."),
        ({"prompt": "a", "completion": 5}, "“completion” is of the type int"),
        ({"prompt": [Q], "chosen": [], "rejected": [A]}, "“chosen” is an empty list"),
        ({"text": ["a"]}, "“text” is of the type list. Give a string."),
    ],
)
def test_a_rows_fault_names_its_field(row, said):
    (found,) = audit_dataset(load("demo"), [row]).findings
    assert (found.code, said in found.message) == ("bad-row", True)


def test_a_string_prompt_with_list_answers_is_counted():
    row = {"prompt": "tide " * 300, "chosen": [A], "rejected": [B]}
    audit = audit_dataset(load("demo"), [row])
    assert (audit.totals["longest"] > 300, codes(audit)) == (True, ["trainer-differs"])


@pytest.mark.parametrize("prompt", [[Q], "Why"])
def test_prompts_alone_are_healthy(prompt):
    audit = audit_dataset(load("demo"), [{"prompt": prompt, "answer": "So"}])
    assert (audit.findings, audit.totals["no_trained_token"]) == ([], 0)
    assert "such as GRPO" in audit.setting


def test_the_loss_is_said_and_can_be_on_every_token():
    replies, every = (
        audit_dataset(load("demo"), [[Q, A]], loss=each) for each in ("replies", "all")
    )
    assert (
        replies.totals["trained_tokens"] < every.totals["trained_tokens"] == every.totals["tokens"]
    )
    assert "Loss: the replies. TRL trains every token, unless" in replies.setting
    with pytest.raises(TokvizError, match="The loss is 'some'"):
        audit_dataset(load("demo"), [[Q, A]], loss="some")


def test_rows_that_differ_only_past_the_cut_are_repeats():
    rows = [{"text": text} for text in ("a b c d", "x", "a b c e")]
    assert "duplicate-row" not in codes(audit_dataset(load(GPT2), rows))
    audit = audit_dataset(load(GPT2), rows, max_length=3)
    assert "(row 3): It has the same IDs as row 1," in str(finding(audit, "duplicate-row"))
    assert ["duplicate-row" in each for each in audit.rows["codes"]] == [False, False, True]
