"""A file that a visitor has uploaded."""

import hashlib
import io
from typing import NamedTuple

from tokviz.inputs.compression import is_compressed
from tokviz.inputs.text_files import is_utf8

_COLUMNAR = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"


class Upload(NamedTuple):
    name: str
    data: bytes
    digest: str
    """Worked out once, so that telling two uploads apart costs nothing."""
    is_plain: bool
    """Whether no encoding could be in doubt: it is UTF-8, Parquet, Arrow or compressed."""
    encoding: str | None = None
    """None if it is to be detected."""

    @classmethod
    def of(cls, name: str, data: bytes) -> "Upload":
        is_binary = data.startswith(_COLUMNAR) or is_compressed(data)
        is_plain = is_binary or (is_utf8(data) and b"\0" not in data)
        return cls(name, data, hashlib.sha256(data).hexdigest(), is_plain)

    def open(self) -> io.BytesIO:
        return io.BytesIO(self.data)
