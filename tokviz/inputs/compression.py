"""Compressed files, told by their first bytes, since a browser may unpack one and keep its name."""

import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, BinaryIO

from tokviz.errors import library_errors

SUFFIX = r"\.(?:gz|bz2|xz|zstd?)"

_START = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ)|(?P<zst>\(\xb5/\xfd)"
)
_NAMES = {"gz": "a gzip", "bz2": "a bzip2", "xz": "an xz", "zst": "a Zstandard"}


def is_compressed(start: bytes) -> bool:
    return _START.match(start) is not None


class _Borrowed(io.RawIOBase):
    """Reads a file, and leaves the closing to whoever opened it."""

    def __init__(
        self, file: Any, guard: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        self._file, self._guard = file, guard

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._guard():
            return int(self._file.readinto(buffer))


def unpacked(file: BinaryIO, name: str, buffer_bytes: int) -> "io.BufferedReader[Any]":
    buffered = io.BufferedReader(_Borrowed(file), buffer_bytes)
    if not (start := _START.match(buffered.peek())):
        return buffered
    from xopen import xopen

    kind: Any = start.lastgroup
    damage = f"{name} is {_NAMES[kind]} file that is cut short or damaged", "Save it again."
    plain = xopen(buffered, "rb", threads=0, format=kind)
    return io.BufferedReader(_Borrowed(plain, partial(library_errors, *damage)), buffer_bytes)
