"""A file that a visitor has uploaded."""

import hashlib
import io
from typing import NamedTuple


class Upload(NamedTuple):
    name: str
    data: bytes
    digest: str
    """Worked out once, so that telling two uploads apart costs nothing."""

    @classmethod
    def of(cls, name: str, data: bytes) -> "Upload":
        return cls(name, data, hashlib.sha256(data).hexdigest())

    def open(self) -> io.BytesIO:
        return io.BytesIO(self.data)
