"""What a visitor may load, and under which key it is shared."""

import hashlib
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenizer, TokvizError, settings
from tokviz.inputs.uploads import Upload
from tokviz.models.check import ModelCheck, checked
from tokviz.models.model import read_model
from tokviz.sources.background import in_background
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.hub.repository import PROGRESS, Access, Progress
from tokviz.sources.kinds.uploaded import Uploaded
from tokviz.sources.resolve import resolve
from tokviz.sources.source import Source
from tokviz.ui.parts import alerts
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.wording import listing

_REDRAW_SECONDS = 0.3


class Selection(NamedTuple):
    name: str
    """With `files`, it may be empty. They then go by their own names."""
    revision: str | None = None
    engine: str | None = None
    files: tuple[Upload, ...] = ()
    subfolder: str | None = None
    hub_token: str = ""
    """The visitor's own."""
    lost: tuple[str, ...] = ()
    """The names of uploads that a reload has dropped. No other model may take their place."""


def load(selection: Selection) -> Tokenizer:
    # Taken on every run. If it came and went, the inputs after it would lose the focus.
    place = st.empty()
    key, work = recipe(selection)
    if key not in fields.FAILED_LOADS.get():
        try:
            return _with_progress(key, work, place)
        except TokvizError as error:
            fields.FAILED_LOADS.set(fields.FAILED_LOADS.get() | {key: str(error)})
    raise alerts.Retryable(fields.FAILED_LOADS.get()[key], key)


def _with_progress(key: str, work: Callable[[], Tokenizer], place: DeltaGenerator) -> Tokenizer:
    if cache.has_tokenizer(key):
        return cache.tokenizer(key, work)
    progress = Progress()

    def watched() -> Tokenizer:
        PROGRESS.set(progress)
        return cache.tokenizer(key, work)

    loading = in_background(watched)
    while not wait([loading], _REDRAW_SECONDS).done:
        if progress.done < progress.total:
            sizes = f"{progress.done / 1e6:.1f} of {progress.total / 1e6:.1f} MB"
            place.progress(progress.done / progress.total, f"Downloading the tokenizer: {sizes}")
        else:
            place.progress(1.0 if progress.total else 0.0, "Loading the tokenizer…")
    place.empty()
    return loading.result()


def recipe(selection: Selection) -> tuple[str, Callable[[], Tokenizer]]:
    """Its key in the cache, and what loads it."""
    source = _source(selection)
    return _key(source, selection.engine), partial(source.load, selection.engine)


def _key(source: Source, engine: str | None) -> str:
    # Only a visitor who has the same files, or the same access token, can make the same key.
    identity = (
        type(source).__name__,
        source.name,
        source.revision,
        source.subfolder,
        source.version(),
        engine,
    )
    return hashlib.sha256(repr(identity).encode()).hexdigest()


def check(selection: Selection, base: Selection | None = None) -> ModelCheck:
    """An adapter's base model is loaded under the same rules as any that a visitor names."""
    source, theirs = _source(selection), base and _source(base)

    def build(each: Source, checkpoint: Checkpoint) -> Tokenizer:
        engine = selection.engine if each is source else base and base.engine
        return cache.tokenizer(_key(each, engine), partial(each.build, checkpoint, engine))

    def find_base(name: str) -> Source:
        return _source(
            Selection(name, hub_token=selection.hub_token), may_read_disk=source.is_trusted
        )

    key = _key(source, selection.engine) + hashlib.sha256(selection.hub_token.encode()).hexdigest()
    key += recipe(base)[0] if base else ""
    return cache.model_check(key, lambda: checked(read_model(source, build, find_base, theirs)))


def _source(selection: Selection, *, may_read_disk: bool = True) -> Source:
    if selection.lost:
        raise TokvizError("There is no tokenizer. Upload its files again, or choose another.")
    if selection.files:
        return Uploaded(selection.files, selection.name)
    source = resolve(
        selection.name,
        selection.revision,
        _access(selection.hub_token),
        subfolder=selection.subfolder,
        may_read_disk=may_read_disk and settings.allows_local_files(),
    )
    if source.is_downloaded and not settings.is_allowed(source.name):
        allowed = listing(settings.names("TOKVIZ_ALLOWED_TOKENIZERS"), 8)
        raise TokvizError(
            f"This server loads only {allowed}. Choose one of those, or upload your own files."
        )
    return source


def _access(token: str) -> Access:
    if not (token.isascii() and token.isprintable()):
        raise TokvizError("The access token contains an invalid character. Paste it again.")
    return Access(token, is_private=True) if token else Access(settings.read("HF_TOKEN") or None)
