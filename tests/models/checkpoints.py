"""Checkpoints for tests: a Hub model's small files, with edits."""

import json
import re
from functools import cache

import numpy as np
from safetensors.numpy import save
from tokenizers import processors

from tests.mock_hub import DEMO_FILES
from tests.support import SMOL, configured, hub_file

CONFIG, GENERATION = "config.json", "generation_config.json"


@cache
def smol_files():
    names = "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", CONFIG, GENERATION
    return {name: hub_file(SMOL, name) for name in names}


def edited(files, edits):
    """For each file, its new text or the settings to change in it."""
    for name, edit in edits.items():
        files = files | {name: edit} if isinstance(edit, str) else configured(files, name, **edit)
    return files


def mended(files, finding):
    """With the edit that the finding itself spells out."""
    file, setting = re.search("In (\\S+), set “(.*?)”", finding.message).groups()
    return configured(files, file, **json.loads(f"{{{setting}}}"))


def trained_rows(rows, width=64, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, width), np.float32)


def safetensors(rows, tensor="model.embed_tokens.weight"):
    return save({tensor: trained_rows(rows)})


def demo_id(token):
    added = json.loads(DEMO_FILES["tokenizer.json"])["added_tokens"]
    return next(each["id"] for each in added if each["content"] == token)


WITH_BOS = {
    "tokenizer_config.json": {"bos_token": "<|endoftext|>", "pad_token": None},
    "tokenizer.json": {
        "post_processor": json.loads(
            processors.TemplateProcessing(
                "<|endoftext|> $A", special_tokens=[("<|endoftext|>", demo_id("<|endoftext|>"))]
            ).__getstate__()
        )
    },
}
"""The edits that make `demo` put a BOS before every text."""


def demo_model(**config):
    """A healthy model around `demo`."""
    settings = {"model_type": "llama", "vocab_size": 1280, "eos_token_id": demo_id("<|im_end|>")}
    return configured(DEMO_FILES, CONFIG, **settings | config)
