"""What kind of model a tokenizer serves. That decides what its labels mean, and whether it stops.

A tokenizer does not tell: XGLM has a `cls_token`, and some GPT-2 models use T5's class.
"""

import os
import re
from collections.abc import Collection, Mapping
from enum import Enum
from importlib import import_module
from typing import Any


class ModelKind(Enum):
    CAUSAL = "a causal language model"
    ENCODER_DECODER = "an encoder-decoder"
    ENCODER = "a model that writes no text"


_WRITES_NO_TEXT = re.compile(
    "Classification|ForCTC|MaskedLM|QuestionAnswering|MultipleChoice|EncoderModel"
)
_CAUSAL = re.compile("CausalLM|(?<!With)LMHead")
_ENCODER_DECODER_TOKENIZER = re.compile("T5|Bart|Marian|Pegasus|Nllb|M2M|Whisper")


def kind_in_config(config: Mapping[str, Any]) -> ModelKind | None:
    heads = str(config.get("architectures"))
    if _WRITES_NO_TEXT.search(heads):
        return ModelKind.ENCODER
    if config.get("is_encoder_decoder"):
        return ModelKind.ENCODER_DECODER
    if _CAUSAL.search(heads) or config.get("is_decoder"):
        return ModelKind.CAUSAL
    model_type = config.get("model_type")
    return _kind_of_type(model_type) if isinstance(model_type, str) else None


def quieten_transformers() -> None:
    """Before its first import, which would say that PyTorch was not found."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")


def _kind_of_type(model_type: str) -> ModelKind | None:
    quieten_transformers()
    # Imported by name, because `from … import` gives a placeholder where PyTorch is missing.
    tasks = import_module("transformers.models.auto.modeling_auto")
    configs = import_module("transformers").CONFIG_MAPPING
    if model_type in configs and getattr(configs[model_type], "is_encoder_decoder", False):
        return ModelKind.ENCODER_DECODER
    if model_type in tasks.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        return ModelKind.ENCODER
    writers = (
        tasks.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES | tasks.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
    )
    return ModelKind.CAUSAL if model_type in writers else None


def kind_in_gguf(metadata: Mapping[str, Any]) -> ModelKind:
    architecture = str(metadata.get("general.architecture"))
    is_pooled = f"{architecture}.pooling_type" in metadata
    if is_pooled or re.search("bert|encoder|embedding", architecture):
        return ModelKind.ENCODER
    return ModelKind.ENCODER_DECODER if architecture == "t5" else ModelKind.CAUSAL


def guess_kind(class_name: str, roles: Collection[str], has_template: bool) -> ModelKind:
    if has_template:
        return ModelKind.CAUSAL
    if _ENCODER_DECODER_TOKENIZER.search(class_name):
        return ModelKind.ENCODER_DECODER
    return ModelKind.ENCODER if "cls_token" in roles else ModelKind.CAUSAL
