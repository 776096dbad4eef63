"""A file that is too large to read whole, such as weights, wherever it is kept."""

import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import IO

Part = tuple[int, int]
"""A start and a size, in bytes."""
Open = Callable[[], AbstractContextManager[IO[bytes]]]


class UnreadError(Exception):
    """Why weights were not read, as a clause: "model.safetensors is only a Git LFS pointer"."""


@dataclass(frozen=True)
class Stored:
    name: str
    size: int
    identity: str
    """It changes with the content."""
    parts: Callable[[Sequence[Part]], Iterator[bytes]]
    """Give the parts in the file's order, as a zip is slow to go back in."""
    is_remote: bool = False
    is_public: bool = False
    """Whether what is learnt from it may be kept on this disk."""

    @classmethod
    def opened_by(cls, open_file: Open, name: str, size: int, identity: str) -> "Stored":
        return cls(name, size, identity, partial(_parts, open_file, name))

    def read(self, start: int, size: int) -> bytes:
        """It is shorter than `size` where the file ends."""
        size = min(size, self.size - start)
        return b"".join(self.parts([(start, size)])) if size > 0 else b""


def _parts(open_file: Open, name: str, parts: Sequence[Part]) -> Iterator[bytes]:
    try:
        with open_file() as file:
            for start, size in parts:
                file.seek(start)
                yield file.read(size)
    # zipfile raises a RuntimeError for a password, and for a compression that it lacks.
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadError(f"{name} cannot be read ({cause})") from error
