"""`check_trainer` and `TrainerCheck`, on real trainers."""

import os
import pickle
import subprocess
import sys

import pytest

import tokviz
from tests.checks.server.programs import free_port
from tests.support import BERT, ROOT, SMOL, codes, finding, has, reference
from tests.training.trainers import (
    CHATML,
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
    turns,
)
from tokviz import CheckFailed, TokvizError, TrainerCheck, check_trainer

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
    if has("trl<1") and (packing == "bfd_split" or shape == "completions"):
        pytest.skip("This TRL lacks that packing, and masks no prompt of messages")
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
        {"prompt": row["prompt"], "chosen": row["completion"], "rejected": turns("", "Never.")[1:]}
        for row in COMPLETIONS
    ]
    verdicts = [row | {"label": at % 2 == 0} for at, row in enumerate(COMPLETIONS)]
    for found in (trainer("DPO", pairs), trainer("KTO", verdicts)):
        check = check_trainer(found)
        assert (codes(check, "warning"), check.not_checked) == ([], [])
        assert {"mask-misplaced", "prompts-differ"} <= set(check.checked)
        text = printed(next(iter(found.get_train_dataloader())))
        as_text = tokviz.check_batch(found.processing_class, text)
        # TRL did add an EOS to every answer.
        assert set(codes(as_text)) == ({"double-eos"} if has("trl<1") else set())
        assert "mask-misplaced" in as_text.checked


def test_grpos_prompts_are_audited_and_its_labels_are_not_checked():
    rewards = {"reward_funcs": lambda completions, **_: [0.0] * len(completions)}
    rows = [{"prompt": row["prompt"]} for row in COMPLETIONS]
    check = check_trainer(trainer("GRPO", rows, given=rewards, num_generations=2))
    assert (check.ok, check.batch) == (True, None)
    assert check.not_checked == ["The labels: this trainer makes them as it runs."]


def test_a_row_that_is_cut_in_mid_reply_under_the_default_loss():
    check = check_trainer(trainer("SFT", MESSAGES, max_length=24))
    assert set(codes(check, "warning")) == {"stop-token-not-trained"}
    assert check.findings[0].where.startswith("train_dataset[")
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


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_neither_changes_the_run(run, capsys):
    expected, found = losses(RUNS[run]()), RUNS[run]()
    check = check_trainer(found)
    found.add_callback(TrainerCheck())
    assert (losses(found), len(expected)) == (expected, 3)
    assert any("could use up its rows" in each for each in check.not_checked) == (
        run == "read once"
    )
    assert capsys.readouterr().out.count("Trainer, with the tokenizer") == 1


def test_the_callback_stops_on_a_warning_unless_told_not_to(tmp_path, capsys):
    saving = {"save_strategy": "steps", "save_steps": 1, "output_dir": str(tmp_path)}
    found = trainer("SFT", MESSAGES, max_length=24, max_steps=2, **saving)
    found.add_callback(TrainerCheck())
    with pytest.raises(CheckFailed, match="Fix this before you train") as raised:
        found.train()
    failure = pickle.loads(pickle.dumps(raised.value))
    assert failure.check.findings[0].message in str(failure)
    assert "TrainerCheck(ignore=['stop-token-not-trained'])" in str(failure)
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


def with_empty_replies(count, size):
    rows = [
        {"messages": [*talk[:1], {"role": "assistant", "content": ""}]} for talk in talks(count)
    ]
    return [{"messages": talk} for talk in talks(size - count)] + rows


@pytest.mark.parametrize("seed", [1, 2])
def test_rows_are_counted_whatever_the_seed_and_judged_by_the_tolerance(seed):
    found = trainer("SFT", with_empty_replies(2, 100), seed=seed)
    assert "2 of 100 rows (2.0%)" in check_trainer(found).findings[0].problem
    tolerant = check_trainer(found, tolerance=0.02)
    assert (tolerant.ok, finding(tolerant, "empty-reply").level) == (True, "note")
    assert tolerant.verdict.startswith("Within the tolerance: 1 problem")
    assert "Read all 100 rows of train_dataset" in tolerant.report.details[0]
    ignoring = check_trainer(found, ignore=["empty-reply"])
    assert (ignoring.ok, "empty-reply" in codes(ignoring)) == (True, False)


def test_no_tolerance_excuses_a_fault_of_the_code():
    ids = reference(SMOL).apply_chat_template(talks()[0])["input_ids"]
    rows = [{"input_ids": ids, "labels": [*ids[1:], -100]}] * 8
    found = plain_trainer(
        tiny_model(reference(SMOL)), rows, transformers.DataCollatorForSeq2Seq(reference(SMOL))
    )
    assert not check_trainer(found, tolerance=1).ok


def test_a_large_dataset_is_sampled_and_its_long_rows_are_counted_exactly():
    short, long, empty = (
        reference(SMOL).apply_chat_template(
            [*talks()[0][:1], {"role": "assistant", "content": text}]
        )["input_ids"]
        for text in ("At six.", "Tide. " * 50, "")
    )
    rows = [long if at % 5000 == 17 else empty if at >= 19_400 else short for at in range(20_000)]
    shuffled = datasets.Dataset.from_dict({"input_ids": rows}).select(range(19_999, -1, -1))
    check = check_trainer(trainer("SFT", shuffled, own_tokenizer(template=None), max_length=64))
    cut, first = finding(check, "stop-token-not-trained"), check.findings[0]
    assert (cut.level, cut.where.partition(",")[0]) == ("note", "train_dataset[4982]")
    assert " 4 of 20,000 rows" in cut.problem
    assert (first.code, "about 600 of 20,000 rows" in first.problem) == ("empty-reply", True)
    assert "1,004 of the 20,000 rows" in check.report.details[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["empty-replies"]}, "Did you mean empty-reply"),
        ({"tolerance": 5}, "from 0 to 1"),
    ],
)
def test_a_wrong_option_is_refused_at_once(options, message):
    with pytest.raises(TokvizError, match=message):
        TrainerCheck(**options)


def test_the_tags_that_fix_adds_let_trl_train_on_the_replies(tmp_path):
    tokenizer = own_tokenizer(
        template=CHATML.replace("{% generation %}", "").replace("{% endgeneration %}", "")
    )
    assert (
        "tokviz fix"
        in finding(check_trainer(trainer("SFT", MESSAGES, tokenizer)), "prompt-trained").fix
    )
    with pytest.raises((ValueError, RuntimeError)):
        trainer("SFT", MESSAGES, tokenizer, **REPLIES)
    tokenizer.save_pretrained(tmp_path)
    tokviz.fix_model(tmp_path, tmp_path)
    tagged = transformers.AutoTokenizer.from_pretrained(tmp_path)
    check = check_trainer(trainer("SFT", MESSAGES, tagged, **REPLIES))
    assert (check.findings, "mask-misplaced" in check.checked) == ([], True)


TWO_PROCESSES = """
import tokviz
from tests.training.test_trainer import MESSAGES, trainer
for length in (1024, 24):
    found = trainer("SFT", MESSAGES, max_length=length, max_steps=1, ddp_timeout=60)
    found.add_callback(tokviz.TrainerCheck())
    try:
        print("steps:", found.train().global_step, "of", found.args.world_size)
    except tokviz.CheckFailed as error:
        print("stopped:", error.check.findings[0].code)
"""


@pytest.mark.slow
def test_two_processes_go_on_together_and_stop_together():
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    group |= {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "OMP_NUM_THREADS": "1",
    }
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", TWO_PROCESSES],
            env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank},
            cwd=ROOT,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    outputs = [process.communicate()[0] for process in processes]
    for output in outputs:
        assert "steps: 1 of 2" in output
        assert "stopped: stop-token-not-trained" in output
    assert ["tokviz:" in output for output in outputs] == [True, False]
