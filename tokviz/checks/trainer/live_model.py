"""A model in memory, as the rules for a saved one see it."""

import json
import uuid
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tokviz.core.tokenizer import Tokenizer
from tokviz.explore.probabilities.network import has_rotary_positions, text_config, unwrapped
from tokviz.models.model import Model
from tokviz.sources.checkpoint import CONFIG, GENERATION, Checkpoint
from tokviz.sources.stored import Part, Stored
from tokviz.weights.adapter import EVERY_ROW, TrainedRows
from tokviz.weights.files import Weights
from tokviz.weights.tensors import Tensor

NAME = "the model"

_WRAPPERS = (".original_module", ".token_adapter", ".base_layer")


def loaded_from(network: Any) -> str | None:
    """A model that was made from a config has that one's name too, but not this attribute."""
    inner = unwrapped(network)
    return (inner.name_or_path or None) if hasattr(inner, "_weight_conversions") else None


def adapter_config(network: Any) -> dict[str, Any]:
    return next(map(vars, getattr(network, "peft_config", {}).values()), {})


def as_model(network: Any, tokenizer: Tokenizer) -> Model:
    inner = unwrapped(network)
    files = {}
    for file, name in ((CONFIG, "config"), (GENERATION, "generation_config")):
        config: Any = getattr(inner, name, None)
        if hasattr(config, "to_json_string"):
            settings = _aligned(json.loads(config.to_json_string(use_diff=False)), tokenizer)
            if file == CONFIG:
                settings["architectures"] = [type(inner).__name__]
            files[file] = json.dumps(settings).encode()
    checkpoint = Checkpoint(files)
    tokenizer = checkpoint.described(tokenizer)
    tokenizer = replace(tokenizer, max_length=_positions(inner, tokenizer), max_length_source="")
    return Model(NAME, tokenizer, checkpoint, _weights(inner), tokenizer)


def _positions(network: Any, tokenizer: Tokenizer) -> int | None:
    """T5's are relative, and have no end. RoBERTa has two that its tokenizer leaves out."""
    config = text_config(network)
    names = ("max_position_embeddings", "max_target_positions")
    if not (given := [size for name in names if (size := getattr(config, name, 0) or 0) > 0]):
        return None
    own = tokenizer.max_length or given[0]
    if has_rotary_positions(network):
        return max(own, int(given[0]))
    return own if given[0] == own + 2 else int(given[0])


def _aligned(settings: dict[str, Any], tokenizer: Tokenizer) -> dict[str, Any]:
    """As `Trainer.train` begins, it gives the configs the tokenizer's special tokens."""
    for role in ("bos_token", "eos_token", "pad_token"):
        own, given = tokenizer.role_ids.get(role), settings.get(f"{role}_id")
        ids = given if isinstance(given, list) else [] if given is None else [given]
        if own is not None and own not in ids:
            settings[f"{role}_id"] = [own, *ids] if role == "eos_token" else own
    return settings


def _sides(network: Any) -> list[Any]:
    with suppress(AttributeError, NotImplementedError):
        return [network.get_input_embeddings(), network.get_output_embeddings()]
    return [None, None]


def _table(module: Any) -> Any:
    """Under PEFT's wrappers, the table that the model was loaded with."""
    named = module.named_parameters() if module is not None else []
    return next(
        (parameter for name, parameter in named if name.endswith("weight") and "lora_" not in name),
        None,
    )


def _weights(network: Any) -> Weights:
    inputs, outputs = tables = list(map(_table, _sides(network)))
    if inputs is None:
        return Weights(problem="the model has no table of embeddings")
    for table in filter(lambda table: table is not None, tables):
        is_plain = type(table).__name__ == "Parameter" and table.is_floating_point()
        if not is_plain or table.is_meta or table.dim() != 2:
            return Weights(problem="they are quantized, offloaded or split across processes")
    names = {id(parameter): name for name, parameter in reversed(list(network.named_parameters()))}
    is_tied = outputs is None or outputs.data_ptr() == inputs.data_ptr()
    tensors = [_tensor(names[id(table)], table) for table in tables[: 1 if is_tied else 2]]
    return Weights(tensors, tensors[0], None if is_tied else tensors[1])


def _tensor(name: str, table: Any) -> Tensor:
    row_bytes = 4 * table.shape[1]

    def parts(wanted: Sequence[Part]) -> Iterator[bytes]:
        for start, size in wanted:
            rows = table.detach()[start // row_bytes : (start + size) // row_bytes]
            yield rows.float().cpu().numpy().tobytes()

    for wrapper in _WRAPPERS:
        name = name.replace(wrapper, "")
    size = len(table) * row_bytes
    return Tensor(
        name, Stored(NAME, size, uuid.uuid4().hex, parts), "F32", tuple(table.shape), 0, size
    )


def trainable_rows(network: Any) -> TrainedRows:
    inputs, outputs = _sides(network)
    rows = TrainedRows(_trainable(inputs), _trainable(outputs))
    return rows if outputs is not None else rows._replace(output=rows.input)


def _trainable(module: Any) -> Container[int]:
    parameters = module.named_parameters() if module is not None else []
    names = [
        name for name, parameter in parameters if parameter.requires_grad and parameter.dim() != 1
    ]
    if any("trainable_tokens" not in name for name in names):
        return EVERY_ROW
    chosen = (getattr(part, "token_indices", {}) for part in (module.modules() if names else []))
    return frozenset(at for indices in chosen for ids in indices.values() for at in ids)
