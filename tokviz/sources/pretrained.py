"""A `Tokenizer` that does what transformers' `AutoTokenizer` does with the same files."""

import inspect
import os
import re
import tempfile
import threading
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokviz.core.backends.python import PythonBackend
from tokviz.core.backends.rust import RustBackend
from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.errors import TokvizError
from tokviz.sources import bare
from tokviz.sources.checkpoint import Checkpoint, max_length, parse_config
from tokviz.sources.confinement import confined
from tokviz.sources.ignored import ignored_settings
from tokviz.sources.names import Files
from tokviz.wording import quote

PROBE = "a"
_ENCODER_DECODER = re.compile("T5|Bart|Marian|Pegasus|Nllb|M2M|Whisper")
_SAVED_SETTINGS = (
    "padding_side",
    "truncation_side",
    "model_input_names",
    "clean_up_tokenization_spaces",
    "sanitize_control_tokens",
    "split_special_tokens",
)

# transformers imports its parts on first use, which is not safe from two threads.
_loading = threading.Lock()


def build(checkpoint: Checkpoint, origin: Origin, *, is_trusted: bool) -> Tokenizer:
    complete, supplied = bare.completed(checkpoint)
    try:
        with _loading:
            loaded = _auto_tokenizer(confined(complete, is_trusted=is_trusted), origin.source)
    except Exception as error:
        refuse_remote_code(checkpoint, origin.source)
        if isinstance(error, ImportError):
            is_japanese = re.search("fugashi|unidic", str(error))
            fix = (
                'Run pip install ".[ja]" in tokviz\'s folder'
                if is_japanese
                else f"Install it: {quote(str(error).strip(), 200)}"
            )
            raise TokvizError(
                f"{origin.source} needs {'MeCab' if is_japanese else 'another package'}. {fix}."
            ) from error
        raise
    _refuse_other_inputs(loaded, origin.source)
    tokenizer = describe(loaded, replace(origin, supplied=tuple(supplied.items())))
    fill_token = vars(loaded).get("fill_token") or tokenizer.roles.get("fill_token")
    ignored = ignored_settings(checkpoint, tokenizer, fill_token, is_trusted=is_trusted)
    return replace(tokenizer, ignored=tuple(ignored), notices=bare.notices(origin.source, supplied))


def _refuse_other_inputs(loaded: Any, name: str) -> None:
    parameters = inspect.signature(type(loaded).__call__).parameters
    for needed in {"boxes", "table", "xpaths"} & set(parameters):
        raise TokvizError(
            f"{name} is a {type(loaded).__name__}, which takes no text without its {needed}. "
            "Choose the tokenizer.json engine, or load its vocabulary file alone."
        )


def refuse_remote_code(checkpoint: Checkpoint, name: str) -> None:
    if checkpoint.has_remote_code:
        raise TokvizError(
            f"{name} needs remote code, a program of its own, which tokviz never runs. "
            "Choose the tokenizer.json engine, or a copy of the model that has that file."
        )


def _auto_tokenizer(files: Files, name: str) -> Any:
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # "PyTorch was not found"
    from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig

    # Left unset, trust_remote_code asks on standard input.
    options = {"trust_remote_code": False, "local_files_only": True}
    with tempfile.TemporaryDirectory(prefix="tokviz-") as folder:
        for file_name, content in files.items():
            path = Path(folder, file_name)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        try:
            config = AutoConfig.from_pretrained(folder, **options)
        except (ValueError, OSError):
            config = PreTrainedConfig(
                **parse_config(files.get("config.json", b"{}"), "config.json")
            )
        config.name_or_path = name  # transformers corrects the class of some models by their ID
        return AutoTokenizer.from_pretrained(folder, config=config, mistral_format=False, **options)


def describe(loaded: Any, origin: Origin) -> Tokenizer:
    """We keep only the Rust pipeline, because transformers' wrapper is not thread-safe."""
    is_rust = hasattr(loaded, "backend_tokenizer")
    encoding = loaded(PROBE, return_special_tokens_mask=True)
    prefix, suffix = around_text(encoding["input_ids"], encoding["special_tokens_mask"])
    # wav2vec2's space is no control token.
    delimiter = getattr(loaded, "word_delimiter_token", None)
    roles = {
        role: token
        for role, token in loaded.special_tokens_map.items()
        if isinstance(token, str) and token != delimiter
    }
    role_ids = {role: loaded.convert_tokens_to_ids(token) for role, token in roles.items()}
    templates = loaded.chat_template or {}
    return Tokenizer(
        origin,
        RustBackend(loaded.backend_tokenizer) if is_rust else PythonBackend(loaded),
        class_name=type(loaded).__name__,
        roles=roles,
        role_ids={role: token_id for role, token_id in role_ids.items() if token_id is not None},
        prefix_ids=prefix,
        suffix_ids=suffix,
        doubles_suffix=is_rust or _doubles(loaded, list(suffix)),
        is_encoder_decoder=bool(_ENCODER_DECODER.search(type(loaded).__name__)),
        max_length=max_length(loaded.model_max_length),
        saved_settings={name: getattr(loaded, name) for name in _SAVED_SETTINGS}
        | {"extra_special_tokens": list(map(str, loaded.extra_special_tokens))},
        chat_templates={"default": templates} if isinstance(templates, str) else templates,
    )


def _doubles(loaded: Any, suffix: list[int]) -> bool:
    with warnings.catch_warnings(action="ignore"):
        return bool(loaded.build_inputs_with_special_tokens(suffix) != suffix)


def around_text(ids: list[int], inserted: list[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The IDs that were put before the text, and those after it."""
    own = [index for index, flag in enumerate(inserted) if not flag]
    start, end = (own[0], own[-1] + 1) if own else (len(ids), len(ids))
    return tuple(ids[:start]), tuple(ids[end:])
