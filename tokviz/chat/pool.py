"""Warm workers, and the limits on them."""

import json
import math
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from tokviz import settings
from tokviz.chat.sandbox.layout import Answer, Layout, Refusal
from tokviz.chat.sandbox.stand_ins import StandIn
from tokviz.errors import TokvizError

_START_SECONDS = 60
_PATIENCE = 20
"""How many times its limit a worker may take by the clock, while other processes run too."""
_HARMLESS_VARIABLES = ("SYSTEMROOT", "TZ", "LD_LIBRARY_PATH")
_PACKAGE_HOME = str(Path(__file__).parents[2])


class RunawayError(TokvizError):
    """The template passed a limit, and its worker was stopped."""


class _Worker:
    def __init__(self) -> None:
        paths = dict.fromkeys([*filter(None, sys.path), _PACKAGE_HOME])
        environment = {name: os.environ[name] for name in _HARMLESS_VARIABLES if name in os.environ}
        environment |= {"PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tokviz.chat.sandbox.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        )
        self.is_ready = False

    def exchange(self, request: bytes, seconds: float) -> bytes | None:
        """The reply; empty if the worker died, and None if its time ran out."""
        stdin, stdout = self.process.stdin, self.process.stdout
        assert stdin is not None
        assert stdout is not None
        done, expired = threading.Event(), threading.Event()

        def watch() -> None:
            # The worker limits its own processor time, so that a busy machine changes no answer.
            for _ in range(_PATIENCE):
                if done.wait(seconds):
                    return
                if sys.platform == "win32" or self.has_given_way():
                    break
            expired.set()
            self.process.kill()

        threading.Thread(target=watch, daemon=True).start()
        reply = b""
        try:
            with suppress(OSError):
                stdin.write(request)
                stdin.flush()
                reply = stdout.readline()
        finally:
            done.set()
        if reply.endswith(b"\n") and not expired.is_set():
            return reply
        return None if expired.is_set() or self._has_used_up_its_time() else b""

    def _has_used_up_its_time(self) -> bool:
        return sys.platform != "win32" and self.process.wait() == -signal.SIGVTALRM

    def has_given_way(self) -> bool:
        """Whether a slow template has lowered its priority, which it cannot raise again."""
        return sys.platform == "linux" and os.sched_getscheduler(self.process.pid) == os.SCHED_IDLE

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError, ValueError):
            self.process.communicate()


_idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
_busy, _freed = 0, threading.Condition()
_inherited: list[object] = []


def _start_afresh() -> None:
    """In a forked child. The workers are the parent's, so they are neither used nor stopped."""
    global _idle, _busy, _freed
    _inherited.append(_idle)
    _idle, _busy, _freed = queue.LifoQueue(), 0, threading.Condition()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_start_afresh)


def _take() -> _Worker:
    with suppress(queue.Empty):
        while (worker := _idle.get_nowait()).process.poll() is not None:
            worker.stop()
        return worker
    return _Worker()


@contextmanager
def _turn() -> Iterator[None]:
    """A worker is started only if none is idle, so this also bounds how many there are."""
    global _busy
    with _freed:
        _freed.wait_for(lambda: _busy < settings.template_workers())
        _busy += 1
    try:
        yield
    finally:
        with _freed:
            _busy -= 1
            _freed.notify_all()


def _scale(jobs: list[dict[str, Any]], encoded: list[str]) -> int:
    """The limits are for a conversation that the app would take. A larger one gets a multiple."""
    if settings.is_on_server() or not jobs:
        return 1
    shares = (
        max(len(job["messages"]) for job in jobs) / settings.MESSAGES.default,
        max(map(len, encoded)) / settings.TEXT_BYTES.default,
    )
    return math.ceil(max(shares))


def _as_text(value: object) -> str:
    """Parquet has types that JSON lacks. A template prints them as Python does."""
    if isinstance(value, bytes):  # an image in a message, for which templates write a placeholder
        return "(bytes)"
    if not isinstance(value, date | time | timedelta | Decimal | UUID):
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return str(value)


def lay_out(jobs: list[dict[str, Any]]) -> list[Answer]:
    """The worker's answer to each job."""
    encode, encoded, last = json.JSONEncoder(default=_as_text).encode, list[str](), None
    try:
        for job in jobs:
            # All but its messages is sent only if it is not the last job's.
            rest = job | {"messages": None}
            # Among a row's own values, == would take 1 for True, and keys in any order.
            has_its_own = job["variables"] or any(map(job["settings"].get, ("tools", "documents")))
            encoded.append(encode([job["messages"], rest if has_its_own or rest != last else None]))
            last = rest
    except TypeError as error:
        raise TokvizError(
            f"{error}.", "Give the conversation as plain lists, dicts and strings."
        ) from error
    scale = _scale(jobs, encoded)
    seconds = scale * settings.TEMPLATE_SECONDS.value
    limits = {
        "seconds": seconds,
        "memory": scale * settings.TEMPLATE_MEMORY.value,
        "longest": settings.TEXT_BYTES.value,
    }
    request = f"[{encode(limits)}, [{','.join(encoded)}]]"
    with _turn():
        worker = _take()
        worker.is_ready = worker.is_ready or bool(worker.exchange(b"", _START_SECONDS))
        if not worker.is_ready:
            worker.stop()
            raise TokvizError(
                "The process that runs templates did not start. Free some memory, and try again."
            )
        reply = worker.exchange(f"{request}\n".encode(), seconds)
        if not reply or worker.has_given_way():
            worker.stop()
            worker = _Worker()
        _idle.put(worker)
    if not reply:
        limit = settings.TEMPLATE_SECONDS if reply is None else settings.TEMPLATE_MEMORY
        raise RunawayError(
            f"The template was stopped at the {'time' if reply is None else 'memory'} limit of "
            f"{limit}. Look for a huge loop, power or repetition in it."
        )
    distinct, keys = json.loads(reply)
    answers = {key: _from_json(values) for key, values in distinct}
    return [
        answer.filled_with(job["messages"]) if isinstance(answer, StandIn) else answer
        for job, answer in zip(jobs, map(answers.__getitem__, keys), strict=True)
    ]


def _from_json(values: list[Any]) -> Answer | StandIn:
    if isinstance(values[0], list):
        return StandIn(Layout.from_json(values[0]), *values[1:])
    return Refusal(*values) if len(values) == len(Refusal._fields) else Layout.from_json(values)
