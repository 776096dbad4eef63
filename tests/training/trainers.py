"""Real trainers around a tiny random model. Importing this skips a test file without PyTorch."""

import copy
import tempfile
import uuid
from importlib import import_module
from pathlib import Path
from unittest import mock

import pytest

from tests.support import SMOL, own_reference

torch, trl, peft, datasets = map(pytest.importorskip, ["torch", "trl", "peft", "datasets"])
transformers = pytest.importorskip("transformers")
datasets.disable_progress_bars()

# TRL 0.24 takes transformers 5's answer, a tuple, to mean that each optional package is there.
_flags = import_module("trl.import_utils")
for name, value in vars(_flags).items():
    if name.endswith("_available") and isinstance(value, tuple):
        setattr(_flags, name, value[0])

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


def table(rows):
    return datasets.Dataset.from_list(rows) if isinstance(rows, list) else rows


def without_fingerprints():
    return mock.patch("datasets.arrow_dataset.update_fingerprint", _any_fingerprint)


def trainer(kind, rows, tokenizer=None, model=None, given=None, **settings):
    """`kind` is such as SFT. `given` goes to the trainer, and `settings` to its config."""
    tokenizer = tokenizer or own_tokenizer()
    model, given = model or tiny_model(tokenizer), dict(given or {})
    model.warnings_issued = {}  # TRL 0.24 writes to it
    if kind in ("DPO", "KTO"):
        given["ref_model"] = copy.deepcopy(model)
    with without_fingerprints():
        return getattr(trl, f"{kind}Trainer")(
            model,
            args=getattr(trl, f"{kind}Config")(
                **{"output_dir": _FOLDER.name} | _SETTINGS | settings
            ),
            train_dataset=table(rows),
            processing_class=tokenizer,
            **given,
        )


def plain_trainer(model, rows, collator, evaluation=None, tokenizer=None, **settings):
    arguments = transformers.TrainingArguments(_FOLDER.name, **_SETTINGS | settings)
    return transformers.Trainer(model, arguments, collator, rows, evaluation, tokenizer)


def mapped(rows, function, *, keeps_columns=False, **options):
    rows = table(rows)
    with without_fingerprints():
        return rows.map(
            function, remove_columns=None if keeps_columns else rows.column_names, **options
        )


_SMALL = {
    **dict.fromkeys(["hidden_size", "intermediate_size", "d_model", "d_ff", "n_embd"], 16),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "output_hidden_size"], 16),
    **dict.fromkeys(["num_hidden_layers", "num_layers", "num_decoder_layers", "n_layer"], 1),
    **dict.fromkeys(["encoder_layers", "decoder_layers"], 1),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads", "n_head", "num_heads"], 2),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 2),
}


def shrunk(name, head, **settings):
    """A model with the real config of `name`, but for its size. `head` is such as CausalLM."""
    config = transformers.AutoConfig.from_pretrained(name, **settings)
    config.update({key: size for key, size in _SMALL.items() if key in vars(config)})
    torch.manual_seed(0)
    return getattr(transformers, f"AutoModelFor{head}").from_config(config, dtype=torch.float32)


def pretrained(name):
    # Weights in the cache of the other tests would change their verdicts.
    cache = Path(tempfile.gettempdir(), "tokviz-test-weights")
    return transformers.AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float32, cache_dir=cache
    )


def printed(batch):
    torch.set_printoptions(threshold=10**9)
    return str(batch)
