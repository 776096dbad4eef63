"""Each fault ends the run, and the first finding gives its true cause."""

import tempfile

import pytest

from tests.support import BERT, GPT2, SMOL, T5, has, own_reference, reference
from tests.training import setups
from tests.training.setups import (
    by_hand,
    classifier,
    dpo,
    instruct,
    mapped,
    paragraphs,
    sentences,
    seq2seq,
    sft,
    shrunk,
    templated,
    texts,
)
from tests.training.trainers import (
    CHATML,
    own_tokenizer,
    peft,
    plain_trainer,
    tiny_model,
    torch,
    transformers,
    turns,
)
from tokviz import check_trainer

TALKS = [turns(f"When is tide {at}?", f"It turns at {at} past six.") for at in range(12)]
QUESTIONS = [talk[:1] for talk in TALKS]


def each_as(form):
    return texts(form.format(question["content"], reply["content"]) for question, reply in TALKS)


def each_with(question="{}", reply="{}"):
    return [
        {"messages": turns(question.format(q["content"]), reply.format(a["content"]))}
        for q, a in TALKS
    ]


def calls():
    call = {"type": "function", "function": {"name": "get_tide", "arguments": {"port": "Hull"}}}
    return [
        {"messages": [*asked, {"role": "assistant", "content": "", "tool_calls": [call]}]}
        for asked in QUESTIONS
    ]


def pairs(chosen, rejected, *, as_text=False):
    if as_text:
        prompts = templated(QUESTIONS, add_generation_prompt=True)
        return [{"prompt": prompt, "chosen": chosen, "rejected": rejected} for prompt in prompts]
    chosen, rejected = (turns("", text)[1:] for text in (chosen, rejected))
    return [{"prompt": asked, "chosen": chosen, "rejected": rejected} for asked in QUESTIONS]


def stale(*, keeps_columns):
    old = reference(GPT2)
    rows = mapped(
        texts(sentences(24)),
        lambda row: {"input_ids": [at % 49152 for at in old(row["text"]).input_ids]},
        keeps_columns=keeps_columns,
    )
    return sft(rows)


def from_an_older_template():
    old = own_tokenizer(template=CHATML.replace("{{ '\\n' }}", ""))
    return sft(
        mapped(
            each_with(),
            lambda row: {"input_ids": old.apply_chat_template(row["messages"])["input_ids"]},
            keeps_columns=True,
        )
    )


def from_before_a_token_was_added():
    rows = mapped(
        each_with(reply="<tide>{}"),
        lambda row: {
            "input_ids": reference(SMOL).apply_chat_template(row["messages"])["input_ids"]
        },
    )
    tokenizer = instruct()
    tokenizer.add_tokens(["<tide>"])
    return sft(rows, tokenizer)


def with_another_tokenizer():
    with tempfile.TemporaryDirectory() as folder:
        shrunk(BERT, "SequenceClassification").save_pretrained(folder)
        own_reference(BERT).save_pretrained(folder)
        trainer = classifier("google-bert/bert-base-cased")
        trainer.model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
        return check_trainer(trainer)


def lines(end="", **options):
    tokenizer = setups.padded_gpt2()
    rows = mapped(texts(paragraphs()), lambda row: tokenizer(row["text"] + end, **options))
    return plain_trainer(
        shrunk(GPT2, "CausalLM"), rows, setups.collator("ForLanguageModeling", tokenizer, mlm=False)
    )


def with_a_token_that_has_no_row():
    tokenizer = instruct()
    model = tiny_model(tokenizer)
    tokenizer.add_tokens(["<tide>"])
    return sft(each_with(reply="<tide>{}"), tokenizer, model=model)


def qlora():
    model = tiny_model(instruct(), tie_word_embeddings=True)
    with torch.no_grad():
        model.lm_head.weight[1:17] = model.lm_head.weight[1].clone()
    trainer = sft(
        each_with(), given={"peft_config": peft.LoraConfig(target_modules=["q_proj"])}, model=model
    )
    model.config.quantization_config = {"quant_method": "bitsandbytes", "load_in_4bit": True}
    return trainer


def changing(column, change):
    return lambda row: {**row, column: change(row)}


def without_labels(row):
    return {"input_ids": row["input_ids"]}


FAULTS = {
    "tool calls that the template drops": (lambda: sft(calls()), "message-dropped", "tool call"),
    "the same answer twice": (
        lambda: dpo(pairs("Six.", "Six.")),
        "chosen-is-rejected",
        "same tokens",
    ),
    "the same answer twice, for a reward": (
        lambda: setups.reward(pairs("Six.", "Six.")),
        "chosen-is-rejected",
        "same tokens",
    ),
    "a doubled EOS in DPO": (
        lambda: dpo(pairs("Six.<|im_end|>\n", "No.<|im_end|>\n", as_text=True)),
        "double-eos",
        "TRL adds an EOS",
    ),
    "Llama 2's format": (
        lambda: sft(each_as("<s>[INST] {} [/INST] {} </s>")),
        "foreign-marker",
        "[INST]",
    ),
    "Alpaca's format": (
        lambda: sft(each_as("### Instruction:\n{}\n\n### Response:\n{}")),
        "foreign-marker",
        "### Instruction:",
    ),
    "Llama 2's format after the BOS": (
        lambda: sft(each_as("<|im_start|>[INST] {} [/INST] {}")),
        "foreign-marker",
        "[INST]",
    ),
    "a leaked </s>": (lambda: sft(each_with(reply="{}</s>")), "foreign-marker", "</s>"),
    "the template applied twice": (
        lambda: sft(
            [
                {
                    "messages": turns(
                        templated(talk[:1], add_generation_prompt=True), talk[1]["content"]
                    )
                }
                for talk in TALKS
            ]
        ),
        "special-token-in-text",
        "applied twice",
    ),
    "ShareGPT's roles": (
        lambda: sft(
            [
                {
                    "conversations": [
                        {"from": "human", "value": q["content"]},
                        {"from": "gpt", "value": a["content"]},
                    ]
                }
                for q, a in TALKS
            ]
        ),
        "unknown-role",
        "“human”",
    ),
    "a generation prompt after each text": (
        lambda: sft(texts(templated(TALKS, add_generation_prompt=True))),
        "empty-reply",
        "add_generation_prompt",
    ),
    "empty replies": (lambda: sft(each_with(reply="")), "empty-reply", "stop at once"),
    "every conversation truncated": (
        lambda: sft(setups.messages(), max_length=72),
        "stop-token-not-trained",
        "truncated at 72 tokens",
    ),
    "20 long rows in 302": (
        lambda: setups.with_long_rows(20, 302),
        "stop-token-not-trained",
        "20 of 302 rows",
    ),
    "every text truncated": (
        lambda: sft(texts(sentences()), max_length=8),
        "stop-token-not-trained",
        "truncated at 8 tokens",
    ),
    "every text truncated by the tokenizer": (
        lambda: lines("<|endoftext|>", truncation=True, max_length=16),
        "stop-token-not-trained",
        "truncated at 16 tokens",
    ),
    "every input of a classifier truncated": (
        lambda: classifier(max_length=8),
        "truncated",
        "truncated at 8 tokens",
    ),
    "the same, without its texts": (
        lambda: classifier(max_length=8, keeps_columns=False),
        "truncated",
        "truncated at 8 tokens",
    ),
    "a row longer than BERT": (
        lambda: classifier(
            rows=texts([*sentences(200), " ".join(sentences(30))]), truncation=False
        ),
        "over-max-length",
        "1 of 201 rows",
    ),
    "T5 labels in Hindi": (
        lambda: seq2seq(T5, sentences(40, "hin_Deva")),
        "text-lost",
        "unknown token",
    ),
    "T5 labels in JSON": (
        lambda: seq2seq(T5, [f'{{"text": "{line}"}}' for line in sentences()]),
        "text-lost",
        "unknown token",
    ),
    "a decoder that reads its labels": (
        lambda: seq2seq(
            change=changing("decoder_input_ids", lambda batch: batch["labels"].clamp(0))
        ),
        "labels-shifted",
        "decoder_input_ids",
    ),
    "Whisper's start token twice": (
        lambda: setups.whisper("bos_token_id"),
        "double-bos",
        "decoder_start_token_id",
    ),
    "another model's tokenizer": (
        with_another_tokenizer,
        "tokens-moved",
        "AutoTokenizer.from_pretrained",
    ),
    "stale IDs": (lambda: stale(keeps_columns=True), "row-changed", "load_from_cache_file"),
    "stale IDs, without their texts": (
        lambda: stale(keeps_columns=False),
        "row-changed",
        "load_from_cache_file",
    ),
    "IDs from an older template": (
        from_an_older_template,
        "prompts-differ",
        "load_from_cache_file",
    ),
    "IDs from before a token was added": (
        from_before_a_token_was_added,
        "not-canonical",
        "before “<tide>” was added",
    ),
    "a token that has no row": (
        with_a_token_that_has_no_row,
        "id-beyond-embeddings",
        "resize_token_embeddings",
    ),
    "an untrained stop token under QLoRA": (qlora, "untrained-token", "modules_to_save"),
    "an evaluation set with no labels": (
        lambda: classifier(evaluation=[None]),
        "labels-unaligned",
        "eval_dataset[0]",
    ),
    "an evaluation set with hidden labels": (
        lambda: classifier(evaluation=[lambda _: -1]),
        "labels-unaligned",
        "label -1",
    ),
    "an evaluation set that is all masked": (
        lambda: by_hand(evaluation=changing("labels", lambda row: [-100] * len(row["labels"]))),
        "nothing-trained",
        "eval_dataset[0]",
    ),
    "more classes than the head has": (
        lambda: classifier(label=lambda at: at % 3),
        "labels-unaligned",
        "from 0 to 1",
    ),
    "a tag for each word": (lambda: setups.tagger(by_word=True), "labels-unaligned", "word_ids"),
    "B- on every piece": (lambda: setups.tagger(later=lambda tag: tag), "tag-repeated", "I-X"),
    "the EOS masked as padding": (
        lambda: lines("<|endoftext|>"),
        "stop-token-not-trained",
        "pad token too",
    ),
    "labels shifted by hand": (
        lambda: by_hand(changing("labels", lambda row: [*row["labels"][1:], -100])),
        "labels-shifted",
        "shifts labels itself",
    ),
    "padding with labels": (
        lambda: by_hand(label_pad_token_id=2),
        "padding-trained",
        "attention_mask",
    ),
    "a collator that replaces the labels": (
        lambda: by_hand(
            after=changing(
                "labels",
                lambda batch: batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100),
            )
        ),
        "row-changed",
        "collator has replaced",
    ),
    "attention by the pad ID": (
        lambda: by_hand(after=changing("attention_mask", lambda batch: batch["input_ids"].ne(2))),
        "row-changed",
        "attention_mask hides",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_it_is_named_with_its_cause(name):
    if "reward" in name and has("trl<1"):
        pytest.skip("This TRL fails on it with transformers 5")
    make, code, cause = FAULTS[name]
    made = make()
    check = made if hasattr(made, "findings") else check_trainer(made)
    is_trls_own = code == "double-eos" and has("trl<1")  # it doubles every one, so that is a note
    assert (check.ok, check.findings[0].code) == (is_trls_own, code)
    assert is_trls_own or cause in str(check.findings[0])


def test_a_collator_that_keeps_the_labels_is_the_fix_for_one_that_replaces_them():
    replacing = check_trainer(FAULTS["a collator that replaces the labels"][0]())
    assert "DataCollatorForSeq2Seq" in replacing.findings[0].fix
    keeping = check_trainer(by_hand(stock="ForSeq2Seq"))
    assert (keeping.findings, "row-changed" in keeping.checked) == ([], True)


def test_the_models_own_tokenizer_passes_and_a_missing_one_is_no_pass(tmp_path):
    trainer = classifier()
    trainer.model.save_pretrained(tmp_path)
    (tmp_path / "tokenizer.json").write_text("{")
    trainer.model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)
    assert check_trainer(trainer).not_checked[0].startswith("Whether the tokenizer is the model's")
    own_reference(BERT).save_pretrained(tmp_path)
    check = check_trainer(trainer)
    assert (check.findings, "tokens-moved" in check.checked) == ([], True)
