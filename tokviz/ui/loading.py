"""What a visitor may load, and under which key it is shared."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from tokviz import Tokenizer, TokvizError, settings, sources
from tokviz.sources import folder, hub
from tokviz.ui import cache, messages
from tokviz.ui.uploads import Upload
from tokviz.wording import listing, quote


class Choice(NamedTuple):
    name: str
    revision: str | None = None
    engine: str | None = None
    files: tuple[Upload, ...] = ()


def load(choice: Choice) -> Tokenizer:
    key, work = recipe(choice)
    failures = messages.failures()
    if key not in failures:
        try:
            return cache.tokenizer(key, work)
        except TokvizError as error:
            failures[key] = str(error)
    raise messages.Retryable(failures[key], key)


def recipe(choice: Choice) -> tuple[str, Callable[[], Tokenizer]]:
    """Its key in the cache, and what loads it."""
    name, revision, engine, files = choice
    # Only a visitor who has the same files, or the same access token, can make the same key.
    if files:
        secret = repr([(file.name, file.digest) for file in files])
        work = partial(
            sources.load_uploaded, [(file.name, file.data) for file in files], engine=engine
        )
    elif settings.allows_local_files() and (
        sources.local_path(name) or sources.looks_like_a_path(name)
    ):
        path = sources.local_path(name)
        secret = folder.version(path) if path else ""
        work = partial(sources.load, name, revision=revision, engine=engine)
    else:
        _check_allowed(name)
        secret = st.session_state.get("hub_token", "").strip()
        if not (secret.isascii() and secret.isprintable()):
            raise TokvizError("The access token has a character that none has. Paste it again.")
        access = hub.Access(secret or _server_token(), is_private=bool(secret))
        work = partial(sources.load_by_name, name, revision=revision, engine=engine, access=access)
    return hashlib.sha256(repr((name, revision, engine, secret)).encode()).hexdigest(), work


def _check_allowed(name: str) -> None:
    if sources.looks_like_a_path(name):
        raise TokvizError(
            f"{quote(name, 80)} looks like a path, and this server does not read its own disk. "
            "Upload the files in the sidebar. On your own computer, run tokviz, or set "
            "TOKVIZ_LOCAL_FILES=1."
        )
    allowed = settings.names("TOKVIZ_ALLOWED_TOKENIZERS")
    if allowed and name != sources.DEMO and not settings.is_allowed(hub.parse(name).source):
        raise TokvizError(
            f"This server loads only {listing(allowed, 8)}. Choose one of those, or upload your "
            "own files."
        )


def _server_token() -> str | None:
    try:
        return str(st.secrets["HF_TOKEN"])
    except (KeyError, StreamlitSecretNotFoundError):
        return None
