"""What is slow to work out, kept beside the Hub's downloads. The cache may be full or read-only."""

import hashlib
import tempfile
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from huggingface_hub import constants

_CHECKSUM_BYTES = 64
_MOST_ENTRIES, _MOST_BYTES = 32, 300_000_000
"""Of each kind."""


def _folder(kind: str) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "tokviz", kind)


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def read(kind: str, name: str) -> bytes | None:
    with suppress(OSError):
        saved = (file := _folder(kind) / name).read_bytes()
        if _checksum(data := saved[_CHECKSUM_BYTES:]) == saved[:_CHECKSUM_BYTES]:
            with suppress(OSError):
                file.touch()
            return data
    return None


def write(kind: str, name: str, data: bytes) -> None:
    """The entries that were used longest ago make room."""
    with suppress(OSError):
        (folder := _folder(kind)).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as apart:
            (new := Path(apart, name)).touch(0o600)
            new.write_bytes(_checksum(data) + data)
            new.replace(folder / name)
        entries = sorted(
            ((each.stat(), each) for each in folder.iterdir()), key=lambda each: -each[0].st_mtime
        )
        sizes = accumulate(status.st_size for status, _ in entries)
        for count, ((_, file), size) in enumerate(zip(entries, sizes, strict=True), 1):
            if count > _MOST_ENTRIES or size > _MOST_BYTES:
                file.unlink()
