"""The IDs and the mask of each shape, against what TRL's trainers do with transformers."""

import pytest

from tests.support import BERT, GPT2, SMOL, T5, load, reference
from tokviz.datasets.rows import audit_rows
from tokviz.inputs.rows import numbered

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
    (audited,) = audit_rows(load(name), numbered([row]), TEMPLATE)
    assert (audited.error, audited.shape) == (None, shape)
    return [(each.result.ids, each.mask) for each in audited.sequences]


def rendered(name, messages, **options):
    return reference(name).apply_chat_template(messages, chat_template=TEMPLATE, **options)


def completed(name, prompt, completion):
    """The completion begins where the IDs of the prompt alone and of the whole part ways."""
    if isinstance(prompt, str):
        whole = prompt + completion + (reference(name).eos_token or "")
        start, ids = (reference(name)(text)["input_ids"] for text in (prompt, whole))
    else:
        start = rendered(name, prompt, add_generation_prompt=True)["input_ids"]
        ids = rendered(name, prompt + completion)["input_ids"]
    differences = (at for at, (a, b) in enumerate(zip(start, ids, strict=False)) if a != b)
    shared = next(differences, len(start)) if prompt else 0
    return ids, [0] * shared + [1] * (len(ids) - shared)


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


@pytest.mark.parametrize("name", TOKENIZERS)
@pytest.mark.parametrize(
    ("prompt", "chosen", "rejected"),
    [([Q, B, Q], [A], [B]), ("The sky is", " blue", " green"), ("The sky is ", "blue", "green")],
)
def test_completions(name, prompt, chosen, rejected):
    good, bad = (completed(name, prompt, each) for each in (chosen, rejected))
    row = {"prompt": prompt, "completion": chosen}
    assert sequences(name, row, "prompt-completion") == [good]
    assert sequences(name, row | {"label": False}, "kto") == [good]
    pair = {"prompt": prompt, "chosen": chosen, "rejected": rejected}
    assert sequences(name, pair, "preference") == [good, bad]
    if prompt != "The sky is ":
        whole = {"chosen": prompt + chosen, "rejected": prompt + rejected}
        assert sequences(name, whole, "preference") == [good, bad]


@pytest.mark.parametrize("name", TOKENIZERS)
def test_plain_text(name):
    assert sequences(name, {"text": "The sky."}, "text") == [completed(name, "", "The sky.")]


def test_sharegpts_preference_pairs():
    said = [{"from": f, "value": v} for f, v in [("human", "Why"), ("gpt", "So"), ("gpt", "No")]]
    row = {"conversations": said[:1], "chosen": said[1], "rejected": said[2]}
    assert sequences(GPT2, row, "preference") == [completed(GPT2, [Q], [each]) for each in (A, B)]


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
