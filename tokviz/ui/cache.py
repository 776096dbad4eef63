"""Every Streamlit cache. All are bounded, and shared by all visitors."""

from collections.abc import Callable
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


@st.cache_resource(
    max_entries=6, ttl=300, show_spinner="Working…", hash_funcs={Tokenizer: id, Tokenization: id}
)
def _large_result(name: str, _work: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Any]:
    # The arguments are kept too, so that no other object can get the id of one.
    return _work(*args, **kwargs), (args, kwargs)


def remember(size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `work`. If its input is large, keep the result, so that a click does not redo it."""
    if size < _LARGE:
        return work(*args, **kwargs)
    result: T = _large_result(f"{work.__module__}.{work.__qualname__}", work, args, kwargs)[0]
    return result


def tokenize(tok: Tokenizer, text: str, **options: bool) -> Tokenization:
    check_size(text)
    return remember(len(text), tokviz.tokenize, tok, text, **options)
