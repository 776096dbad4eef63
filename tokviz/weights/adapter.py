"""Which rows of the embeddings a PEFT adapter trains, from its config and its tensors' names."""

import re
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from tokviz.weights.files import INPUT, OUTPUT, Weights

EVERY_ROW = range(2**63 - 1)
TWO_COPIES = (
    "The adapter trains two copies of the base's tied table, so a merge that keeps the tie loses "
    "the head."
)
KEEP_THE_TIE = (
    "Train with “ensure_weight_tying=True”. Or merge with PEFT, and save both tables with "
    "tie_word_embeddings false."
)

_INPUT, _OUTPUT = (re.compile(rf"(^|\.)({names})(\.|$)") for names in (INPUT, OUTPUT))


class TrainedRows(NamedTuple):
    """The rows that are trained after the embeddings were read, so that their flaws are gone."""

    input: Container[int] = ()
    output: Container[int] = ()


NO_ROWS = TrainedRows()


def _chosen(config: Mapping[str, Any], module: re.Pattern[str]) -> list[int]:
    """`trainable_token_indices` is a list for the input, or has a list for each module."""
    chosen = config.get("trainable_token_indices")
    by_module = chosen if isinstance(chosen, dict) else {"embed_tokens": chosen}
    lists = (
        ids for name, ids in by_module.items() if module.search(name) and isinstance(ids, list)
    )
    return [token for ids in lists for token in ids if type(token) is int]


def chosen_rows(config: Mapping[str, Any]) -> list[int]:
    return _chosen(config, _INPUT)


def modules_to_save(config: Mapping[str, Any]) -> list[str]:
    saved = config.get("modules_to_save")
    return list(map(str, saved)) if isinstance(saved, list) else []


def _copies(config: Mapping[str, Any]) -> list[str]:
    return [module for module in modules_to_save(config) if module != "shared"]


def as_loaded(config: Mapping[str, Any], adapter: Weights, base: Weights) -> Weights:
    """A table that the adapter holds takes the place of the base's."""
    if adapter.input is None or adapter.problem:
        return base
    is_copy = any(map(_INPUT.search, _copies(config)))
    output = adapter.output or base.output or (base.input if is_copy else None)
    return Weights(input=adapter.input, output=output)


def trained_rows(config: Mapping[str, Any], adapter: Weights, base: Weights) -> TrainedRows:
    """An adapter also saves a frozen table that was resized, so that it is there proves nothing."""
    copies, is_tied = _copies(config), base.output is None
    with_lora = [tensor.name for tensor in adapter.tensors if ".lora_" in tensor.name]
    whole_input, whole_output = (
        any(map(module.search, copies + with_lora)) for module in (_INPUT, _OUTPUT)
    )
    # Without this setting, PEFT trains a copy for one side, and leaves the other frozen.
    stays_tied = is_tied and config.get("ensure_weight_tying") and not base.is_shared
    if stays_tied and (whole_input or whole_output):
        return TrainedRows(EVERY_ROW, EVERY_ROW)
    inputs = _chosen(config, _INPUT)
    outputs = _chosen(config, _OUTPUT) + (inputs if is_tied else [])
    return TrainedRows(
        EVERY_ROW if whole_input else frozenset(inputs),
        EVERY_ROW if whole_output else frozenset(outputs),
    )


def adapter_rows(adapter: Weights) -> int | None:
    """How many rows the base had in training, if one of the adapter's tensors shows it."""
    sizes = []
    for tensor in adapter.tensors:
        if len(tensor.shape) != 2 or not (
            _INPUT.search(tensor.name) or _OUTPUT.search(tensor.name)
        ):
            continue
        if "lora_embedding_A" in tensor.name:
            sizes.append(tensor.shape[1])
        elif tensor.name.endswith(".weight") and ".lora_A" not in tensor.name:
            sizes.append(tensor.shape[0])
    return max(sizes, default=None)


def trains_two_copies(config: Mapping[str, Any]) -> bool:
    """Of a base whose input and output share one table."""
    has_both = all(any(map(side.search, _copies(config))) for side in (_INPUT, _OUTPUT))
    return has_both and not config.get("ensure_weight_tying")
