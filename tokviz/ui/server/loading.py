"""What a visitor may load, and under which key it is shared."""

import hashlib
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenizer, TokvizError, settings
from tokviz.inputs.uploads import Upload
from tokviz.models.check import ModelCheck, checked, compared
from tokviz.models.fixes.model import Fixed, fixed
from tokviz.models.model import Model, read_model
from tokviz.models.scores import Scores, scores_of
from tokviz.sources.background import in_background
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.hub.repository import PROGRESS, Access, Progress
from tokviz.sources.kinds.uploaded import Uploaded
from tokviz.sources.presets import presets
from tokviz.sources.resolve import resolve
from tokviz.sources.source import Source
from tokviz.ui.parts import alerts
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.weights.at_hand import weights_in
from tokviz.weights.files import Weights, find_weights
from tokviz.wording import listing

T = TypeVar("T")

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
            loaded = partial(cache.tokenizer, key, work)
            if cache.has_tokenizer(key):
                return loaded()
            return _with_progress(loaded, place, "the tokenizer", "Loading the tokenizer…")
        except TokvizError as error:
            fields.FAILED_LOADS.set(fields.FAILED_LOADS.get() | {key: str(error)})
    raise alerts.Retryable(fields.FAILED_LOADS.get()[key], key)


def _with_progress(work: Callable[[], T], place: DeltaGenerator, fetched: str, doing: str) -> T:
    progress = Progress()

    def watched() -> T:
        PROGRESS.set(progress)
        return work()

    loading = in_background(watched)
    while not wait([loading], _REDRAW_SECONDS).done:
        if progress.done < progress.total:
            sizes = f"{progress.done / 1e6:.1f} of {progress.total / 1e6:.1f} MB"
            place.progress(progress.done / progress.total, f"Downloading {fetched}: {sizes}")
        else:
            place.progress(1.0 if progress.total else 0.0, doing)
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
    key, model = _model(selection, base)
    work = partial(cache.model_check, key, lambda: checked(model()))
    return _with_progress(work, st.empty(), "the model's files", "Checking the model…")


def fixes(selection: Selection, base: Selection | None) -> Fixed:
    key, model = _model(selection, base)

    def check(edited: Source) -> ModelCheck:
        return compared(model(edited), has_base=base is not None)

    work = partial(cache.fixes, key, partial(fixed, _source(selection), check))
    return _with_progress(work, st.empty(), "the model's files", "Trying the fix…")


def scores(selection: Selection) -> Scores:
    """Embeddings on the Hub are read only after `ask_for_weights`."""
    key, model = _model(selection, None)
    work = partial(cache.scores, key, lambda: scores_of(model()))
    found = _with_progress(work, st.empty(), "the embeddings", "Reading the embeddings…")
    if found.embeddings and not _was_scored(selection):
        fields.SCORED.set([*fields.SCORED.get(), _checksum(selection)][-fields.MOST_LISTED :])
    return found


def _checksum(selection: Selection) -> str:
    """It outlasts a session, and tells the reader of a link nothing of other models."""
    files = [file.digest for file in selection.files]
    identity = selection.name, selection.revision, selection.subfolder, files
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:12]


def _was_scored(selection: Selection) -> bool:
    return _checksum(selection) in fields.SCORED.get()


def has_scores(selection: Selection) -> bool:
    asked = fields.WEIGHTS_ASKED.get()
    return _was_scored(selection) or (bool(asked) and recipe(selection)[0] in asked)


def ask_for_weights(selection: Selection, base: Selection | None = None) -> None:
    key, asked = _pair_key(selection, base), fields.WEIGHTS_ASKED.get()
    fields.WEIGHTS_ASKED.set(asked | {key: asked.get(key, int(_was_scored(selection))) + 1})


def weights(selection: Selection) -> Weights | None:
    """Those that are on this disk, or that the visitor has asked for."""
    source = _source(selection)
    if source.is_downloaded and has_scores(selection):
        return find_weights(source, source.read())
    return weights_in(source)


def _pair_key(selection: Selection, base: Selection | None) -> str:
    return recipe(selection)[0] + (recipe(base)[0] if base else "")


def _model(selection: Selection, base: Selection | None) -> tuple[str, Callable[..., Model]]:
    """An adapter's base model is loaded under the same rules as any that a visitor names.

    The function may be given the source with edits.
    """
    source, theirs = _source(selection), base and _source(base)

    def build(owner: Source, checkpoint: Checkpoint) -> Tokenizer:
        if owner.is_edited:
            return owner.build(checkpoint, selection.engine)
        engine = selection.engine if owner is source else base and base.engine
        return cache.tokenizer(_key(owner, engine), partial(owner.build, checkpoint, engine))

    def find_base(name: str) -> Source:
        return _source(
            Selection(name, hub_token=selection.hub_token), may_read_disk=source.is_trusted
        )

    # Each press of the button makes a new key, so that a download that failed is tried again.
    asked = sum(
        fields.WEIGHTS_ASKED.get().get(_pair_key(selection, other), 0) for other in (None, base)
    ) or int(_was_scored(selection))
    token = hashlib.sha256(selection.hub_token.encode()).hexdigest()

    def model(own: Source = source) -> Model:
        return read_model(own, build, find_base, theirs, True if asked else None)

    return f"{_pair_key(selection, base)} {token} {asked}", model


def _source(selection: Selection, *, may_read_disk: bool = True) -> Source:
    if selection.lost:
        raise TokvizError("There is no tokenizer. Upload its files again, or choose another.")
    if selection.files:
        return Uploaded(selection.files, selection.name)
    source = resolve(
        selection.name,
        selection.revision,
        _access(selection),
        subfolder=selection.subfolder,
        may_read_disk=may_read_disk and settings.allows_local_files(),
    )
    if source.is_downloaded and not settings.is_allowed(source.name):
        allowed = listing(settings.names("TOKVIZ_ALLOWED_TOKENIZERS"), 8)
        raise TokvizError(
            f"This server loads only {allowed}. Choose one of those, or upload your own files."
        )
    return source


def _access(selection: Selection) -> Access:
    """The host's token and download cache are only for the models that the host has named."""
    token, hosts_token = selection.hub_token, settings.read("HF_TOKEN") or None
    if not (token.isascii() and token.isprintable()):
        raise TokvizError("The access token contains an invalid character. Paste it again.")
    if token:
        return Access(token, is_private=True)
    if settings.ON_OWN_COMPUTER.is_set():
        return Access(hosts_token)
    allowed, wanted = settings.names("TOKVIZ_ALLOWED_TOKENIZERS"), _on_the_hub(selection.name)
    named = [settings.default_tokenizer(), *(preset.source for preset in presets()), *allowed]
    offered = list(filter(None, map(_on_the_hub, named)))
    if wanted and (allowed or wanted[0].lower() in (name.lower() for name, _ in offered)):
        # Visitors choose among any number of revisions, spellings, and names that a pattern allows.
        return Access(hosts_token, is_bounded=bool(selection.revision) or wanted not in offered)
    return Access(False, is_bounded=True)


def _on_the_hub(name: str) -> tuple[str, str | None] | None:
    with suppress(TokvizError):
        source = resolve(name, may_read_disk=False)
        return source.name, source.revision
    return None
