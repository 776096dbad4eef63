"""Small models with weights, around `demo`. Other programs' libraries write the files."""

import json

import numpy as np
from safetensors.numpy import save

from tests.models.checkpoints import demo_id, demo_model, trained_rows
from tests.support import configured

INPUT, OUTPUT = "model.embed_tokens.weight", "lm_head.weight"
START, END = demo_id("<|im_start|>"), demo_id("<|im_end|>")
ROWS, TOKENS = 1280, 1200


def with_twins(*ids, rows=ROWS, seed=0):
    """Rows that never came up in training were all pushed the same way, as the spare ones were."""
    table, unused = trained_rows(rows, seed=seed), [*ids, *range(TOKENS + 20, rows)]
    table[unused] = table[-1] + table[unused] / 1000
    return table


def with_zeros(*ids):
    table = trained_rows(ROWS)
    table[list(ids)] = 0
    return table


def as_bfloat16(table):
    """NumPy has no such type, so the upper halves are saved as numbers of the same size."""
    data = save({INPUT: (table.view(np.uint32) >> 16).astype(np.uint16)})
    return data.replace(b'"dtype":"U16",', b'"dtype":"BF16",', 1).replace(
        data[:8], (int.from_bytes(data[:8], "little") + 1).to_bytes(8, "little"), 1
    )


def model(inputs, outputs=None, **config):
    tensors = {INPUT: inputs} | ({} if outputs is None else {OUTPUT: outputs})
    return demo_model(**config) | {"model.safetensors": save(tensors)}


def in_shards(*shards):
    names = [f"model-{at:05}-of-{len(shards):05}.safetensors" for at in range(1, len(shards) + 1)]
    shard_of = {tensor: name for name, each in zip(names, shards, strict=True) for tensor in each}
    index = {"model.safetensors.index.json": json.dumps({"weight_map": shard_of}).encode()}
    return demo_model() | index | dict(zip(names, map(save, shards), strict=True))


def adapter(base, tensors=None, **config):
    lora = {"model.layers.0.self_attn.q_proj.lora_A.weight": trained_rows(8)}
    # Where a test gives no table for a saved module, a small tensor stands for it.
    lora |= {
        f"{module}.bias": np.ones(1, np.float32) for module in config.get("modules_to_save", [])
    }
    named = {f"base_model.model.{name}": each for name, each in (lora | (tensors or {})).items()}
    files = {"adapter_model.safetensors": save(named)}
    return configured(files, "adapter_config.json", base_model_name_or_path=str(base), **config)
