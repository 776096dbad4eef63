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

WEIGHTS = (
    "model.safetensors",
    "consolidated.safetensors",
    "model.fp16.safetensors",
    "model.bf16.safetensors",
)
ADAPTER_WEIGHTS = "adapter_model.safetensors"
_INDEX = re.compile(r".*\.safetensors\.index(\.\w+)?\.json")
_MISTRALS_VOCABULARY = re.compile(r"tokenizer\.model\.v\d\w*")
_BESIDE_THE_TOKENIZER = re.compile(
    r"(?!optimizer|scheduler|scaler|rng_state|training_args)\w[\w.-]*"
    r"\.(safetensors|gguf|onnx(.data)?|bin|pth?|h5|msgpack|tiktoken|index(\.\w+)?\.json)"
    r"|(\w*(process|extract)or|quantiz\w+|hf_quant|sentence_\w+|router)_config\.json"
    r"|(config_sentence_transformers|modules|params)\.json|README\.md|(LICEN[CS]E|NOTICE)[\w.-]*"
)
_OF_A_TRAINING_RUN = (".", "checkpoint-", "global_step", "runs/", "wandb/")
_NAMED_TEMPLATE = re.compile(r"additional_chat_templates/\w[\w.-]{0,80}\.jinja")


def tokenizer_files(names: list[str]) -> list[str]:
    """Those of `names` that belong to a tokenizer. No other file is ever read."""
    templates = sorted(filter(_NAMED_TEMPLATE.fullmatch, names))
    has_vocabulary = not set(names).isdisjoint(VOCABULARIES)
    mistrals = [] if has_vocabulary else sorted(filter(_MISTRALS_VOCABULARY.fullmatch, names))
    return templates + [name for name in KNOWN if name in names] + mistrals[-1:]


def usual_name(name: str) -> str:
    return "tokenizer.model" if _MISTRALS_VOCABULARY.fullmatch(name) else name


def is_model_file(name: str) -> bool:
    """A subfolder may hold a part of the model, as in sentence-transformers."""
    own = name.rpartition("/")[2]
    is_usual = tokenizer_files([name, own]) or _BESIDE_THE_TOKENIZER.fullmatch(own)
    return bool(is_usual) and not name.startswith(_OF_A_TRAINING_RUN)


def index_of(weights: str) -> str:
    """The file that lists a model's shards: a variant such as `.fp16` comes after `.index`."""
    stem, _, variant = weights.removesuffix(".safetensors").partition(".")
    return f"{stem}.safetensors.index{variant and '.'}{variant}.json"


def is_index(name: str) -> bool:
    return _INDEX.fullmatch(name) is not None


def weight_files(names: list[str]) -> list[str]:
    """Those of `names` that are a model's weights, its shards or their index."""
    indexes = list(filter(is_index, names))
    shards = [name for name in names if indexes and name.endswith(".safetensors")]
    return [name for name in names if name in (*WEIGHTS, ADAPTER_WEIGHTS, *indexes, *shards)]


def check_tokenizer_size(total_bytes: int) -> None:
    settings.TOKENIZER_BYTES.check(total_bytes, "This tokenizer", "Choose a smaller one")
