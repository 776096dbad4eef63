"""Settings of the server's whole process."""

import ctypes
import sys
from contextlib import suppress
from functools import cache

import pyarrow as pa

from tokviz import settings

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_SMALL_HOST = 1_500_000_000


@cache
def tune() -> None:
    # A page waits for the GIL after each message that it sends. Python's slices of 5 ms would add
    # up for every other visitor while one large job runs. Shorter ones than these cost more
    # in switching than they save.
    sys.setswitchinterval(0.002)
    # Left alone, these grow with the largest block freed. Each thread's heap then keeps up to
    # 64 MB at its end, where malloc_trim does not reach.
    _glibc("mallopt", _M_TRIM_THRESHOLD, 1_000_000)
    _glibc("mallopt", _M_MMAP_THRESHOLD, 4_000_000)
    if settings.memory_bytes() < _SMALL_HOST:  # slower, but little that is freed stays in a heap
        _glibc("mallopt", _M_ARENA_MAX, 1)
        _glibc("mallopt", _M_MMAP_THRESHOLD, 130_000)
    # Arrow's own allocator keeps freed tables to itself, out of the reach of `trim`.
    pa.set_memory_pool(pa.system_memory_pool())


def trim() -> None:
    """glibc keeps freed memory until it is told to give it back."""
    _glibc("malloc_trim", 0)


def _glibc(function: str, *arguments: int) -> None:
    with suppress(OSError, AttributeError):  # other systems have no such calls
        getattr(ctypes.CDLL("libc.so.6"), function)(*arguments)
