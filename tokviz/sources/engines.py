"""The libraries that can run the same files, and may give different IDs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import tokenizers

from tokviz.core.backends.interface import Backend
from tokviz.core.backends.rust import RustBackend
from tokviz.core.published import PUBLISHED, published
from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.core.wrappers import inserted_by, max_length
from tokviz.errors import TokvizError, library_errors
from tokviz.inputs.text_files import is_lfs_pointer, refuse_lfs_pointer
from tokviz.sources import pretrained
from tokviz.sources.built import kept
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.confinement import removed_settings
from tokviz.sources.gguf import pipeline as gguf
from tokviz.wording import listing, quote

if TYPE_CHECKING:
    from tokviz.sources.source import SavedSource

TRANSFORMERS, SENTENCEPIECE = "transformers", "sentencepiece"
ENGINES = TRANSFORMERS, PUBLISHED, SENTENCEPIECE

_NEED_NO_VOCABULARY = ("ByT5Tokenizer", "CanineTokenizer", "PerceiverTokenizer")
_PROBES = ["  Two  spaces,\ta tab\n\n", "ﬁ Ａ½ é e\u0301 🦀 語", "1234567 don't", "a\xa0\ufe0f"]


def build(checkpoint: Checkpoint, source: "SavedSource", engine: str | None) -> Tokenizer:
    if checkpoint.gguf:
        if engine:
            raise TokvizError(f"A GGUF has no engine but llama.cpp's. Leave {quote(engine)} out.")
        origin = source.origin(source.load_code(), gguf.LLAMA_CPP)
        with library_errors(f"{source.name} is a damaged GGUF file", "Convert it again."):
            built = gguf.build(checkpoint.gguf, origin)
        return checkpoint.described(replace(built, notices=checkpoint.notices))
    skipped = list(_skipped_pointers(checkpoint, engine))
    named_class = checkpoint.config("tokenizer_config.json").get("tokenizer_class")
    if named_class not in _NEED_NO_VOCABULARY and not checkpoint.has_vocabulary:
        # Given configs alone, transformers makes up a tokenizer of a few tokens.
        pretrained.refuse_remote_code(checkpoint, source.name)
        raise TokvizError(
            f"{source.name} has no vocabulary file, such as tokenizer.json. "
            "If the tokenizer is in a subfolder, name that. If this is an adapter, choose "
            "the model that it was made from."
        )
    has_files = {
        TRANSFORMERS: True,
        PUBLISHED: "tokenizer.json" in checkpoint.files,
        SENTENCEPIECE: checkpoint.sentencepiece_file,
    }
    engines = tuple(engine for engine in ENGINES if has_files[engine])
    if engine not in (None, *engines):
        raise TokvizError(
            f"{source.name} has no files for the engine {quote(engine or '')}. Choose "
            f"{listing(engines).replace(' and ', ' or ')}."
        )
    builders = {
        None: _default,
        TRANSFORMERS: _transformers,
        PUBLISHED: _published,
        SENTENCEPIECE: _sentencepiece,
    }
    with library_errors(
        f"The tokenizer files of {source.name} could not be loaded",
        "They may be damaged: save or download them again, or choose another revision.",
    ):
        built = _with_processor_template(builders[engine](checkpoint, source), checkpoint)
    notices = (*checkpoint.notices, *skipped, *built.notices)
    return checkpoint.described(replace(built, engines=engines, notices=notices))


def _skipped_pointers(checkpoint: Checkpoint, engine: str | None) -> Iterator[str]:
    """A clone made without Git LFS has pointers. Beside tokenizer.json, some are never read."""
    for name, data in checkpoint.files.items():
        is_spare = name.endswith(".model") and "tokenizer.json" in checkpoint.files
        if not is_spare or engine == SENTENCEPIECE:
            refuse_lfs_pointer(data, name)
        elif is_lfs_pointer(data):
            yield f"{name} is only a Git LFS pointer, and was skipped. To get it, run git lfs pull."


def _with_processor_template(tokenizer: Tokenizer, checkpoint: Checkpoint) -> Tokenizer:
    template = next(iter(checkpoint.processor_templates.values()), None)
    if template is None or tokenizer.chat_templates:
        return tokenizer
    notice = "The chat template is the processor's, from chat_template.json."
    return replace(
        tokenizer,
        chat_templates={"default": template},
        processor_template=template,
        notices=(*tokenizer.notices, notice),
    )


def _default(checkpoint: Checkpoint, source: "SavedSource") -> Tokenizer:
    loaded = _transformers(checkpoint, source)
    if list(checkpoint.files) == [checkpoint.sentencepiece_file]:
        # transformers has only a guess at a bare model's pipeline, which is right for some.
        native = _sentencepiece(checkpoint, source)
        if native.backend.encode(_PROBES) != loaded.backend.encode(_PROBES):
            notice = (
                "transformers' conversion of this file gives other IDs, so sentencepiece runs it."
            )
            return replace(native, notices=(notice,))
    return loaded


def _transformers(checkpoint: Checkpoint, source: "SavedSource") -> Tokenizer:
    pipeline = checkpoint.pipeline  # read first, to refuse one that names a file
    origin = source.origin(source.folder_code())
    build = partial(pretrained.build, checkpoint, origin, is_trusted=source.is_trusted)
    names_other_files = any(removed_settings(checkpoint.config("tokenizer_config.json")))
    may_be_kept = source.may_be_kept() and not names_other_files
    loaded = kept(checkpoint, origin, build) if may_be_kept else build()
    if "tokenizer.json" not in checkpoint.files or not isinstance(loaded.backend, RustBackend):
        return loaded
    origin = source.origin(source.file_code("tokenizer.json"), PUBLISHED)
    file = checkpoint.files["tokenizer.json"]
    return replace(loaded, published=published(loaded, file, pipeline, origin))


def _published(checkpoint: Checkpoint, source: "SavedSource") -> Tokenizer:
    _ = checkpoint.pipeline  # this names a format that cannot be loaded
    backend = RustBackend(tokenizers.Tokenizer.from_buffer(checkpoint.files["tokenizer.json"]))
    origin = source.origin(source.file_code("tokenizer.json"), PUBLISHED)
    prefix, suffix = inserted_by(backend.pipeline)
    roles = {
        role: (token, backend.pipeline.token_to_id(token))
        for role, token in checkpoint.roles.items()
    }
    return replace(
        _described(checkpoint, origin, backend, "tokenizers.Tokenizer", roles),
        prefix_ids=prefix,
        suffix_ids=suffix,
    )


def _sentencepiece(checkpoint: Checkpoint, source: "SavedSource") -> Tokenizer:
    from tokviz.core.backends.sentencepiece import SentencePieceBackend

    name = checkpoint.sentencepiece_file or ""
    backend = SentencePieceBackend(checkpoint.files[name])
    ids = {
        f"{role}_token": getattr(backend.processor, f"{role}_id")()
        for role in ("bos", "eos", "unk", "pad")
    }
    roles = {role: (backend.piece(at) or "", at) for role, at in ids.items() if at >= 0}
    origin = source.origin(source.file_code(name), SENTENCEPIECE)
    return _described(checkpoint, origin, backend, "SentencePieceProcessor", roles)


def _described(
    checkpoint: Checkpoint,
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
        max_length=max_length(checkpoint.config("tokenizer_config.json").get("model_max_length")),
        chat_templates=checkpoint.chat_templates,
    )
