"""Trainers as TRL's and transformers' own examples set them up, on real rows."""

import json
from itertools import chain

import numpy as np

from tests.support import BERT, GPT2, SMOL, T5, data_file, has, own_reference
from tests.training.trainers import (
    mapped,
    own_tokenizer,
    peft,
    plain_trainer,
    shrunk,
    table,
    torch,
    trainer,
    transformers,
    turns,
)

WHISPER, BASE = "openai/whisper-tiny", "HuggingFaceTB/SmolLM2-135M"


def sentences(count=60, language="eng_Latn"):
    return data_file(f"flores/{language}.dev").read_text(encoding="utf-8").splitlines()[:count]


def paragraphs(count=30):
    lines = sentences(5 * count)
    return [" ".join(lines[at : at + 1 + at % 4]) for at in range(0, len(lines), 5)]


def _demo(name):
    return json.loads(data_file(f"datasets/{name}.json").read_bytes())


def alpaca():
    return [
        turns(f"{row['instruction']}\n{row['input']}".strip(), row["output"])
        for row in _demo("alpaca")
    ]


def messages():
    return [{"messages": talk} for talk in alpaca()]


def completions():
    return [{"prompt": talk[:1], "completion": talk[1:]} for talk in alpaca()]


def translations(count, language="pol_Latn"):
    pairs = zip(sentences(count), sentences(count, language), strict=True)
    return [{"messages": turns(f"Translate: {ours}", theirs)} for ours, theirs in pairs]


def preferences():
    roles = {"human": "user", "gpt": "assistant", "system": "system"}

    def said(*given):
        return [{"role": roles[turn["from"]], "content": turn["value"].strip()} for turn in given]

    return [
        {
            "prompt": said(*row["conversations"]),
            "chosen": said(row["chosen"]),
            "rejected": said(row["rejected"]),
        }
        for row in _demo("preference")
    ]


def whole_preferences():
    return [
        {side: row["prompt"] + row[side] for side in ("chosen", "rejected")}
        for row in preferences()
    ]


def texts(rows):
    return [{"text": text} for text in rows]


def instruct():
    return own_tokenizer(template=None)


def templated(talks, **options):
    return instruct().apply_chat_template(talks, tokenize=False, **options)


def lora(**options):
    return {"peft_config": peft.LoraConfig(target_modules="all-linear", **options)}


def sft(rows, tokenizer=None, given=None, model=None, **settings):
    return trainer(
        "SFT", rows, tokenizer or instruct(), model, given, **{"max_length": 2048} | settings
    )


def collator(name, tokenizer, **options):
    return getattr(transformers, f"DataCollator{name}")(tokenizer, **options)


def padded_gpt2():
    tokenizer = own_reference(GPT2)
    tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def in_blocks(tokenizer, size, **options):
    """As run_clm and run_mlm group their texts."""

    def group(rows):
        joined = {
            key: list(chain(*value)) for key, value in tokenizer(rows["text"], **options).items()
        }
        starts = range(0, len(joined["input_ids"]) - size + 1, size)
        return {key: [value[at : at + size] for at in starts] for key, value in joined.items()}

    return mapped(texts(sentences(150)), group, batched=True)


def run_clm():
    tokenizer = own_reference(GPT2)
    rows = mapped(
        in_blocks(tokenizer, 64), lambda row: {"labels": row["input_ids"]}, keeps_columns=True
    )
    return plain_trainer(
        shrunk(GPT2, "CausalLM"), rows, transformers.default_data_collator, rows, tokenizer
    )


def overflowing_chunks():
    """The course's model from scratch, which keeps each full chunk of a long text."""
    tokenizer = padded_gpt2()

    def chunks(rows):
        found = tokenizer(
            rows["text"], truncation=True, max_length=32, return_overflowing_tokens=True
        )
        return {"input_ids": [ids for ids in found["input_ids"] if len(ids) == 32]}

    lines = sentences(120)
    rows = mapped(
        texts(" ".join(lines[at : at + 12]) for at in range(0, 120, 12)), chunks, batched=True
    )
    return plain_trainer(
        shrunk(GPT2, "CausalLM"), rows, collator("ForLanguageModeling", tokenizer, mlm=False)
    )


def run_mlm(name, *, line_by_line=False, **options):
    tokenizer = own_reference(name)
    if line_by_line:
        rows = mapped(
            texts(sentences()), lambda row: tokenizer(row["text"], truncation=True, max_length=32)
        )
    else:
        rows = in_blocks(tokenizer, 48, return_special_tokens_mask=True)
    return plain_trainer(
        shrunk(name, "MaskedLM"), rows, collator("ForLanguageModeling", tokenizer, **options), rows
    )


def classifier(
    name=BERT,
    rows=None,
    *,
    label=lambda at: at % 2,
    evaluation=None,
    classes=2,
    keeps_columns=True,
    **options,
):
    tokenizer = padded_gpt2() if name == GPT2 else own_reference(name)

    def prepared(given, label):
        def encode(row, at):
            encoded = tokenizer(*row.values(), **{"truncation": True} | options)
            return encoded if label is None else {**encoded, "label": label(at)}

        return mapped(given, encode, with_indices=True, keeps_columns=keeps_columns)

    rows = rows or texts(paragraphs())
    model = shrunk(
        name, "SequenceClassification", num_labels=classes, pad_token_id=tokenizer.pad_token_id
    )
    held_out = prepared(rows[:8], evaluation[0] if evaluation else label)
    return plain_trainer(model, prepared(rows, label), collator("WithPadding", tokenizer), held_out)


def sentence_pairs():
    lines = sentences()
    return [{"sentence1": a, "sentence2": b} for a, b in zip(lines[::2], lines[1::2], strict=True)]


def tagger(name="google-bert/bert-base-cased", later=lambda tag: -100, *, by_word=False):
    """As run_ner. A word in capitals stands for a name."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)

    def encode(row):
        encoded = tokenizer(row["tokens"], is_split_into_words=True, truncation=True)
        words, tags = encoded.word_ids(), row["ner_tags"]
        labels = [
            -100 if word is None else later(tags[word]) if word == before else tags[word]
            for before, word in zip([None, *words], words, strict=False)
        ]
        return {**encoded, "labels": tags if by_word else labels}

    rows = [
        {"tokens": line.split(), "ner_tags": [int(word.istitle()) for word in line.split()]}
        for line in sentences()
    ]
    model = shrunk(name, "TokenClassification", id2label=dict(enumerate(["O", "B-X", "I-X"])))
    return plain_trainer(
        model,
        mapped(rows, encode, keeps_columns=True),
        collator("ForTokenClassification", tokenizer),
    )


def run_qa():
    tokenizer = own_reference(BERT)

    def windows(rows):
        options = {
            "truncation": "only_second",
            "max_length": 48,
            "stride": 12,
            "padding": "max_length",
        }
        found = tokenizer(
            ["Who?"] * len(rows["text"]), rows["text"], return_overflowing_tokens=True, **options
        )
        return {key: found[key] for key in tokenizer.model_input_names}

    held_out = mapped(texts(paragraphs()), windows, batched=True)
    rows = mapped(
        held_out, lambda _: {"start_positions": 4, "end_positions": 5}, keeps_columns=True
    )
    return plain_trainer(
        shrunk(BERT, "QuestionAnswering"),
        rows,
        transformers.default_data_collator,
        held_out,
        tokenizer,
    )


def run_swag():
    tokenizer, lines = own_reference(BERT), sentences()
    rows = [
        {**tokenizer([lines[at]] * 3, lines[at + 1 : at + 4]), "label": at % 3}
        for at in range(0, 56, 4)
    ]
    return plain_trainer(
        shrunk(BERT, "MultipleChoice"), table(rows), collator("ForMultipleChoice", tokenizer)
    )


def seq2seq(name=T5, targets=None, *, source=1024, target=128, padding=False, change=dict):
    """As run_summarization."""
    tokenizer, model = own_reference(name), shrunk(name, "Seq2SeqLM")

    def encode(row):
        options = {"truncation": True, "padding": padding}
        labels = tokenizer(text_target=row["summary"], max_length=target, **options)["input_ids"]
        labels = [-100 if token == tokenizer.pad_token_id else token for token in labels]
        return {
            **tokenizer("summarize: " + row["document"], max_length=source, **options),
            "labels": labels,
        }

    documents = [*paragraphs(), " ".join(sentences(24))]
    pairs = zip(documents, targets or sentences(), strict=False)
    rows = mapped(
        [{"document": document, "summary": summary} for document, summary in pairs], encode
    )
    stock = collator("ForSeq2Seq", tokenizer, model=model)
    return plain_trainer(model, rows, lambda items: change(stock(items)), rows, tokenizer)


def whisper(first_label="decoder_start_token_id"):
    """As run_speech_recognition_seq2seq, with silence for each sound."""
    processor = transformers.WhisperProcessor.from_pretrained(
        WHISPER, language="en", task="transcribe"
    )
    model, tokenizer = shrunk(WHISPER, "SpeechSeq2Seq"), processor.tokenizer

    def collate(items):
        padded = tokenizer.pad(
            [{"input_ids": item["labels"]} for item in items], return_tensors="pt"
        )
        labels = padded["input_ids"].masked_fill(padded.attention_mask.ne(1), -100)
        if (labels[:, 0] == getattr(model.config, first_label)).all():
            labels = labels[:, 1:]
        return {"input_features": torch.zeros(len(items), 80, 3000), "labels": labels}

    rows = mapped(texts(sentences(16)), lambda row: {"labels": tokenizer(row["text"]).input_ids})
    return plain_trainer(model, rows, collate, rows, processor)


def ctc():
    """As run_speech_recognition_ctc."""
    name = "facebook/wav2vec2-base-960h"
    processor = transformers.Wav2Vec2Processor.from_pretrained(name)
    tokenizer = processor.tokenizer

    def collate(items):
        padded = tokenizer.pad(
            [{"input_ids": item["labels"]} for item in items], return_tensors="pt"
        )
        labels = padded["input_ids"].masked_fill(padded.attention_mask.ne(1), -100)
        return {
            "input_values": torch.tensor(np.zeros((len(items), 400), np.float32)),
            "labels": labels,
        }

    said = (
        "".join(c for c in line.upper() if c in tokenizer.get_vocab() or c == " ")
        for line in sentences(16)
    )
    rows = mapped(texts(said), lambda row: {"labels": tokenizer(row["text"]).input_ids})
    return plain_trainer(shrunk(name, "CTC"), rows, collate, None, processor)


def masked_by_hand(talk, tokenizer):
    ids = tokenizer.apply_chat_template(talk)["input_ids"]
    start = len(tokenizer.apply_chat_template(talk[:-1], add_generation_prompt=True)["input_ids"])
    return {"input_ids": ids, "labels": [-100] * start + ids[start:]}


def by_hand(change=dict, stock="ForSeq2Seq", after=dict, evaluation=None, **options):
    """A plain Trainer, whose own code masks the prompts."""
    tokenizer = instruct()
    rows = [row["messages"] for row in translations(24)]
    encoded = [masked_by_hand(talk, tokenizer) for talk in rows]
    pad = collator(stock, tokenizer, **options)
    held_out = evaluation and table(list(map(evaluation, encoded[:8])))
    return plain_trainer(
        shrunk(SMOL, "CausalLM"),
        table(list(map(change, encoded))),
        lambda items: after(pad(items)),
        held_out,
        tokenizer,
    )


def with_long_rows(long, count, **settings):
    rows = translations(count)
    for at in range(long):
        rows[(at * 37 + 7) % count] = {
            "messages": turns(f"Say more, {at}.", " ".join(sentences(20)))
        }
    return sft(rows, max_length=384, **settings)


def reward(rows):
    tokenizer = instruct()
    model = shrunk(SMOL, "SequenceClassification", num_labels=1)
    return trainer("Reward", rows, tokenizer, model, max_length=4096)


def grpo(rows):
    rewards = {"reward_funcs": lambda completions, **_: [0.0] * len(completions)}
    return trainer("GRPO", rows, instruct(), given=rewards, num_generations=2)


def dpo(rows, given=None, **settings):
    settings |= {"max_prompt_length": None} if has("trl<1") else {}
    return trainer("DPO", rows, instruct(), given=given, **{"max_length": 4096} | settings)
