"""Cut a stream into chunks of about the same size."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from tokviz import settings

T = TypeVar("T")


def chunks(items: Iterable[T], size_of: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """Each chunk ends with the item that brings it to `size`."""
    chunk, total = [], 0
    for item in items:
        chunk.append(item)
        total += size_of(item)
        if total >= size:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def head(items: Iterator[T], count: int, size_of: Callable[[T], int]) -> list[T]:
    """Up to `count` items to judge a stream by. A few large ones are enough, and fit in memory."""
    return next(chunks(islice(items, count), size_of, settings.TEXT_BYTES.value), [])
