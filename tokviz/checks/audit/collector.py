"""Python's garbage collector would take over a tenth of an audit's time.

A batch outlives two collections, and so keeps causing those that walk the whole process.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_found: list[tuple[int, int, int]] = []
"""The thresholds as each entry found them. Threads leave in any order, and the last restores."""


@contextmanager
def collecting_seldom() -> Iterator[None]:
    with _lock:
        _found.append(usual := gc.get_threshold())
        gc.set_threshold(usual[0] and max(usual[0], 100_000))
    try:
        yield
    finally:
        with _lock:
            gc.set_threshold(*_found.pop())
