"""A tokenizer that the user has in memory, taken as it is at this moment."""

import copy
import json
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import tokenizers

from tokviz.core.backends.rust import STAGES, RustBackend
from tokviz.core.configs import SENTENCE_CONFIG, with_model_config, with_sentence_config
from tokviz.core.model_kind import kind_in_config
from tokviz.core.published import PLAIN_SENTENCES, PUBLISHED, published
from tokviz.core.tokenizer import Code, Origin, Tokenizer
from tokviz.core.wrappers import SAVED_SETTINGS, describe, inserted_by
from tokviz.errors import TokvizError, library_errors

AnyTokenizer: TypeAlias = Any
"""A `Tokenizer`, a transformers tokenizer, or a `tokenizers.Tokenizer`."""

_MOST_REMEMBERED = 4
_MODEL_SETTINGS = (
    "dropout",
    "ignore_merges",
    "byte_fallback",
    "unk_token",
    "max_input_chars_per_word",
)

_lock = threading.Lock()
_recent: list[tuple[object, object, Tokenizer]] = []
"""Each object with its state when we last saw it, so that a call in a loop is cheap."""


def is_tokenizer(value: object) -> bool:
    is_wrapper = any(kind.__name__ == "PreTrainedTokenizerBase" for kind in type(value).__mro__)
    return is_wrapper or isinstance(value, Tokenizer | tokenizers.Tokenizer)


def as_tokenizer(tok: AnyTokenizer) -> Tokenizer:
    if isinstance(tok, Tokenizer):
        return tok
    if not is_tokenizer(tok):
        raise TokvizError(
            f"The tokenizer is of the type {type(tok).__name__}. Give one of transformers or "
            "tokenizers, or get one from tokviz.load, by its name or folder."
        )
    with (
        _lock,
        library_errors(f"This {type(tok).__name__} cannot be used", "Load it with tokviz.load."),
    ):
        state = _state(tok)
        for known, known_state, taken in _recent:
            if known is tok and known_state == state:
                return taken
        taken = _snapshot(tok)
        others = [entry for entry in _recent if entry[0] is not tok]
        _recent[:] = [(tok, state, taken), *others][:_MOST_REMEMBERED]
        return taken


def _snapshot(tok: Any) -> Tokenizer:
    origin = Origin(getattr(tok, "name_or_path", "") or "your tokenizer", Code("'my_tokenizer'"))
    if isinstance(tok, tokenizers.Tokenizer):
        backend = RustBackend(tok)
        prefix, suffix = inserted_by(backend.pipeline)
        return Tokenizer(
            origin, backend, "tokenizers.Tokenizer", prefix_ids=prefix, suffix_ids=suffix
        )
    # A Rust pipeline gets a view of its own. One in Python has to be copied.
    taken = describe(tok if hasattr(tok, "backend_tokenizer") else copy.deepcopy(tok), origin)
    with suppress(OSError, ValueError, AttributeError):
        config = json.loads(_file_beside(tok, "config.json").read_bytes())
        taken = with_model_config(replace(taken, declared_kind=kind_in_config(config)), config)
    with suppress(OSError, ValueError, AttributeError):
        config = json.loads(_file_beside(tok, SENTENCE_CONFIG).read_bytes())
        limited = with_sentence_config(taken, config)
        # sentence-transformers sets a limit of the user's own on the tokenizer.
        is_lowered = 0 < (taken.max_length or 0) < (limited.max_length or 0)
        taken = limited.with_max_length(taken.max_length if is_lowered else None)
    with suppress(OSError, ValueError):
        taken = _with_its_file(taken, tok) if _garbles_words(taken) else taken
    return taken


def _file_beside(tok: Any, name: str) -> Path:
    """In the folder that it was loaded from, or in the download cache. Nothing is fetched."""
    from huggingface_hub import try_to_load_from_cache

    if tok.name_or_path and Path(tok.name_or_path).is_dir():
        return Path(tok.name_or_path, name)
    if isinstance(cached := try_to_load_from_cache(tok.name_or_path, name), str):
        return Path(cached)
    raise FileNotFoundError(name)


def _garbles_words(tokenizer: Tokenizer) -> bool:
    backend, sentence = tokenizer.backend, PLAIN_SENTENCES[0]
    if not isinstance(backend, RustBackend):
        return False
    decoded = backend.decode(backend.encode([sentence])[0])
    return sentence[:25].lower() not in decoded.lower()


def _with_its_file(taken: Tokenizer, tok: Any) -> Tokenizer:
    """Only for a class that has spoilt its file. Other changes in memory are the user's own."""
    path = _file_beside(tok, PUBLISHED)
    origin = replace(taken.origin, location=Code(repr(str(path))), engine=PUBLISHED)
    file = path.read_bytes()
    found = published(taken, file, json.loads(file), origin)
    if found is None or _garbles_words(found.tokenizer):
        return taken
    return replace(taken, published=found, engines=("transformers", PUBLISHED))


def _state(tok: Any) -> object:
    """All that people change in memory, and that is quick to read."""
    if isinstance(tok, tokenizers.Tokenizer):
        return _pipeline_state(tok), tok.encode_special_tokens
    names = (
        *SAVED_SETTINGS,
        "special_tokens_map",
        "extra_special_tokens",
        "chat_template",
        "model_max_length",
    )
    if hasattr(tok, "backend_tokenizer"):
        inner = _pipeline_state(tok.backend_tokenizer)
    else:
        inner = repr(
            [
                tok.added_tokens_decoder,
                *(item for item in vars(tok).items() if isinstance(item[1], str | int)),
            ]
        )
    return inner, repr([getattr(tok, name, None) for name in names])


def _pipeline_state(pipeline: tokenizers.Tokenizer) -> object:
    stages = [getattr(pipeline, stage) for stage in STAGES]
    size, model = pipeline.get_vocab_size(with_added_tokens=False), pipeline.model
    return (
        [stage.__getstate__() for stage in stages if stage is not None],
        repr(sorted(pipeline.get_added_tokens_decoder().items())),
        [getattr(model, name, None) for name in _MODEL_SETTINGS],
        size,
        [model.id_to_token(at) for at in range(0, size, size // 64 + 1)],
    )
