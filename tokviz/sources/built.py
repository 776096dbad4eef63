"""Pipelines that transformers has built, kept on disk, so that a later load need not import it.

An entry is a line of facts and the pipeline, both as JSON. One that is damaged, or
cannot be written, only makes the load slower.
"""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from tokviz.core.backends.rust import RustBackend, restored
from tokviz.core.tokenizer import IgnoredSetting, Origin, Tokenizer
from tokviz.sources import disk_cache
from tokviz.sources.checkpoint import Checkpoint

_KIND = "pipelines"
_LIBRARIES = ("transformers", "tokenizers", "sentencepiece")
_BUILDERS = (
    "built.py",
    "pretrained.py",
    "bare.py",
    "confinement.py",
    "ignored.py",
    "../core/wrappers.py",
)
_PLAIN_FACTS = (
    "class_name",
    "roles",
    "role_ids",
    "doubles_suffix",
    "max_length",
    "chat_templates",
    "saved_settings",
)
_TUPLES = ("prefix_ids", "suffix_ids", "notices")


def kept(checkpoint: Checkpoint, origin: Origin, build: Callable[[], Tokenizer]) -> Tokenizer:
    name = _key(checkpoint, origin)
    if (data := disk_cache.read(_KIND, name)) and (found := _parsed(data, origin)):
        return found
    built = build()
    if isinstance(built.backend, RustBackend):
        with suppress(Exception):  # a stage that is written in Python cannot be saved
            disk_cache.write(_KIND, name, _as_bytes(built, built.backend))
    return built


@cache
def _code() -> bytes:
    own = (Path(__file__).parent.joinpath(name).read_bytes() for name in _BUILDERS)
    return b"".join([*own, *(version(library).encode() for library in _LIBRARIES)])


def _key(checkpoint: Checkpoint, origin: Origin) -> str:
    """With the source's name, by which transformers corrects the class of some models."""
    files = {name: hashlib.sha256(data).hexdigest() for name, data in checkpoint.files.items()}
    return hashlib.sha256(
        _code() + ascii([origin.source, sorted(files.items())]).encode()
    ).hexdigest()


def _as_bytes(tokenizer: Tokenizer, backend: RustBackend) -> bytes:
    facts = {name: getattr(tokenizer, name) for name in (*_PLAIN_FACTS, *_TUPLES)} | {
        "supplied": tokenizer.origin.supplied,
        "ignored": [
            setting._asdict() | {"trigger": setting.trigger and setting.trigger.pattern}
            for setting in tokenizer.ignored
        ],
        "splits_special": backend.splits_special,
        "size": _size(backend),
    }
    return f"{json.dumps(facts)}\n{backend.pipeline.to_str()}".encode()


def _size(backend: RustBackend) -> list[int]:
    return [backend.base_size, *sorted(backend.added)]


def _parsed(data: bytes, origin: Origin) -> Tokenizer | None:
    line, _, saved = data.partition(b"\n")
    facts = json.loads(line)
    backend = restored(RustBackend, saved, facts["splits_special"])
    if _size(backend) != facts["size"]:  # IDs with gaps may move
        return None
    ignored = (IgnoredSetting(**saved) for saved in facts["ignored"])
    return Tokenizer(
        replace(origin, supplied=tuple(map(tuple, facts["supplied"]))),
        backend,
        ignored=tuple(
            setting._replace(trigger=setting.trigger and re.compile(setting.trigger))
            for setting in ignored
        ),
        **{name: facts[name] for name in _PLAIN_FACTS},
        **{name: tuple(facts[name]) for name in _TUPLES},  # type: ignore[arg-type]
    )
