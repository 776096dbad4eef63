"""A file that a visitor has uploaded."""

import hashlib
import io
from typing import NamedTuple

from tokviz.inputs.text_files import GZIP, is_utf8


class Upload(NamedTuple):
    name: str
    data: bytes
    digest: str
    """Worked out once, so that telling two uploads apart costs nothing."""
    is_plain: bool
    """Whether no encoding could be in doubt: it is UTF-8, Parquet or compressed."""
    encoding: str | None = None
    """None if it is to be detected."""

    @classmethod
    def of(cls, name: str, data: bytes) -> "Upload":
        is_plain = data.startswith((b"PAR1", GZIP)) or (is_utf8(data) and b"\0" not in data)
        return cls(name, data, hashlib.sha256(data).hexdigest(), is_plain)

    def open(self) -> io.BytesIO:
        return io.BytesIO(self.data)
