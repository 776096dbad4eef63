"""Every Streamlit cache. All are bounded, and all but `for_visitor` are shared."""

import hashlib
import io
import pickle
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

import pandas as pd
import streamlit as st

import tokviz
from tokviz import Tokenization, Tokenizer, settings
from tokviz.core.tokenization import check_text_size
from tokviz.explore.compare.comparison import Comparison
from tokviz.explore.vocabulary import vocabulary_table
from tokviz.models.check import ModelCheck
from tokviz.models.fixes.model import Fixed
from tokviz.models.scores import Scores
from tokviz.ui.server import large_inputs, memory
from tokviz.ui.shell.state import Field

P = ParamSpec("P")
T = TypeVar("T")

_MOST_TOKENIZERS = 16
# One run of Compare tokenizers keeps two for each of seven, and a table. With room for fewer,
# each would push out the next one needed.
_MOST_RESULTS = 15

_ledger_lock = threading.Lock()
_sizes: OrderedDict[str, int] = OrderedDict()
"""The estimated bytes of each cached tokenizer, from the least recently used."""
_by_serial: WeakValueDictionary[str, Tokenizer] = WeakValueDictionary()


@st.cache_resource(max_entries=_MOST_TOKENIZERS, show_spinner=False)
def _tokenizer(key: str, _load: Callable[[], Tokenizer]) -> Tokenizer:
    return _load()


def by_serial(serial: str) -> Tokenizer | None:
    """A tokenizer that is still in memory. This never loads one."""
    return _by_serial.get(serial)


def has_tokenizer(key: str) -> bool:
    return key in _sizes


def tokenizer(key: str, load: Callable[[], Tokenizer]) -> Tokenizer:
    """The one cache of tokenizers, bounded by their memory. The one in use always stays."""
    loaded = _tokenizer(key, load)
    with _ledger_lock:
        _by_serial[loaded.serial] = loaded
        is_new = key not in _sizes
        _sizes[key] = memory.estimate(loaded)
        _sizes.move_to_end(key)
        evicted = []
        while len(_sizes) > 1 and (
            sum(_sizes.values()) > settings.CACHE_BYTES.value or len(_sizes) > _MOST_TOKENIZERS
        ):
            evicted.append(_sizes.popitem(last=False)[0])
    for old in evicted:
        _tokenizer.clear(old, load)
    if evicted:
        _large_result.clear()  # its results hold their tokenizers
    if is_new:
        memory.give_back()
    return loaded


@st.cache_resource(max_entries=_MOST_RESULTS, ttl=300, show_spinner=False)
def _large_result(key: str) -> list[Any]:
    """Filled by the caller: to wait for a turn in here, under Streamlit's lock, could deadlock."""
    return []


_identities: WeakKeyDictionary[object, str] = WeakKeyDictionary()  # an id() may be used again


class _Fingerprint(pickle.Pickler):
    """Streamlit's own hash samples large arrays, and is slow on long lists."""

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, Tokenizer):
            return f"{value.serial} {value.origin} {value.max_length}"
        if isinstance(value, Tokenization | Comparison):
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
    if size < large_inputs.LARGE:  # less is quicker to work out again than to look up
        return work(*args, **kwargs)
    kept: list[T] = _large_result(_fingerprint((work, args, kwargs)))
    if not kept:
        large_inputs.take_turn(size)
    if not kept:  # the page that we waited for may have wanted the same
        with large_inputs.spinner("Working…"):
            kept.append(work(*args, **kwargs))
    return kept[0]


def tokenize(tok: Tokenizer, text: str, **options: Any) -> Tokenization:
    check_text_size(text)  # at once, and not after waiting for a turn
    return remember(
        len(text) + len(options.get("pair") or ""), tokviz.tokenize, tok, text, **options
    )


def for_visitor(slot: Field[Any], inputs: object, work: Callable[[], T]) -> T:
    """This visitor's last result of a long job that draws its own progress bar."""
    key, kept = _fingerprint(inputs), slot.get()
    if kept is None or kept[0] != key:
        kept = key, work()
        slot.set(kept)
    result: T = kept[1]
    return result


@st.cache_resource(max_entries=2, ttl=1800, show_spinner="Reading the vocabulary…")
def _vocabulary(key: str, _tokenizer: Tokenizer) -> pd.DataFrame:
    return vocabulary_table(_tokenizer)


def vocabulary(tok: Tokenizer) -> pd.DataFrame:
    return _vocabulary(_fingerprint(tok), tok)


@st.cache_resource(max_entries=32, ttl=600, show_spinner=False)
def model_check(key: str, _check: Callable[[], ModelCheck]) -> ModelCheck:
    return _check()


@st.cache_resource(max_entries=2, ttl=300, show_spinner=False)
def fixes(key: str, _fix: Callable[[], Fixed]) -> Fixed:
    return _fix()


@st.cache_resource(max_entries=8, ttl=1800, show_spinner=False)
def scores(key: str, _read: Callable[[], Scores]) -> Scores:
    return _read()
