"""A `Tokenizer` that does what transformers' `AutoTokenizer` does with the same files."""

import os
import tempfile
import threading
from pathlib import Path
from typing import Any

from tokviz.core.rust import RustBackend
from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.errors import TokvizError, library_errors
from tokviz.sources import configs
from tokviz.sources.names import VOCABULARIES, Files

_NO_MAX_LENGTH = 10**9  # transformers writes 10**30 where none is set
_PROBE = "a"

# transformers imports its parts on first use, which is not safe from two threads.
_loading = threading.Lock()


def from_files(files: Files, origin: Origin) -> Tokenizer:
    name = origin.source
    if not any(vocabulary in files for vocabulary in VOCABULARIES):
        # Given configs alone, transformers makes up a tokenizer of a few tokens.
        _refuse_remote_code(files, name)
        raise TokvizError(
            f"{name} has no vocabulary file, such as tokenizer.json. "
            "If it is an adapter or a quantized copy, choose the model that it was made from."
        )
    configs.read_pipeline(files)
    safe_files = configs.confined(files)
    try:
        with (
            _loading,
            library_errors(
                f"The tokenizer files of {name} could not be loaded",
                "They may be damaged: save or fetch them again, or choose another revision.",
            ),
        ):
            return _describe(_auto_tokenizer(safe_files, name), origin)
    except TokvizError:
        _refuse_remote_code(files, name)
        raise


def _refuse_remote_code(files: Files, name: str) -> None:
    code = configs.read_json(files, "tokenizer_config.json").get("auto_map")
    if isinstance(code, list) or (isinstance(code, dict) and "AutoTokenizer" in code):
        raise TokvizError(
            f"{name} needs remote code, a program of its own, which tokviz never runs. "
            "Choose a copy of the model that has a tokenizer.json."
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
            config = PreTrainedConfig(**configs.read_json(files, "config.json"))
        config.name_or_path = name  # transformers corrects the class of some models by their ID
        return AutoTokenizer.from_pretrained(folder, config=config, mistral_format=False, **options)


def _describe(loaded: Any, origin: Origin) -> Tokenizer:
    """Keep the facts and let the wrapper go: its calls change settings that threads would share."""
    if not hasattr(loaded, "backend_tokenizer"):
        raise TokvizError(
            f"{origin.source} has a tokenizer written in Python ({type(loaded).__name__}), which "
            "tokviz cannot show. Choose a model that has a tokenizer.json."
        )
    prefix, suffix = _inserted_ids(loaded)
    roles = {
        role: token for role, token in loaded.special_tokens_map.items() if isinstance(token, str)
    }
    role_ids = {role: loaded.convert_tokens_to_ids(token) for role, token in roles.items()}
    templates = loaded.chat_template or {}
    limit = loaded.model_max_length
    return Tokenizer(
        origin,
        RustBackend(loaded.backend_tokenizer),
        class_name=type(loaded).__name__,
        roles=roles,
        role_ids={role: token_id for role, token_id in role_ids.items() if token_id is not None},
        prefix_ids=prefix,
        suffix_ids=suffix,
        max_length=int(limit) if 0 < limit < _NO_MAX_LENGTH else None,
        chat_templates={"default": templates} if isinstance(templates, str) else templates,
    )


def _inserted_ids(loaded: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    encoding = loaded(_PROBE, return_special_tokens_mask=True)
    ids, inserted = encoding["input_ids"], encoding["special_tokens_mask"]
    own = [index for index, flag in enumerate(inserted) if not flag]
    start, end = (own[0], own[-1] + 1) if own else (len(ids), len(ids))
    return tuple(ids[:start]), tuple(ids[end:])
