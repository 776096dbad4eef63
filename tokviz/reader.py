"""Where a message will be read. Its fix may name only what the reader has there."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Reader = Literal["python", "command", "page"]

READER: ContextVar[Reader] = ContextVar("reader", default="python")


@contextmanager
def read_in(reader: Reader) -> Iterator[None]:
    entered = READER.set(reader)
    try:
        yield
    finally:
        READER.reset(entered)


def for_reader(*, python: str, command: str, page: str) -> str:
    """An argument, a flag or a control."""
    return {"python": python, "command": command, "page": page}[READER.get()]
