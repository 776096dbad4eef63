"""`check_trainer` and `TrainerCheck`, on real trainers."""

import pytest

import tokviz
from tests.support import BERT, SMOL, codes, finding, reference
from tests.training.trainers import (
    datasets,
    own_tokenizer,
    peft,
    plain_trainer,
    printed,
    talks,
    tiny_model,
    torch,
    trainer,
    transformers,
)
from tokviz import TokvizError, TrainerCheck, check_trainer

MESSAGES = [{"messages": each} for each in talks()]
COMPLETIONS = [{"prompt": each[:-1], "completion": each[-1:]} for each in talks()]
TEXTS = [{"text": each[1]["content"]} for each in talks()]
STRINGS = [{"prompt": q["content"] + "\n", "completion": a["content"]} for q, a, *_ in talks()]
SYSTEM = "<|im_start|>system\nHi<|im_end|>\n"
REPLIES = {"assistant_only_loss": True}
PACKINGS = {
    "none": {},
    "padding-free": {"padding_free": True, "max_length": None},
    "bfd": {"packing": True, "max_length": 128},
    "bfd_split": {"packing": True, "packing_strategy": "bfd_split", "max_length": 32},
    "wrapped": {"packing": True, "packing_strategy": "wrapped", "max_length": 23},
}
SHAPES = {
    "messages": (MESSAGES, {}),
    "replies": (MESSAGES, REPLIES),
    "completions": (COMPLETIONS, {}),
    "texts": (TEXTS, {}),
    "strings": (STRINGS, {}),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_in_every_packing_is_healthy(shape, packing):
    rows, settings = SHAPES[shape]
    found = trainer("SFT", rows, **settings | PACKINGS[packing])
    check = check_trainer(found, batches=50)
    assert (codes(check, "warning"), check.not_checked) == ([], [])
    assert ("prompt-trained" in codes(check)) == (shape == "messages")
    batch = found.data_collator(list(found.train_dataset)[-12:] + list(found.train_dataset)[:4])
    as_object, as_text = (
        tokviz.check_batch(found.processing_class, each) for each in (batch, printed(batch))
    )
    assert (codes(as_object, "warning"), as_text.findings) == ([], as_object.findings)


def test_the_preference_trainers_are_healthy():
    pairs = [
        {"prompt": row["prompt"], "chosen": row["completion"], "rejected": talks()[1][-1:]}
        for row in COMPLETIONS
    ]
    verdicts = [row | {"label": at % 2 == 0} for at, row in enumerate(COMPLETIONS)]
    for found in (trainer("DPO", pairs), trainer("KTO", verdicts)):
        check = check_trainer(found)
        assert (codes(check, "warning"), check.not_checked) == ([], [])
        assert {"mask-misplaced", "prompts-differ"} <= set(check.checked)
        text = printed(next(iter(found.get_train_dataloader())))
        as_text = tokviz.check_batch(found.processing_class, text)
        assert (as_text.findings, "mask-misplaced" in as_text.checked) == ([], True)


def test_grpos_prompts_are_audited_and_its_labels_are_not_checked():
    rewards = {"reward_funcs": lambda completions, **_: [0.0] * len(completions)}
    rows = [{"prompt": row["prompt"]} for row in COMPLETIONS]
    check = check_trainer(trainer("GRPO", rows, given=rewards, num_generations=2))
    assert (check.ok, check.batch) == (True, None)
    assert check.not_checked == ["The labels: this trainer makes them as it runs."]


def test_a_row_that_is_cut_in_mid_reply_under_the_default_loss():
    check = check_trainer(trainer("SFT", MESSAGES, max_length=24))
    assert set(codes(check, "warning")) == {"stop-token-not-trained"}
    assert check.findings[0].where.startswith("batch ")
    assert "trained on" in check._repr_html_()


def test_one_plain_text_does_not_excuse_the_conversations_that_are_cut():
    texts = ["\n" + own_tokenizer().apply_chat_template(each, tokenize=False) for each in talks(3)]
    rows = [{"text": text} for text in [*texts, "Some plain text."]]
    check = check_trainer(trainer("SFT", rows, max_length=24))
    assert "stop-token-not-trained" in codes(check)


def test_answers_that_begin_alike_may_share_their_prompt():
    prompt = own_tokenizer().apply_chat_template(
        talks()[0][:1], tokenize=False, add_generation_prompt=True
    )
    rows = [
        {"chosen": f"{prompt}I think it is six.", "rejected": f"{prompt}I think it is ten."}
    ] * 2
    assert check_trainer(trainer("DPO", rows)).ok


def test_sharegpts_roles_are_seen_to_give_no_reply():
    rows = [{"conversations": [{"from": "human", "value": "Why"}, {"from": "gpt", "value": "So"}]}]
    assert (
        "name the replies' role assistant"
        in finding(check_trainer(trainer("SFT", rows)), "nothing-trained").message
    )


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("<|im_start|>user\nWhy<|im_end|>\n<|im_start|>assistant\nSo", "At the start"),
        (
            SYSTEM + "<|im_start|>user\nWhy<|im_end|><|im_start|>assistant\nSo",
            "Before",
        ),
        (
            SYSTEM + "<|im_start|>user\nWhy<|im_end|>\n<|im_start|>assistant So",
            "Before",
        ),
        (
            SYSTEM + "<|im_start|>user\nWhy<|im_end|>\n<|im_start|>assistant\n\n\nSo",
            "Before",
        ),
        (
            SYSTEM + "<|im_start|>user\nWhy<|im_end|>\n<|im_start|>assistant\nSo",
            None,
        ),
    ],
)
def test_the_ids_before_a_reply_are_those_of_generation(text, where):
    check = check_trainer(trainer("SFT", [{"text": text}], own_tokenizer(template=None)))
    found = [each.message for each in check.findings if each.code == "prompts-differ"]
    assert [each.startswith(where) for each in found] == ([True] if where else [])


def untrained_model(tokenizer, is_tied):
    model = tiny_model(tokenizer, tie_word_embeddings=is_tied)
    with torch.no_grad():
        model.lm_head.weight[1:17] = model.lm_head.weight[1].clone()
    return model


@pytest.mark.parametrize("is_tied", [True, False])
def test_a_frozen_stop_token_and_the_fix_that_is_printed(is_tied):
    def check(**lora):
        tokenizer = own_tokenizer()
        given = {"peft_config": peft.LoraConfig(target_modules=["q_proj"], **lora)}
        return check_trainer(
            trainer("SFT", MESSAGES, tokenizer, untrained_model(tokenizer, is_tied), given)
        )

    message = check().findings[0].message
    assert "“<|im_end|>” (2)" in message
    fix = eval(f"dict({message.partition('LoraConfig “')[2].partition('”')[0]})")
    assert check(**fix).ok
    assert not check(modules_to_save=["embed_tokens"]).ok
    assert check(trainable_token_indices={"lm_head": [1, 2]} if not is_tied else [1, 2]).ok
    assert check_trainer(
        trainer("SFT", MESSAGES, model=untrained_model(own_tokenizer(), is_tied))
    ).ok


def test_the_stop_ids_are_the_live_ones_and_the_fix_is_a_line_of_python():
    tokenizer = own_tokenizer()
    tokenizer.eos_token = "<|endoftext|>"
    model, rows = tiny_model(tokenizer), [tokenizer.apply_chat_template(each) for each in talks(4)]
    rows = [row | {"labels": row["input_ids"]} for row in rows]
    found = plain_trainer(model, rows, transformers.DataCollatorForSeq2Seq(tokenizer))
    message = finding(check_trainer(found), "never-stops").message
    exec(message.partition("Set “")[2].removesuffix("”."), {"model": model})
    assert check_trainer(found).ok


def losses(found):
    found.train()
    return [each["loss"] for each in found.state.log_history if "loss" in each]


class OnlyOnce(torch.utils.data.IterableDataset):
    def __init__(self, rows):
        self.rows = (row for row in rows)

    def __iter__(self):
        return self.rows


def masked_lm(rows, **options):
    torch.manual_seed(0)
    config = transformers.BertConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    collator = transformers.DataCollatorForLanguageModeling(
        reference(BERT), mlm_probability=0.5, **options
    )
    rows = rows([dict(reference(BERT)(row["text"])) for row in TEXTS])
    return plain_trainer(
        transformers.BertForMaskedLM(config), rows, collator, max_steps=3, logging_steps=1
    )


def from_an_iterator():
    rows = iter(MESSAGES)
    return trainer(
        "SFT", datasets.IterableDataset.from_generator(lambda: (yield from rows)), **STEPS
    )


STEPS = {"max_steps": 3, "logging_steps": 1}
RUNS = {
    "shuffled": lambda: trainer("SFT", MESSAGES, **STEPS),
    "a stream": lambda: trainer(
        "SFT", datasets.Dataset.from_list(MESSAGES).to_iterable_dataset().shuffle(1), **STEPS
    ),
    "a generator": from_an_iterator,
    "random masks": lambda: masked_lm(list),
    "seeded masks": lambda: masked_lm(list, seed=1),
    "read once": lambda: masked_lm(OnlyOnce),
}


@pytest.mark.parametrize("run", RUNS)
def test_neither_changes_the_run(run, capsys):
    expected, found = losses(RUNS[run]()), RUNS[run]()
    check = check_trainer(found)
    found.add_callback(TrainerCheck())
    assert (losses(found), len(expected)) == (expected, 3)
    assert any("could use up its rows" in each for each in check.not_checked) == (
        run == "read once"
    )
    assert capsys.readouterr().out.count("this trainer, with the tokenizer") == 1


def test_the_callback_stops_on_a_warning_unless_told_not_to(tmp_path, capsys):
    saving = {"save_strategy": "steps", "save_steps": 1, "output_dir": str(tmp_path)}
    found = trainer("SFT", MESSAGES, max_length=24, max_steps=2, **saving)
    found.add_callback(TrainerCheck())
    with pytest.raises(TokvizError, match="Fix this before you train"):
        found.train()
    assert found.state.global_step == 0
    found.remove_callback(TrainerCheck)
    found.add_callback(TrainerCheck(stop=False))
    found.train()
    out = capsys.readouterr().out
    assert (found.state.global_step, "checkpoint-1" in out, "checkpoint-2" in out) == (
        2,
        True,
        False,
    )


def test_only_the_main_process_prints(capsys):
    state = transformers.TrainerState(is_world_process_zero=False)
    TrainerCheck().on_train_begin(None, state, None)
    TrainerCheck().on_save(None, state, None)
    assert capsys.readouterr().out == ""


def test_what_cannot_be_read_is_not_checked():
    found = trainer(
        "SFT", MESSAGES, given={"peft_config": peft.LoraConfig(target_modules=["q_proj"])}
    )
    found.model.get_input_embeddings().to("meta")
    assert any("split across processes" in each for each in check_trainer(found).not_checked)
    with pytest.raises(TokvizError, match="has no tokenizer"):
        check_trainer(plain_trainer(tiny_model(reference(SMOL)), [{"input_ids": [1]}], None))


def test_texts_that_the_trainer_has_truncated_are_no_blocks():
    rows = [{"text": f"The tide comes in at {hour}. " * 9} for hour in range(8)]
    check = check_trainer(trainer("SFT", rows, max_length=16))
    assert set(codes(check, "warning")) == {"stop-token-not-trained"}
