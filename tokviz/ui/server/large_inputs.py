"""Large inputs queue for memory, since encoding 1 MB takes hundreds of megabytes.

The budget has room for one input at the limit, and beside it for smaller ones.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from tokviz import settings
from tokviz.ui.server import process

LARGE = 20_000  # characters

_SHARE_FOR_SMALLER = 0.25
_LONGEST_PAUSE_SECONDS = 0.5


@dataclass(eq=False)
class _Run:
    admitted: int = 0
    """The characters that it may work on."""
    is_long: bool = False


_changed = threading.Condition()
_runs: set[_Run] = set()
_run: ContextVar[_Run] = ContextVar("run")


@contextmanager
def page_run() -> Iterator[None]:
    run = _Run()
    entered = _run.set(run)
    with _changed:
        _runs.add(run)
    try:
        yield
    finally:
        _run.reset(entered)
        if run.is_long:
            process.trim()
        with _changed:
            _runs.remove(run)
            _changed.notify_all()


def take_turn(size: int) -> None:
    """A turn lasts to the end of the page's run, as results work out their parts on first use."""
    if size < LARGE:
        return
    run, limit = _run.get(), settings.TEXT_BYTES.value
    spare = int(_SHARE_FOR_SMALLER * limit)
    cost = size if size <= spare else limit
    if cost <= run.admitted:
        return

    def fits() -> bool:
        return sum(run.admitted for run in _runs) + cost <= limit + spare

    # Streamlit ends a run where the spinner closes, if its visitor has typed on meanwhile.
    with spinner("Waiting for another large input…"), _changed:
        run.admitted = 0  # two runs that each wait for more must not block each other
        run.is_long |= cost == limit
        _changed.notify_all()
        _changed.wait_for(fits)
        run.admitted = cost


def give_way() -> None:
    """A long job calls this between its batches, so that other visitors' short runs go first."""
    with _changed:
        _run.get().is_long = True
        _changed.notify_all()
        _changed.wait_for(lambda: all(run.is_long for run in _runs), _LONGEST_PAUSE_SECONDS)


def spinner(label: str) -> AbstractContextManager[object]:
    """The live route has no page to draw one on."""
    return st.spinner(label) if get_script_run_ctx(suppress_warning=True) else nullcontext()
