"""No run that TRL's or transformers' own examples would start is ended."""

import pytest

from tests.support import BERT, GPT2, ROBERTA, SMOL, T5, XLMR, codes, has, own_reference
from tests.training import setups
from tests.training.setups import (
    BASE,
    alpaca,
    classifier,
    completions,
    dpo,
    lora,
    messages,
    paragraphs,
    preferences,
    seq2seq,
    sft,
    templated,
    texts,
    translations,
)
from tests.training.trainers import (
    own_tokenizer,
    plain_trainer,
    pretrained,
    shrunk,
    table,
    trainer,
    transformers,
)
from tokviz import check_trainer


def flattened():
    tokenizer = setups.instruct()
    rows = [setups.masked_by_hand(talk, tokenizer) for talk in alpaca()]
    return plain_trainer(
        shrunk(SMOL, "CausalLM"),
        table(rows),
        transformers.DataCollatorWithFlattening(),
        None,
        tokenizer,
    )


def kto():
    rows = [row | {"label": at % 2 == 0} for at, row in enumerate(completions())]
    return trainer("KTO", rows, setups.instruct(), max_length=2048)


def as_strings(row):
    return {"prompt": row["prompt"][-1]["content"] + "\n"} | {
        side: row[side][0]["content"] for side in ("chosen", "rejected")
    }


def in_alpacas_format(talk):
    return f"### Instruction:\n{talk[0]['content']}\n\n### Response:\n{talk[1]['content']}"


ORDINARY = {
    "SFT on messages": lambda: sft(messages(), given={"eval_dataset": table(translations(8))}),
    "SFT on the replies": lambda: sft(messages(), own_tokenizer(), assistant_only_loss=True),
    "SFT on completions": lambda: sft(completions()),
    "SFT on strings": lambda: sft(
        [{"prompt": q["content"] + "\n", "completion": a["content"]} for q, a in alpaca()]
    ),
    "SFT on texts": lambda: sft(texts(paragraphs()), own_reference(BASE)),
    "SFT on Hindi": lambda: sft(translations(24, "hin_Deva")),
    "SFT on a stream": lambda: sft(table(messages()).to_iterable_dataset(), max_steps=1),
    "SFT on texts that the template wrote": lambda: sft(texts(templated(alpaca()))),
    "SFT of a base model in Alpaca's format": lambda: sft(
        texts(map(in_alpacas_format, alpaca())), own_reference(BASE)
    ),
    "SFT with a formatting function": lambda: sft(
        [{"talk": talk} for talk in alpaca()],
        given={"formatting_func": lambda row: templated(row["talk"])},
    ),
    "SFT with 2 long rows in 302": lambda: setups.with_long_rows(2, 302),
    "packing, with 2 long rows in 302": lambda: setups.with_long_rows(2, 302, packing=True),
    "packing": lambda: sft(messages(), packing=True, max_length=1024),
    "wrapped packing": lambda: sft(
        messages(), packing=True, packing_strategy="wrapped", max_length=128
    ),
    "wrapped packing of texts": lambda: sft(
        texts(paragraphs()), packing=True, packing_strategy="wrapped", max_length=64
    ),
    "padding-free": lambda: sft(messages(), padding_free=True, max_length=None),
    "LoRA": lambda: sft(messages(), given=lora()),
    "LoRA with its embeddings": lambda: sft(
        messages(), given=lora(modules_to_save=["embed_tokens", "lm_head"])
    ),
    "DPO": lambda: dpo(preferences(), {"eval_dataset": table(preferences()[:4])}),
    "DPO with the prompt in both answers": lambda: dpo(setups.whole_preferences()),
    "DPO on strings": lambda: dpo(list(map(as_strings, preferences()))),
    "KTO": kto,
    "GRPO": lambda: setups.grpo(
        [{"prompt": q, "solution": a[0]["content"]} for q, a in map(dict.values, completions())]
    ),
    "GRPO on strings": lambda: setups.grpo(
        [{"prompt": f"{text}\nTL;DR:"} for text in paragraphs()]
    ),
    "a reward model": lambda: setups.reward(setups.whole_preferences()),
    "prompts masked by hand": setups.by_hand,
    "flattened batches": flattened,
    "run_clm": setups.run_clm,
    "overflowing chunks": setups.overflowing_chunks,
    "run_mlm on BERT": lambda: setups.run_mlm(BERT),
    "run_mlm on RoBERTa": lambda: setups.run_mlm(ROBERTA),
    "run_mlm on XLM-R": lambda: setups.run_mlm(XLMR),
    "run_mlm line by line": lambda: setups.run_mlm(ROBERTA, line_by_line=True),
    "a classifier": classifier,
    "a classifier that truncates": lambda: classifier(max_length=40),
    "a classifier on GPT-2": lambda: classifier(GPT2),
    "run_glue": lambda: classifier(
        ROBERTA, setups.sentence_pairs(), max_length=64, padding="max_length"
    ),
    "regression": lambda: classifier(
        rows=setups.sentence_pairs(), label=lambda at: at / 7, classes=1
    ),
    "several labels": lambda: classifier(label=lambda at: [at % 2 * 1.0, 1.0, 0.0], classes=3),
    "run_ner": setups.tagger,
    "run_ner on every piece": lambda: setups.tagger(ROBERTA, lambda tag: 2 * tag),
    "run_qa": setups.run_qa,
    "run_swag": setups.run_swag,
    "run_summarization on T5": seq2seq,
    "T5 with truncated labels": lambda: seq2seq(T5, source=64, target=12),
    "T5, padded to the maximum": lambda: seq2seq(T5, source=96, target=48, padding="max_length"),
    "run_summarization on BART": lambda: seq2seq("facebook/bart-large-mnli", target=24),
    "Whisper": setups.whisper,
    "CTC": setups.ctc,
}
# TRL 0.24 measures a prompt by the number of keys in what transformers 5 returns.
SPOILT_BY_TRL = ["SFT on completions"] if has("trl<1") else []


@pytest.mark.parametrize("name", ORDINARY)
def test_it_is_not_ended(name):
    if "reward" in name and has("trl<1"):
        pytest.skip("This TRL fails on it with transformers 5")
    check = check_trainer(ORDINARY[name]())
    warnings = [str(finding) for finding in check.findings if finding.level == "warning"]
    assert (bool(warnings), check.ok) == (name in SPOILT_BY_TRL, name not in SPOILT_BY_TRL), (
        warnings
    )
    assert not any(gap.startswith(("The batches", "The rest", "eval")) for gap in check.not_checked)
    assert len(set(codes(check))) <= 3


OF_CAUSAL_MODELS = list(ORDINARY)[: list(ORDINARY).index("run_mlm on BERT")]


@pytest.mark.sweep
@pytest.mark.parametrize("name", [name for name in OF_CAUSAL_MODELS if "reward" not in name])
def test_it_is_not_ended_with_real_weights(name, monkeypatch):
    def of_its_tokenizer(tokenizer):
        return pretrained(tokenizer.name_or_path)

    monkeypatch.setattr("tests.training.trainers.tiny_model", of_its_tokenizer)
    for module in (__name__, setups.__name__):
        monkeypatch.setattr(f"{module}.shrunk", lambda name, head: pretrained(name))
    check = check_trainer(ORDINARY[name]())
    assert check.ok, check.findings
    assert ("unreadable-ids" in check.checked) == ("GRPO" not in name)
