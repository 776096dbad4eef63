"""Pages with large inputs take turns, since encoding 1 MB takes hundreds of megabytes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import streamlit as st

from tokviz.ui.server import process

LARGE = 20_000  # characters

_turn = threading.Lock()


@dataclass
class _Run:
    has_turn: bool = False


_run: ContextVar[_Run] = ContextVar("run")


@contextmanager
def page_run() -> Iterator[None]:
    run = _Run()
    entered = _run.set(run)
    try:
        yield
    finally:
        _run.reset(entered)
        if run.has_turn:
            process.trim()
            _turn.release()


def take_turn(size: int) -> None:
    """A turn lasts to the end of the page's run, as results work out their parts on first use."""
    if size < LARGE or (run := _run.get()).has_turn:
        return
    # Streamlit ends a run where the spinner closes, if its visitor has typed on meanwhile.
    with st.spinner("Waiting for another large input…"):
        run.has_turn = _turn.acquire()
