"""A `Tokenizer` from one of transformers' own, which is left as it is."""

import warnings
from typing import Any

import tokenizers

from tokviz.core.backends.interface import Backend
from tokviz.core.backends.python import PythonBackend
from tokviz.core.backends.rust import RustBackend, private_view
from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.errors import TokvizError

SAVED_SETTINGS = (
    "padding_side",
    "truncation_side",
    "model_input_names",
    "clean_up_tokenization_spaces",
    "sanitize_control_tokens",
    "chat_control_tokens",
    "split_special_tokens",
)

_PROBE = "a"
Around = tuple[tuple[int, ...], tuple[int, ...]]


def describe(wrapper: Any, origin: Origin) -> Tokenizer:
    """We keep only the Rust pipeline, because transformers' wrapper is not thread-safe."""
    backend: Backend
    if is_rust := hasattr(wrapper, "backend_tokenizer"):
        pipeline = private_view(wrapper.backend_tokenizer)
        pipeline.encode_special_tokens = bool(wrapper.split_special_tokens)
        backend, (prefix, suffix) = RustBackend(pipeline), inserted_by(pipeline)
    else:
        backend = PythonBackend(wrapper)
        backend.encode([_PROBE])  # where that fails, this names the cause
        encoding = wrapper(_PROBE, return_special_tokens_mask=True)
        prefix, suffix = _around_text(encoding["input_ids"], encoding["special_tokens_mask"])
    # wav2vec2's space is no control token.
    delimiter = getattr(wrapper, "word_delimiter_token", None)
    roles = {
        role: token
        for role, token in wrapper.special_tokens_map.items()
        if isinstance(token, str) and token != delimiter
    }
    role_ids = {role: wrapper.convert_tokens_to_ids(token) for role, token in roles.items()}
    return Tokenizer(
        origin,
        backend,
        class_name=type(wrapper).__name__,
        roles=roles,
        role_ids={role: token_id for role, token_id in role_ids.items() if token_id is not None},
        prefix_ids=prefix,
        suffix_ids=suffix,
        doubles_suffix=is_rust or _doubles(wrapper, list(suffix)),
        max_length=max_length(wrapper.model_max_length),
        saved_settings={name: getattr(wrapper, name, None) for name in SAVED_SETTINGS}
        | {"extra_special_tokens": list(map(str, wrapper.extra_special_tokens))},
        chat_templates=named_templates(wrapper.chat_template),
    )


def named_templates(setting: Any) -> dict[str, str]:
    """From any form that `chat_template` may have."""
    match setting or {}:
        case str():
            return {"default": setting}
        case list() if all(isinstance(entry, dict) for entry in setting):
            return named_templates({entry.get("name"): entry.get("template") for entry in setting})
        case dict(named) if all(isinstance(text, str) for text in [*named, *named.values()]):
            return dict(named)
    raise TokvizError(
        "chat_template holds no template. In tokenizer_config.json, set it to the template's text, "
        'or to a list of {"name": …, "template": …}.'
    )


def max_length(setting: object) -> int | None:
    """transformers writes 10**30 where none is set."""
    return int(setting) if isinstance(setting, int | float) and 1 <= setting < 10**9 else None


def _doubles(wrapper: Any, suffix: list[int]) -> bool:
    with warnings.catch_warnings(action="ignore"):
        return bool(wrapper.build_inputs_with_special_tokens(suffix) != suffix)


def inserted_by(pipeline: tokenizers.Tokenizer) -> Around:
    encoding = pipeline.encode(_PROBE)
    return _around_text(encoding.ids, encoding.special_tokens_mask)


def _around_text(ids: list[int], inserted: list[int]) -> Around:
    """The IDs that were put before the text, and those after it."""
    own = [index for index, flag in enumerate(inserted) if not flag]
    start, end = (own[0], own[-1] + 1) if own else (len(ids), len(ids))
    return tuple(ids[:start]), tuple(ids[end:])
