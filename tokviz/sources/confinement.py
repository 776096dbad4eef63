"""A stranger's configuration files, made safe to hand to transformers."""

import json
import os
import re
from typing import Any

from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.names import Files

# transformers passes every setting on to the tokenizer's class, and opens these as files.
_PATH_SETTING = re.compile(r"vocab|merges|init_inputs|.*_(files?|path|dir|spm|option|object)")
_TOKEN_SETTING = re.compile(r"content|chat_template|template|.*_tokens?")
_MODEL_SETTINGS = ("model_type", "model_name", "tokenizer_class", "transformers_version")


def confined(checkpoint: Checkpoint) -> Files:
    """The same tokenizer, with no setting left that could name another file."""
    cleaners = {
        "config.json": _model_settings,
        "tokenizer_config.json": _without_paths,
        "special_tokens_map.json": _without_paths,
    }
    return checkpoint.files | {
        name: json.dumps(clean(checkpoint.config(name))).encode()
        for name, clean in cleaners.items()
        if name in checkpoint.files
    }


def _model_settings(config: dict[str, Any]) -> dict[str, Any]:
    """All that the choice of a tokenizer's class depends on."""
    halves = {
        half: _model_settings(config[half])
        for half in ("encoder", "decoder")
        if isinstance(config.get(half), dict)
    }
    return {key: config[key] for key in _MODEL_SETTINGS if key in config} | halves


def _without_paths(config: dict[str, Any]) -> dict[str, Any]:
    def is_path(key: str, value: object) -> bool:
        if _TOKEN_SETTING.fullmatch(key):
            return False
        names_a_file = isinstance(value, str) and os.path.isfile(value)  # noqa: PTH113
        return names_a_file or bool(_PATH_SETTING.fullmatch(key))

    return {
        key: _without_paths(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not is_path(key, value)
    }
