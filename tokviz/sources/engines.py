"""The libraries that can run the same files, and may give different IDs."""

import json
from dataclasses import replace
from typing import Any

import tokenizers

from tokviz.core.backend import Backend
from tokviz.core.rust import STAGES, RustBackend, steps_of
from tokviz.core.tokenizer import Origin, Published, Tokenizer
from tokviz.errors import TokvizError, library_errors
from tokviz.sources import configs, pretrained
from tokviz.sources.names import VOCABULARIES, Files, sentencepiece_file
from tokviz.wording import listing, quote

TRANSFORMERS, PUBLISHED, SENTENCEPIECE = ENGINES = (
    "transformers",
    "tokenizer.json",
    "sentencepiece",
)

_NEED_NO_VOCABULARY = ("ByT5Tokenizer", "CanineTokenizer", "PerceiverTokenizer")
_PROBES = ["  Two  spaces,\ta tab\n\n", "ﬁ Ａ½ é e\u0301 🦀 語", "1234567 don't", "a\xa0\ufe0f"]


def from_files(files: Files, origin: Origin) -> Tokenizer:
    named_class = configs.read_json(files, "tokenizer_config.json").get("tokenizer_class")
    if named_class not in _NEED_NO_VOCABULARY and not any(name in files for name in VOCABULARIES):
        # Given configs alone, transformers makes up a tokenizer of a few tokens.
        pretrained.refuse_remote_code(files, origin.source)
        raise TokvizError(
            f"{origin.source} has no vocabulary file, such as tokenizer.json. "
            "If it is an adapter or a quantized copy, choose the model that it was made from."
        )
    has_files = {
        TRANSFORMERS: True,
        PUBLISHED: "tokenizer.json" in files,
        SENTENCEPIECE: sentencepiece_file(files),
    }
    engines = tuple(engine for engine in ENGINES if has_files[engine])
    if origin.engine not in (None, *engines):
        raise TokvizError(
            f"{origin.source} has no files for the engine {quote(origin.engine or '')}. Choose "
            f"{listing(engines).replace(' and ', ' or ')}."
        )
    with library_errors(
        f"The tokenizer files of {origin.source} could not be loaded",
        "They may be damaged: save or fetch them again, or choose another revision.",
    ):
        build = {PUBLISHED: _published, SENTENCEPIECE: _sentencepiece}.get(
            origin.engine or "", _default
        )
        return replace(build(files, origin), engines=engines)


def _default(files: Files, origin: Origin) -> Tokenizer:
    pipeline = configs.read_pipeline(files)
    loaded = pretrained.from_files(files, replace(origin, engine=None))
    if list(files) == [sentencepiece_file(files)] and origin.engine is None:
        # transformers has only a guess at a bare model's pipeline, which is right for some.
        native = _sentencepiece(files, replace(origin, engine=SENTENCEPIECE))
        if native.backend.encode(_PROBES) != loaded.backend.encode(_PROBES):
            return native
    if "tokenizer.json" in files and isinstance(loaded.backend, RustBackend):
        return replace(loaded, published=_differences(loaded, loaded.backend, pipeline))
    return loaded


def _differences(
    loaded: Tokenizer, backend: RustBackend, pipeline: dict[str, Any]
) -> Published | None:
    """The published stages over the loaded vocabulary, unless they are the loaded stages."""
    empty = {"model": {"type": "BPE", "vocab": {}, "merges": []}, "added_tokens": []}
    stages = tokenizers.Tokenizer.from_str(json.dumps(pipeline | empty))
    view = tokenizers.Tokenizer(backend.pipeline.model)
    for stage in STAGES:
        setattr(view, stage, getattr(stages, stage))
    listed = sorted(pipeline.get("added_tokens", []), key=lambda token: token["id"])
    view.add_tokens(
        [tokenizers.AddedToken(**{k: v for k, v in token.items() if k != "id"}) for token in listed]
    )

    def facts(rust: tokenizers.Tokenizer) -> dict[str, object]:
        added = {
            at: (token.content, token.lstrip, token.rstrip, token.single_word)
            for at, token in rust.get_added_tokens_decoder().items()
        }
        splitting = [
            {k: v for k, v in step.items() if k != "trim_offsets"}
            for step in steps_of(rust.pre_tokenizer)
        ]
        return {
            "added tokens": added,
            "normalizer": steps_of(rust.normalizer),
            "pre-tokenizer": splitting,
            "post-processor": _inserted(rust),
        }

    ours, theirs = facts(backend.pipeline), facts(view)
    differing = tuple(stage for stage in ours if ours[stage] != theirs[stage])
    if not differing:
        return None
    prefix, suffix = _inserted(view)
    origin = replace(loaded.origin, engine=PUBLISHED)
    return Published(
        replace(
            loaded,
            origin=origin,
            backend=RustBackend(view, backend.tables),
            prefix_ids=prefix,
            suffix_ids=suffix,
        ),
        differing,
    )


def _inserted(rust: tokenizers.Tokenizer) -> tuple[tuple[int, ...], tuple[int, ...]]:
    encoding = rust.encode(pretrained.PROBE)
    return pretrained.around_text(encoding.ids, encoding.special_tokens_mask)


def _published(files: Files, origin: Origin) -> Tokenizer:
    backend = RustBackend(tokenizers.Tokenizer.from_buffer(files["tokenizer.json"]))
    prefix, suffix = _inserted(backend.pipeline)
    roles = {
        role: (token, backend.pipeline.token_to_id(token))
        for role, token in configs.roles(files).items()
    }
    return replace(
        _described(files, origin, backend, "tokenizers.Tokenizer", roles),
        prefix_ids=prefix,
        suffix_ids=suffix,
    )


def _sentencepiece(files: Files, origin: Origin) -> Tokenizer:
    from tokviz.core.sentence_piece import SentencePieceBackend

    name = sentencepiece_file(files) or ""
    backend = SentencePieceBackend(files[name])
    ids = {
        f"{role}_token": getattr(backend.processor, f"{role}_id")()
        for role in ("bos", "eos", "unk", "pad")
    }
    roles = {role: (backend.piece(at) or "", at) for role, at in ids.items() if at >= 0}
    return _described(files, replace(origin, file=name), backend, "SentencePieceProcessor", roles)


def _described(
    files: Files,
    origin: Origin,
    backend: Backend,
    class_name: str,
    roles: dict[str, tuple[str, Any]],
) -> Tokenizer:
    """Without transformers, so that a model which it cannot load may still open."""
    known = {role: pair for role, pair in roles.items() if pair[1] is not None}
    return Tokenizer(
        origin,
        backend,
        class_name,
        roles={role: token for role, (token, _) in known.items()},
        role_ids={role: token_id for role, (_, token_id) in known.items()},
        max_length=configs.max_length(
            configs.read_json(files, "tokenizer_config.json").get("model_max_length")
        ),
        chat_templates=configs.chat_templates(files),
    )
