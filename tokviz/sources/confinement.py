"""A stranger's configuration files, made safe to hand to transformers."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.names import Files

# transformers passes every setting on to the tokenizer's class, and opens these as files.
_PATH_SETTING = re.compile(
    r"init_inputs|.*(vocab|merges|codes)|.*_(files?|path|dir|spm|option|object)"
)
_PATH = re.compile(r"(\.{0,2}|~\w*|[A-Za-z]:)[/\\].+", re.DOTALL)
_TOKEN_SETTING = re.compile(r"content|chat_template|template|.*_tokens?")
# Saving a tokenizer leaves these behind, and loading it replaces them.
_LEFT_OVER = re.compile(r"_?name_or_path|.*_(files?|dir|spm|object)")
_MODEL_SETTINGS = ("model_type", "model_name", "tokenizer_class", "transformers_version")
_TOKENIZER_CONFIGS = ("tokenizer_config.json", "special_tokens_map.json")


def confined(checkpoint: Checkpoint, *, is_trusted: bool) -> Files:
    """The same tokenizer. Unless it is the user's own, no setting is left that names a file."""
    configs = {"config.json": _model_settings(checkpoint.config("config.json"))}
    if not is_trusted:
        configs |= {name: _without_paths(checkpoint.config(name)) for name in _TOKENIZER_CONFIGS}
    return checkpoint.files | {
        name: json.dumps(config).encode()
        for name, config in configs.items()
        if name in checkpoint.files
    }


def removed_settings(config: dict[str, Any]) -> Iterator[str]:
    """The keys that `confined` removes, and that would have had an effect."""
    for key, value in config.items():
        if _is_path(key, value):
            if value and not _LEFT_OVER.fullmatch(key):
                yield key
        elif isinstance(value, dict):
            yield from removed_settings(value)


def _model_settings(config: dict[str, Any]) -> dict[str, Any]:
    """All that the choice of a tokenizer's class depends on."""
    halves = {
        half: _model_settings(config[half])
        for half in ("encoder", "decoder")
        if isinstance(config.get(half), dict)
    }
    return {key: config[key] for key in _MODEL_SETTINGS if key in config} | halves


def _is_path(key: str, value: object) -> bool:
    """Judged by its look alone, so that the answer does not depend on this machine's files."""
    if _TOKEN_SETTING.fullmatch(key) or isinstance(value, bool):
        return False
    return bool(_PATH_SETTING.fullmatch(key) or (isinstance(value, str) and _PATH.fullmatch(value)))


def _without_paths(config: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_paths(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not _is_path(key, value)
    }
