"""Real trainers around a tiny random model. Importing this skips a test file without PyTorch."""

import copy
import tempfile
import uuid
from unittest import mock

import pytest

from tests.support import SMOL, own_reference

torch, trl, peft, datasets = map(pytest.importorskip, ["torch", "trl", "peft", "datasets"])
transformers = pytest.importorskip("transformers")
datasets.disable_progress_bars()

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}{% else %}{{ m.content }}"
    "<|im_end|>{% endif %}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_FOLDER = tempfile.TemporaryDirectory()
_SETTINGS = {
    "use_cpu": True,
    "bf16": False,
    "report_to": [],
    "save_strategy": "no",
    "disable_tqdm": True,
    "per_device_train_batch_size": 4,
    "gradient_checkpointing": False,
    "dataloader_pin_memory": False,
}


def turns(*contents):
    roles = ["user", "assistant"] * len(contents)
    return [{"role": role, "content": text} for role, text in zip(roles, contents, strict=False)]


def talks(count=24):
    """Of several lengths and scripts, so that packing cuts them everywhere."""
    answers = ["At six.", "Tides follow the moon, roughly. " * 3, "船は朝に出ます。🦀 Så ja!"]
    return [
        turns(f"When is tide {at}?", answers[at % 3], *["And then?", "Slack water."] * (at % 2))
        for at in range(count)
    ]


def own_tokenizer(name=SMOL, template=CHATML):
    tokenizer = own_reference(name)
    tokenizer.chat_template = template or tokenizer.chat_template
    return tokenizer


def tiny_model(tokenizer, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos")}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), num_hidden_layers=1, **sizes | ids | settings
    )
    return transformers.LlamaForCausalLM(config)


def _any_fingerprint(*_):
    """For the key of a cache that rows in memory never use, `map` would pickle the tokenizer."""
    return uuid.uuid4().hex


@mock.patch("datasets.arrow_dataset.update_fingerprint", _any_fingerprint)
def trainer(kind, rows, tokenizer=None, model=None, given=None, **settings):
    """`kind` is such as SFT. `given` goes to the trainer, and `settings` to its config."""
    tokenizer = tokenizer or own_tokenizer()
    model, given = model or tiny_model(tokenizer), dict(given or {})
    if kind in ("DPO", "KTO"):
        given["ref_model"] = copy.deepcopy(model)
    return getattr(trl, f"{kind}Trainer")(
        model,
        args=getattr(trl, f"{kind}Config")(**{"output_dir": _FOLDER.name} | _SETTINGS | settings),
        train_dataset=datasets.Dataset.from_list(rows) if isinstance(rows, list) else rows,
        processing_class=tokenizer,
        **given,
    )


def plain_trainer(model, rows, collator, **settings):
    arguments = transformers.TrainingArguments(_FOLDER.name, **_SETTINGS | settings)
    return transformers.Trainer(model, arguments, collator, rows)


def printed(batch):
    torch.set_printoptions(threshold=10**9)
    return str(batch)
