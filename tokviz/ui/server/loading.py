"""What a visitor may load, and under which key it is shared."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from tokviz import Tokenizer, TokvizError, settings
from tokviz.inputs.uploads import Upload
from tokviz.sources.kinds.hub import Access
from tokviz.sources.kinds.uploaded import Uploaded
from tokviz.sources.resolve import resolve
from tokviz.sources.source import Source
from tokviz.ui.parts import alerts
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.wording import listing


class Selection(NamedTuple):
    name: str
    revision: str | None = None
    engine: str | None = None
    files: tuple[Upload, ...] = ()


def load(selection: Selection) -> Tokenizer:
    key, work = recipe(selection)
    if key not in fields.FAILED_LOADS.get():
        try:
            return cache.tokenizer(key, work)
        except TokvizError as error:
            fields.FAILED_LOADS.set(fields.FAILED_LOADS.get() | {key: str(error)})
    raise alerts.Retryable(fields.FAILED_LOADS.get()[key], key)


def recipe(selection: Selection) -> tuple[str, Callable[[], Tokenizer]]:
    """Its key in the cache, and what loads it."""
    source, engine = _source(selection), selection.engine
    # Only a visitor who has the same files, or the same access token, can make the same key.
    identity = type(source).__name__, source.name, source.revision, source.version(), engine
    return hashlib.sha256(repr(identity).encode()).hexdigest(), partial(source.load, engine)


def _source(selection: Selection) -> Source:
    if selection.files:
        return Uploaded(selection.files)
    source = resolve(
        selection.name, selection.revision, _access(), may_read_disk=settings.allows_local_files()
    )
    if source.is_downloaded and not settings.is_allowed(source.name):
        allowed = listing(settings.names("TOKVIZ_ALLOWED_TOKENIZERS"), 8)
        raise TokvizError(
            f"This server loads only {allowed}. Choose one of those, or upload your own files."
        )
    return source


def _access() -> Access:
    token = fields.HUB_TOKEN.get().strip()
    if not (token.isascii() and token.isprintable()):
        raise TokvizError("The access token contains an invalid character. Paste it again.")
    return Access(token, is_private=True) if token else Access(_server_token())


def _server_token() -> str | None:
    try:
        return str(st.secrets["HF_TOKEN"])
    except (KeyError, StreamlitSecretNotFoundError):
        return None
