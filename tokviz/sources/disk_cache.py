"""What is slow to work out, kept beside the Hub's downloads. The cache may be full or read-only."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

from huggingface_hub import constants

_CHECKSUM_BYTES = 64
_MOST_ENTRIES, _MOST_BYTES = 32, 300_000_000
"""Of each kind."""


def folder(kind: str) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "tokviz", kind)


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def read(kind: str, name: str) -> bytes | None:
    with suppress(OSError):
        saved = (file := folder(kind) / name).read_bytes()
        if _checksum(data := saved[_CHECKSUM_BYTES:]) == saved[:_CHECKSUM_BYTES]:
            with suppress(OSError):
                file.touch()
            return data
    return None


def write(kind: str, name: str, data: bytes) -> None:
    with suppress(OSError):
        (home := folder(kind)).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.parent) as apart:
            (new := Path(apart, name)).touch(0o600)
            new.write_bytes(_checksum(data) + data)
            new.replace(home / name)
        _make_room(home)


@contextmanager
def using(entry: Path) -> Iterator[Path]:
    """For an entry that is a folder, which the block may fill."""
    entry.mkdir(parents=True, exist_ok=True)
    os.utime(entry)
    try:
        yield entry
    finally:
        with suppress(OSError):
            _make_room(entry.parent)


def _make_room(home: Path) -> None:
    """The entries that were used longest ago go."""
    entries = sorted(home.iterdir(), key=lambda entry: -entry.stat().st_mtime_ns)
    sizes = (sum(file.lstat().st_size for file in [entry, *entry.rglob("*")]) for entry in entries)
    for count, (entry, total) in enumerate(zip(entries, accumulate(sizes), strict=True), 1):
        if count > _MOST_ENTRIES or total > _MOST_BYTES:
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
