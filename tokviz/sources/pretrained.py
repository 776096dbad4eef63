"""A `Tokenizer` that does what transformers' `AutoTokenizer` does with the same files."""

import inspect
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokviz.core.model_kind import quieten_transformers
from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.core.wrappers import describe, named_templates
from tokviz.errors import TokvizError
from tokviz.sources import bare
from tokviz.sources.checkpoint import Checkpoint, parse_config
from tokviz.sources.confinement import confined
from tokviz.sources.ignored import ignored_settings
from tokviz.sources.names import Files
from tokviz.wording import quote


def build(checkpoint: Checkpoint, origin: Origin, *, is_trusted: bool) -> Tokenizer:
    quieten_transformers()
    try:
        complete, supplied = bare.completed(checkpoint)
        loaded = _auto_tokenizer(confined(complete, is_trusted=is_trusted), origin.source)
    except Exception as error:
        refuse_remote_code(checkpoint, origin.source)
        named_templates(checkpoint.config("tokenizer_config.json").get("chat_template"))
        if isinstance(error, ImportError):
            if re.search("fugashi|unidic", str(error)):
                need = 'MeCab. Run pip install ".[ja]" in tokviz\'s folder'
            else:
                need = f"another package. Install it: {quote(str(error).strip(), 200)}"
            raise TokvizError(f"{origin.source} needs {need}.") from error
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
        if "tokenizer.json" in checkpoint.files:
            fix = "Choose the tokenizer.json engine."
        elif checkpoint.sentencepiece_file:
            fix = (
                "Choose the sentencepiece engine, "
                "which lacks the special tokens that the code adds."
            )
        else:
            fix = "Choose a copy of the model that has a tokenizer.json."
        raise TokvizError(
            f"{name} needs remote code, a program of its own, which tokviz never runs.", fix
        )


def _auto_tokenizer(files: Files, name: str) -> Any:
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
