"""The audit's IDs and labels are those of the real TRL, or a finding says why not."""

import pytest

import tokviz
from tests.support import (
    BERT,
    GPT2,
    SMOL,
    T5,
    codes,
    ids_and_masks,
    needs,
    record_of,
    trl_templates,
)
from tests.training.trainers import own_tokenizer, trainer, turns
from tokviz.core.objects import as_tokenizer
from tokviz.examples.setup import Setup

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{% if m.role == 'assistant' %}{% generation %} "
    "{{ m.content }}.{% endgeneration %}{% else %} {{ m.content }}.{% endif %}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
Q, A, _, B = turns("Why", "So", "", "No")

pytestmark = needs("trl>=1.20")  # that is the one whose behaviour is predicted


@pytest.fixture(scope="module", params=[GPT2, BERT, T5])
def tokenizer(request):
    found = own_tokenizer(request.param, TEMPLATE)
    found.eos_token = found.eos_token or found.sep_token
    found.name_or_path = ""  # it serves a causal model here
    return found


def predicted(tokenizer, row, loss="replies"):
    audited = record_of(Setup(as_tokenizer(tokenizer), loss=loss), row)
    assert audited.error is None
    return ids_and_masks(audited)


def real(kind, tokenizer, row, **settings):
    found = trainer(kind, [row, row], tokenizer, **settings)
    batch = found.data_collator([found.train_dataset[0]])
    masks = batch["labels"] != -100 if "labels" in batch else batch["completion_mask"]
    rows = zip(batch["input_ids"], masks, batch["attention_mask"].bool(), strict=True)
    return [(ids[kept].tolist(), mask[kept].int().tolist()) for ids, mask, kept in rows]


STRINGS = {"prompt": "The sky is", "completion": " blue"}
MESSAGES = {"prompt": [Q, B, Q], "completion": [A]}
SAME = {
    "messages, by default": ("SFT", {"messages": [Q, A, Q, B]}, "all", {}),
    "messages": (
        "SFT",
        {"messages": [Q, A, Q, B], "tools": []},
        "replies",
        {"assistant_only_loss": True},
    ),
    "text": ("SFT", {"text": "The sky."}, "replies", {}),
    "strings": ("SFT", STRINGS, "replies", {}),
    "strings that merge": ("SFT", {"prompt": "The sk", "completion": "y is"}, "replies", {}),
    "strings, all": ("SFT", STRINGS, "all", {"completion_only_loss": False}),
    "completion": ("SFT", MESSAGES, "replies", {}),
    "completion, all": ("SFT", MESSAGES, "all", {"completion_only_loss": False}),
    "ids": ("SFT", {"input_ids": [500, 600], "labels": [-100, 600]}, "replies", {}),
    "kto": ("KTO", MESSAGES | {"label": False}, "all", {}),
    "kto, strings": ("KTO", STRINGS | {"label": True}, "replies", {}),
    "dpo": ("DPO", {"prompt": [Q], "chosen": [A], "rejected": [B]}, "all", {}),
    "dpo, one merges": (
        "DPO",
        {"prompt": "It is a", "chosen": "n egg", "rejected": " hen"},
        "replies",
        {},
    ),
    "dpo, whole": ("DPO", {"chosen": [Q, A], "rejected": [Q, B]}, "replies", {}),
    "dpo, whole strings": ("DPO", {"chosen": "It is blue", "rejected": "It is red"}, "replies", {}),
}


@pytest.mark.parametrize("case", SAME)
def test_each_shape_gets_trls_ids_and_labels(case, tokenizer):
    kind, row, loss, settings = SAME[case]
    assert predicted(tokenizer, row, loss) == real(kind, tokenizer, row, **settings)
    assert "trainer-differs" not in codes(tokviz.audit_dataset(tokenizer, [row]))


def test_trls_own_template_also_trains_the_newline_after_a_reply():
    tokenizer, row = own_tokenizer(SMOL, trl_templates()["qwen2_5"]), {"messages": [Q, A]}
    ((ids, mask),) = predicted(tokenizer, row)
    assert real("SFT", tokenizer, row, assistant_only_loss=True) == [(ids, [*mask[:-1], 1])]


SHAREGPT = [{"from": "human", "value": "Why"}, {"from": "gpt", "value": "So"}]
DIFFERENT = {
    "a prompt beside messages": ("SFT", {"messages": [Q, A], "prompt": "Why"}, "warning"),
    "a prompt beside a text": ("SFT", {"text": "So", "prompt": "Why"}, "warning"),
    "a text beside strings": ("SFT", STRINGS | {"text": "a"}, "warning"),
    "a string and messages": ("SFT", {"prompt": "Why", "completion": [A]}, "warning"),
    "messages and a string": ("SFT", {"prompt": [Q], "completion": "So"}, "warning"),
    "a string and two lists": ("DPO", {"prompt": "Why", "chosen": [A], "rejected": [B]}, "warning"),
    "a list and two strings": ("DPO", {"prompt": [Q], "chosen": "So", "rejected": "No"}, "warning"),
    "a label as text": ("KTO", STRINGS | {"label": "false"}, "warning"),
    "sharegpt": ("SFT", {"conversations": SHAREGPT}, "note"),
    "conversations with roles": ("SFT", {"conversations": [Q, A]}, "note"),
    "alpaca": ("SFT", {"instruction": "Why", "output": "So"}, "note"),
    "system": ("SFT", {"messages": [Q, A], "system": "Be brief"}, "note"),
    "json": ("SFT", {"messages": '[{"role": "user", "content": "Why"}]'}, "note"),
    "weight": ("SFT", {"messages": [Q, B | {"weight": 0}, Q, A]}, "note"),
    "a mask": ("SFT", {"input_ids": [500, 600], "completion_mask": [0, 1]}, "note"),
    "kto_tag": ("KTO", {"messages": [Q, A], "kto_tag": True}, "note"),
    "messages as the prompt": ("DPO", {"messages": [Q], "chosen": [A], "rejected": [B]}, "note"),
}


@pytest.mark.parametrize("case", DIFFERENT)
def test_where_trl_fails_or_differs_a_finding_says_so(case):
    (kind, row, level), tokenizer = DIFFERENT[case], own_tokenizer()
    loss, settings = ("replies", {"assistant_only_loss": True}) if case == "weight" else ("all", {})
    try:
        theirs = real(kind, tokenizer, row, **settings)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError):
        theirs = None
    loss = "replies" if "completion" in row else loss
    assert predicted(tokenizer, row, loss) != theirs
    assert "trainer-differs" in codes(tokviz.audit_dataset(tokenizer, [row]), level)
