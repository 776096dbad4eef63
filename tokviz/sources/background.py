"""Work that can be given up on, such as a download."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """In a daemon thread, so that abandoned retries do not hold the process at its exit."""
    future: Future[T] = Future()
    context = copy_context()

    def run() -> None:
        try:
            future.set_result(context.run(work))
        except BaseException as error:  # a Rust panic is no Exception, and must not be waited for
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
