"""Pages with large inputs take turns, since encoding 1 MB takes hundreds of megabytes."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import streamlit as st

from tokviz.ui import memory

LARGE = 20_000  # characters

# A page waits for the GIL after each message that it sends. Python's slices of 5 ms would add up
# for every other visitor while one large job runs.
sys.setswitchinterval(0.0005)

_turn = threading.RLock()
_until_the_run_ends: ContextVar[ExitStack] = ContextVar("until_the_run_ends")


@contextmanager
def page_run() -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(_until_the_run_ends.reset, _until_the_run_ends.set(stack))
        yield


def take_turn(size: int) -> None:
    """A turn lasts to the end of the page's run, as results work out their parts on first use."""
    if size < LARGE:
        return
    # Streamlit ends a run where the spinner closes, if its visitor has typed on meanwhile.
    with st.spinner("Waiting for another large input…"):
        _until_the_run_ends.get().enter_context(_turn)
        _until_the_run_ends.get().callback(memory.trim)
