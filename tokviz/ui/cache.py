"""Every Streamlit cache. All are bounded, and shared by all visitors."""

import hashlib
import io
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

import tokviz
from tokviz import Tokenization, Tokenizer
from tokviz.core.tokenization import check_size
from tokviz.sources import load_by_name

P = ParamSpec("P")
T = TypeVar("T")

_LARGE = 20_000  # characters; less is quicker to work out again than to look up


@st.cache_resource(max_entries=6, show_spinner="Loading the tokenizer…")
def tokenizer(name: str, revision: str | None) -> Tokenizer:
    return load_by_name(name, revision=revision, token=_secret("HF_TOKEN"))


def _secret(name: str) -> str | None:
    try:
        return str(st.secrets[name])
    except (KeyError, StreamlitSecretNotFoundError):
        return None


@st.cache_resource(max_entries=12, ttl=300, show_spinner="Working…")
def _large_result(key: str, _call: Callable[[], Any]) -> tuple[Any, Any]:
    # The call is kept too, so that no other object can get the id of one of its arguments.
    return _call(), _call


class _Fingerprint(pickle.Pickler):
    """Streamlit's own hash samples large arrays, and is slow on long lists."""

    def persistent_id(self, value: object) -> int | None:
        return id(value) if isinstance(value, Tokenizer | Tokenization) else None


def _fingerprint(value: object) -> str:
    buffer = io.BytesIO()
    pickler = _Fingerprint(buffer)
    pickler.fast = True  # with no memo, equal values give equal bytes
    pickler.dump(value)
    return hashlib.sha256(buffer.getbuffer()).hexdigest()


def remember(size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `work`. If its input is large, keep the result, so that a click does not redo it."""
    if size < _LARGE:
        return work(*args, **kwargs)
    call = partial(work, *args, **kwargs)
    result: T = _large_result(_fingerprint(call), call)[0]
    return result


def tokenize(tok: Tokenizer, text: str, **options: bool) -> Tokenization:
    check_size(text)
    return remember(len(text), tokviz.tokenize, tok, text, **options)
