"""Every stock collator, used rightly, raises no warning: as an object, and as printed text."""

from functools import partial

import pytest

import tokviz
from tests.support import BERT, GPT2, ROBERTA, SMOL, T5, codes, has, load, reference
from tests.training.trainers import printed, talks, torch, transformers, trl

TEXTS = [each[1]["content"].replace("船は朝に出ます。🦀", "The boat") for each in talks(6)]


def encoded(name, end="", **more):
    rows = [dict(reference(name)(text + end)) for text in TEXTS]
    return [row | {key: make(row["input_ids"]) for key, make in more.items()} for row in rows]


def stock(name, tokenizer, **options):
    return getattr(transformers, f"DataCollator{name}")(reference(tokenizer), **options)


def blocks(size, name=GPT2):
    """As run_clm makes them."""
    ids = reference(name)(" ".join(each[1]["content"] for each in talks(40)))["input_ids"]
    rows = [ids[at : at + size] for at in range(0, len(ids) - size, size)]
    return [{"input_ids": row, "labels": row, "attention_mask": [1] * size} for row in rows]


def chats():
    return [
        {"input_ids": reference(SMOL).apply_chat_template(each)["input_ids"]} for each in talks(4)
    ]


def choices():
    return [dict(reference(BERT)(["Why?"] * 3, TEXTS[:3]), label=at) for at in (2, 0)]


def pairs():
    rows = [each["input_ids"] for each in chats()]
    ids = "ids" if has("trl>=1") else "input_ids"
    return [{f"chosen_{ids}": rows[0], f"rejected_{ids}": row, "margin": 0.5} for row in rows[1:]]


def flattening(**options):
    return transformers.DataCollatorWithFlattening(**options)(chats())


BATCHES = {
    "blocks": (GPT2, lambda: transformers.default_data_collator(blocks(32))),
    "one block": (GPT2, lambda: transformers.DefaultDataCollator()(blocks(48)[2:3])),
    "causal": (SMOL, lambda: stock("ForLanguageModeling", SMOL, mlm=False)(blocks(20, SMOL))),
    "classes": (BERT, lambda: stock("WithPadding", BERT)(encoded(BERT, label=len))),
    "regression": (
        BERT,
        lambda: stock("WithPadding", BERT)(encoded(BERT, label=lambda ids: 5 / len(ids))),
    ),
    "several labels": (
        BERT,
        lambda: stock("WithPadding", BERT)(encoded(BERT, label=lambda _: [0.0, 1.0])),
    ),
    "answers": (
        BERT,
        lambda: stock("WithPadding", BERT)(encoded(BERT, start_positions=len, end_positions=len)),
    ),
    "tags": (
        BERT,
        lambda: stock("ForTokenClassification", BERT)(
            encoded(BERT, labels=lambda ids: [-100, *[0] * (len(ids) - 2), -100])
        ),
    ),
    "choices": (BERT, lambda: stock("ForMultipleChoice", BERT)(choices())),
    "seq2seq": (T5, lambda: stock("ForSeq2Seq", T5)(encoded(T5, labels=list))),
    "seq2seq, causal": (
        SMOL,
        lambda: stock("ForSeq2Seq", SMOL, pad_to_multiple_of=8)(
            encoded(SMOL, "<|im_end|>", labels=list)
        ),
    ),
    "masks": (BERT, lambda: stock("ForLanguageModeling", BERT)(encoded(BERT))),
    "masks, byte-level": (
        ROBERTA,
        lambda: stock("ForLanguageModeling", ROBERTA, mlm_probability=0.3)(encoded(ROBERTA)),
    ),
    "whole words": (
        BERT,
        lambda: stock(
            "ForLanguageModeling",
            BERT,
            whole_word_mask=True,
            mask_replace_prob=1.0,
            random_replace_prob=0.0,
        )(
            [
                dict(
                    reference(BERT)(
                        text, return_offsets_mapping=True, return_special_tokens_mask=True
                    )
                )
                for text in TEXTS[1::3]
            ]
        ),
    ),
    "permutations": (
        BERT,
        lambda: stock("ForPermutationLanguageModeling", BERT)(
            [{"input_ids": encoded(BERT)[1]["input_ids"][:12]}] * 2
        ),
    ),
    "flattening": (SMOL, flattening),
    "flattening, with lengths": (
        SMOL,
        partial(flattening, return_flash_attn_kwargs=True, return_seq_idx=True),
    ),
    "flattening, by index": (
        SMOL,
        partial(flattening, return_position_ids=False, return_seq_idx=True),
    ),
    "rewards": (SMOL, lambda: trl.trainer.reward_trainer.DataCollatorForPreference(2)(pairs())),
}


@pytest.mark.parametrize("case", BATCHES)
def test_no_warning(case):
    import trl.trainer.reward_trainer  # noqa: F401

    name, make = BATCHES[case]
    for seed in range(10 if "mask" in case else 1):
        torch.manual_seed(seed)
        batch = make()
        as_object, as_text = (
            tokviz.check_batch(load(name), each) for each in (batch, printed(batch))
        )
        assert (codes(as_object, "warning"), as_text.findings) == ([], as_object.findings)
        assert [row.ids for row in as_text.rows] == [row.ids for row in as_object.rows]
