"""The files that a saved tokenizer is made of."""

import re

from tokviz import settings

Files = dict[str, bytes]

CONFIGS = (
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "generation_config.json",
    "adapter_config.json",
    "processor_config.json",
    "sentence_bert_config.json",
)
COMPANIONS = (
    "merges.txt",
    "bpe.codes",
    "entity_vocab.json",
    "emoji.json",
    "normalizer.json",
    "source.spm",
    "target.spm",
    "target_vocab.json",
    "vocab-tgt.json",
    "word_pronunciation.json",
    "word_shape.json",
)
VOCABULARIES = (
    "tokenizer.json",
    "vocab.json",
    "vocab.txt",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "spm_char.model",
    "tiktoken.model",
    "tekken.json",
    "vocab-src.json",
    "prophetnet.tokenizer",
    "byte_maps.json",
    "dict.txt",
)
KNOWN = CONFIGS + COMPANIONS + VOCABULARIES

WEIGHTS = ("model.safetensors", "consolidated.safetensors")
ADAPTER_WEIGHTS = "adapter_model.safetensors"
INDEX = ".index.json"
"""A model in shards has a file with this after the name of its weights, which lists them."""

_NAMED_TEMPLATE = re.compile(r"additional_chat_templates/\w[\w.-]{0,80}\.jinja")


def tokenizer_files(names: list[str]) -> list[str]:
    """Those of `names` that belong to a tokenizer. No other file is ever read."""
    templates = sorted(filter(_NAMED_TEMPLATE.fullmatch, names))
    return templates + [name for name in KNOWN if name in names]


def weight_files(names: list[str]) -> list[str]:
    """Those of `names` that are a model's weights, its shards or their index."""
    indexes = [name for name in names if name.endswith(f".safetensors{INDEX}")]
    shards = [name for name in names if indexes and name.endswith(".safetensors")]
    return [name for name in names if name in (*WEIGHTS, ADAPTER_WEIGHTS, *indexes, *shards)]


def check_tokenizer_size(total_bytes: int) -> None:
    settings.TOKENIZER_BYTES.check(total_bytes, "This tokenizer", "Choose a smaller one")
