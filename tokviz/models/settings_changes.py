"""The numbers that shape a model, in a checkpoint or a GGUF, against those in its base's config."""

import copy
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from tokviz.core.model_kind import quieten_transformers
from tokviz.findings import Fault, Faults
from tokviz.findings.edits import Edit
from tokviz.sources.checkpoint import CONFIG, Checkpoint
from tokviz.sources.gguf.vocabulary import Vocabulary

# Training changes these, or they do not change what the model computes.
_FREE = re.compile(
    r"token|vocab|label|drop|dtype|architectures|version|cache|^_|\._|initializer|quantiz|output_"
    r"|task|problem_type|pretraining_tp|tie_word|auto_map|return_dict|checkpointing"
)
_IN_A_GGUF = {
    "rope_theta": "rope.freq_base",
    "rms_norm_eps": "attention.layer_norm_rms_epsilon",
    "hidden_size": "embedding_length",
    "num_attention_heads": "attention.head_count",
    "num_key_value_heads": "attention.head_count_kv",
    "num_experts_per_tok": "expert_used_count",
    "attn_logit_softcapping": "attn_logit_softcapping",
    "final_logit_softcapping": "final_logit_softcapping",
}
_USUAL_ROPE_BASE = 10_000


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif not _FREE.search(f"{prefix}{key}"):
            yield f"{prefix}{key}", value


def _as_loaded(config: Mapping[str, Any]) -> dict[str, Any]:
    """With the defaults of its class, and under this version's names."""
    quieten_transformers()
    from transformers import CONFIG_MAPPING

    with suppress(Exception):  # it may be of an unknown type, and a class may refuse any value
        return dict(_flat(CONFIG_MAPPING[config["model_type"]](**copy.deepcopy(config)).to_dict()))
    return dict(_flat(config))


def in_a_config(own: Mapping[str, Any], base: Mapping[str, Any]) -> Faults:
    """A setting that is gone takes its class's default. One that was changed may be meant."""
    written, in_base = dict(_flat(own)), dict(_flat(base))
    if written == in_base or own.get("model_type") != base.get("model_type"):
        return
    ours, theirs = _as_loaded(own), _as_loaded(base)
    given = {key.rpartition(".")[2]: key for key in in_base}
    kept = {key.rpartition(".")[2] for key in written}
    for key in [key for key in theirs if ours.get(key, theirs[key]) != theirs[key]]:
        if (name := key.rpartition(".")[2]) in given or name in kept:
            state = "has" if name in kept else "lacks it, so the model gets"
            problem = (
                f"The base has {theirs[key]!r} for {name}, and {CONFIG} {state} {ours[key]!r}."
            )
            edit = Edit(CONFIG, given.get(name, key), theirs[key], is_safe=False)
            yield Fault.to_edit(
                problem, edit, "Unless that is meant, restore it.", is_note=name in kept
            )


def in_a_gguf(gguf: Vocabulary, base: Checkpoint) -> Faults:
    metadata = gguf.header.metadata
    architecture = metadata.get("general.architecture")
    rope = base.setting(CONFIG, "rope_parameters")
    if f"{architecture}.block_count" not in metadata:  # it is a vocabulary alone
        return
    numbers = {name: base.setting(CONFIG, name) for name in _IN_A_GGUF}
    if isinstance(rope, dict):
        numbers["rope_theta"] = rope.get("rope_theta")
    defaults = {
        "rope_theta": _USUAL_ROPE_BASE,
        "num_key_value_heads": numbers["num_attention_heads"],
    }
    width = numbers["hidden_size"]
    if metadata.get(f"{architecture}.embedding_length", width) != width:
        return  # the base is another model, which only lends its tokenizer
    for name, wanted in numbers.items():
        key = f"{architecture}.{_IN_A_GGUF[name]}"
        found = metadata.get(key, defaults.get(name))
        # For latent attention the converter writes other numbers of heads.
        is_rewritten = name == "num_key_value_heads" and base.setting(CONFIG, "kv_lora_rank")
        if (
            not isinstance(wanted, int | float)
            or is_rewritten
            or not isinstance(found, int | float | None)
        ):
            continue
        if found is None or not math.isclose(found, wanted, rel_tol=1e-4):
            state = f"has {found:g}" if key in metadata else "lacks it"
            problem = f"The base has {wanted:g} for {name}, and the GGUF {state}."
            is_whole = name.startswith(("num_", "hidden_"))
            yield Fault.to_edit(
                problem, Edit(gguf.header.name, key, wanted if is_whole else float(wanted))
            )
