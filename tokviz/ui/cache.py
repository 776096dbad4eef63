"""Every Streamlit cache. All are bounded, and shared by all visitors."""

import hashlib
import io
import pickle
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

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
def _large_result(key: str, _call: Callable[[], Any]) -> Any:
    return _call()


_identities: WeakKeyDictionary[object, str] = WeakKeyDictionary()  # an id() may be used again


class _Fingerprint(pickle.Pickler):
    """Streamlit's own hash samples large arrays, and is slow on long lists."""

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, Tokenizer | Tokenization):
            return _identities.setdefault(value, uuid.uuid4().hex)
        return None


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
    result: T = _large_result(_fingerprint(call), call)
    return result


def tokenize(tok: Tokenizer, text: str, **options: bool) -> Tokenization:
    check_size(text)
    return remember(len(text), tokviz.tokenize, tok, text, **options)


def for_visitor(slot: str, inputs: object, work: Callable[[], T]) -> T:
    """This visitor's last result of a long job that draws its own progress bar."""
    key, kept = _fingerprint(inputs), st.session_state.get(slot)
    if kept is None or kept[0] != key:
        kept = st.session_state[slot] = key, work()
    result: T = kept[1]
    return result
