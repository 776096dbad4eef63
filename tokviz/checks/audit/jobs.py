"""Spread the rows of an audit over an executor's workers. The results come in the rows' order."""

import os
import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import cloudpickle

from tokviz.checks.audit.collector import collecting_seldom
from tokviz.checks.audit.summary import Summary, Wanted, summaries_of
from tokviz.chunking import chunks
from tokviz.core.backends.bulk import in_bulk
from tokviz.errors import TokvizError, library_errors
from tokviz.examples.from_rows import from_rows
from tokviz.examples.setup import Setup
from tokviz.inputs.rows import Row, size_of
from tokviz.reader import READER, Reader, read_in
from tokviz.sources.background import in_background

Batch = list[tuple[int, Row]]
Start = Callable[[Batch], Callable[[], Iterable[Summary]]]
"""Starts the work on a batch, and gives what waits for its result."""

_BATCH_CHARACTERS = 200_000
_WORTH_PROCESSES = 50
"""In batches. Fewer are done before a process has started."""
_WORKERS_OF_AN_EXECUTOR = 16
"""The standard interface does not tell."""


class Workers(NamedTuple):
    jobs: int | None = None
    executor: Executor | None = None


def summaries(
    setup: Setup, rows: Iterable[Row], wanted: Wanted, workers: Workers
) -> Iterator[tuple[Row, Summary]]:
    batches = chunks(enumerate(rows, 1), lambda pair: size_of(pair[1]), _BATCH_CHARACTERS)
    executor, jobs = workers.executor, workers.jobs or 1
    first = list(islice(batches, _WORTH_PROCESSES if jobs > 1 and not executor else 0))
    with collecting_seldom(), ExitStack() as stack:
        if len(first) == _WORTH_PROCESSES:
            executor = _processes(jobs, stack)
        start: Start = partial(_start_here, setup, wanted)
        ahead = 2
        if executor:
            remote = _Remote(executor, setup, wanted)
            start, ahead = remote.start, 3 * (workers.jobs or _WORKERS_OF_AN_EXECUTOR)
            if workers.executor:  # our own is shut down
                stack.callback(remote.cancel)
        pending: deque[tuple[Batch, Callable[[], Iterable[Summary]]]] = deque()
        for batch in chain(first, batches, [[]]):
            if batch:
                pending.append((batch, start(batch)))
            is_large = sum(size_of(row) for _, row in batch[-1:]) > 5 * _BATCH_CHARACTERS
            while len(pending) >= (ahead if batch and not is_large else 1):
                given, result = pending.popleft()
                yield from zip((row for _, row in given), result(), strict=True)


def _summarized(setup: Setup, wanted: Wanted, batch: Batch) -> Iterable[Summary]:
    """The rules run as each row is asked for, so a caller that pauses frees the interpreter."""
    with in_bulk():
        return summaries_of(setup.tokenizer, wanted, from_rows(setup, batch))


def _start_here(setup: Setup, wanted: Wanted, batch: Batch) -> Callable[[], Iterable[Summary]]:
    """A batch is rendered and encoded while another is checked."""
    return in_background(partial(_summarized, setup, wanted, batch)).result


def _processes(jobs: int, stack: ExitStack) -> Executor:
    """loky's, unlike those of multiprocessing, do not run the user's script again."""
    import loky

    pools = ("RAYON_NUM_THREADS", "FASTOKENS_BPE_THREADS", "OPENBLAS_NUM_THREADS")
    executor: Executor = loky.ProcessPoolExecutor(
        jobs, initializer=_end_with, initargs=(os.getpid(),), env=dict.fromkeys(pools, "1")
    )
    stack.callback(partial(executor.shutdown, kill_workers=True))  # type: ignore[call-arg]
    return executor


def _end_with(parent: int) -> None:
    """A worker would wait for ever for a parent that was killed."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    in_background(watch)


class _Remote:
    """The set-up is large, so it goes only with the first batches, and to a worker that asks."""

    def __init__(self, executor: Executor, setup: Setup, wanted: Wanted) -> None:
        self._executor, self._key = executor, uuid.uuid4().hex
        self._setup = _pickled((setup, wanted, READER.get()), "The tokenizer or a variable")
        self._running: set[Future[bytes | None]] = set()
        self._has_an_answer = False

    def cancel(self) -> None:
        for future in self._running:
            future.cancel()

    def start(self, batch: Batch) -> Callable[[], Iterable[Summary]]:
        where, bare = batch[0][1].where, [(at, row._replace(text="")) for at, row in batch]
        rows = _pickled(bare, f"A row from {where} on")
        future = self._submit(rows, with_the_setup=not self._has_an_answer)
        return partial(self._result, future, rows, where)

    def _submit(self, rows: bytes, *, with_the_setup: bool) -> Future[bytes | None]:
        future: Future[bytes | None] = Future()
        try:
            future = self._executor.submit(_work, self._key, self._setup * with_the_setup, rows)
        except BrokenExecutor as error:
            future.set_exception(error)
        except RuntimeError as error:
            raise TokvizError(f"The executor takes no work ({error}). Give an open one.") from error
        self._running.add(future)
        return future

    def _result(self, future: Future[bytes | None], rows: bytes, where: str) -> Iterable[Summary]:
        try:
            answer = future.result()
        except BrokenExecutor as error:
            problem = f"A process of the audit ended at {where}, perhaps for lack of memory."
            raise TokvizError(problem, "Use fewer jobs.") from error
        except CancelledError as error:
            problem = f"The executor cancelled the audit at {where}."
            raise TokvizError(problem, "Keep it open until the audit ends.") from error
        self._running.discard(future)
        if answer is None:
            return self._result(self._submit(rows, with_the_setup=True), rows, where)
        self._has_an_answer = True
        found: list[Summary] = pickle.loads(answer)
        return found


def _pickled(value: object, subject: str) -> bytes:
    """Dask would rebuild a list in search of futures. cloudpickle takes a script's classes."""
    with library_errors(f"{subject} cannot be sent to a worker", "Give plain data, or one job."):
        return bytes(cloudpickle.dumps(value))


_setups: dict[str, tuple[Setup, Wanted, Reader]] = {}
"""In a worker: those of the last two audits."""


def _work(key: str, pickled_setup: bytes, rows: bytes) -> bytes | None:
    if not (known := _setups.get(key)):
        if not pickled_setup:
            return None
        known = _setups[key] = pickle.loads(pickled_setup)
        for old in list(_setups)[:-2]:
            _setups.pop(old, None)
    setup, wanted, reader = known
    with read_in(reader), collecting_seldom():
        return _pickled(list(_summarized(setup, wanted, pickle.loads(rows))), "A result")
