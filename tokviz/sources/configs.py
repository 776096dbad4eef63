"""A stranger's configuration files, made safe to hand to transformers."""

import io
import json
import os
import re
from typing import Any

from tokviz.errors import TokvizError
from tokviz.sources.names import Files

# transformers passes every setting on to the tokenizer's class, and opens these as files.
_PATH_SETTING = re.compile(r"vocab|merges|init_inputs|.*_(files?|path|dir|spm|option|object)")
_TOKEN_SETTING = re.compile(r"content|chat_template|template|.*_tokens?")
_MODEL_SETTINGS = ("model_type", "model_name", "tokenizer_class", "transformers_version")


def read_json(files: Files, name: str) -> dict[str, Any]:
    """The file's settings; none if there is no such file."""
    try:
        content = json.loads(files.get(name, b"{}"))
    except (ValueError, RecursionError) as error:
        raise TokvizError(
            f"{name} is not valid JSON ({error}). It may be cut short: save or fetch it again."
        ) from error
    if not isinstance(content, dict):
        raise TokvizError(f"{name} does not hold a JSON object. Save or fetch it again.")
    return content


def confined(files: Files) -> Files:
    """The same tokenizer, with no setting left that could name another file."""
    cleaners = {
        "config.json": _model_settings,
        "tokenizer_config.json": _without_paths,
        "special_tokens_map.json": _without_paths,
    }
    return files | {
        name: json.dumps(clean(read_json(files, name))).encode()
        for name, clean in cleaners.items()
        if name in files
    }


def read_pipeline(files: Files) -> dict[str, Any]:
    """tokenizer.json without its vocabulary, which must be one and not the path of one."""
    pipeline = read_json(files, "tokenizer.json")
    model = pipeline.get("model", {})
    if not isinstance(model, dict) or any(
        isinstance(model.pop(table, None), str) for table in ("vocab", "merges")
    ):
        raise TokvizError("tokenizer.json does not hold its vocabulary. Save or fetch it again.")
    return pipeline


def roles(files: Files) -> dict[str, str]:
    settings = read_json(files, "special_tokens_map.json") | read_json(
        files, "tokenizer_config.json"
    )
    tokens = {
        key: value.get("content") if isinstance(value, dict) else value
        for key, value in settings.items()
    }
    return {
        key: token
        for key, token in tokens.items()
        if key.endswith("_token") and isinstance(token, str)
    }


def max_length(setting: object) -> int | None:
    """transformers writes 10**30 where none is set."""
    return int(setting) if isinstance(setting, int | float) and 1 <= setting < 10**9 else None


def chat_templates(files: Files) -> dict[str, str]:
    """Template files outrank the setting."""
    named = {
        name.rpartition("/")[2].removesuffix(".jinja")
        if "/" in name
        else "default": io.TextIOWrapper(io.BytesIO(data), "utf-8").read()
        for name, data in files.items()
        if name.endswith(".jinja")
    }
    setting = read_json(files, "tokenizer_config.json").get("chat_template") or []
    if isinstance(setting, str):
        return named or {"default": setting}
    return named or {each["name"]: each["template"] for each in setting}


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
