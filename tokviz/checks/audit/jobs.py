"""Spread the rows of an audit over processes. The results come in the rows' order.

Each is started as a module, so that a user's script is not run again, as multiprocessing would.
"""

import gc
import os
import pickle
import queue
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tokviz.checks.audit.summary import Summary, Wanted, summary_of
from tokviz.chunking import chunks
from tokviz.errors import TokvizError
from tokviz.examples.from_rows import from_rows
from tokviz.examples.setup import Setup
from tokviz.inputs.rows import Row, size_of
from tokviz.reader import READER
from tokviz.sources.background import in_background

Batch = list[tuple[int, Row]]

_BATCH_CHARACTERS = 100_000
_WORTH_PROCESSES = 40
"""In batches. Fewer are done before a process has started."""


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def summaries(
    setup: Setup, rows: Iterable[Row], wanted: Wanted, jobs: int
) -> Iterator[tuple[Row, Summary]]:
    numbered = enumerate(rows, 1)
    batches = chunks(numbered, lambda pair: size_of(pair[1]), _BATCH_CHARACTERS)
    first = list(islice(batches, _WORTH_PROCESSES if jobs > 1 else 0))
    with ExitStack() as processes:
        # In one process too, a batch is rendered and encoded while another is checked.
        work, ahead = partial(_summarized, setup, wanted), 2
        if len(first) == _WORTH_PROCESSES:
            work, ahead = _in_processes(setup, wanted, jobs, processes), 3 * jobs
        pending: deque[tuple[Batch, Future[Iterable[Summary]]]] = deque()
        for batch in chain(first, batches, [[]]):
            if batch:
                pending.append((batch, in_background(partial(work, batch))))
            is_large = sum(size_of(row) for _, row in batch[-1:]) > 10 * _BATCH_CHARACTERS
            while len(pending) >= (ahead if batch and not is_large else 1):
                given, done = pending.popleft()
                yield from zip((row for _, row in given), done.result(), strict=True)


def _summarized(setup: Setup, wanted: Wanted, batch: Batch) -> Iterable[Summary]:
    """The rules run as each row is asked for, so a caller that pauses frees the interpreter."""
    return map(partial(summary_of, wanted), from_rows(setup, batch))


def _in_processes(setup: Setup, wanted: Wanted, jobs: int, stack: ExitStack) -> Any:
    paths = dict.fromkeys([*filter(None, sys.path), str(Path(__file__).parents[2])])
    single_threaded = {"TOKENIZERS_PARALLELISM": "false", "OPENBLAS_NUM_THREADS": "1"}
    environment = os.environ | single_threaded | {"PYTHONPATH": os.pathsep.join(paths)}
    start, idle = (
        pickle.dumps((setup, wanted, READER.get())),
        queue.SimpleQueue[tuple[subprocess.Popen[bytes], bytes]](),
    )
    for _ in range(jobs):
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        stack.callback(_stop, process)
        idle.put((process, start))

    def work(batch: Batch) -> list[Summary]:
        request = pickle.dumps(batch)
        process, unsent = idle.get()
        try:
            assert process.stdin and process.stdout  # noqa: PT018
            process.stdin.write(unsent + request)
            process.stdin.flush()
            answer: list[Summary] | TokvizError = pickle.load(process.stdout)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:
            raise TokvizError(
                f"A process of the audit ended at {batch[0][1].where}, perhaps for lack of memory. "
                "Use fewer jobs."
            ) from error
        finally:
            idle.put((process, b""))
        if isinstance(answer, TokvizError):
            raise answer
        return answer

    return work


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, [process.stdin, process.stdout]):
        with suppress(OSError):
            pipe.close()


def _serve() -> None:
    requests, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    gc.set_threshold(100_000)
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        setup, wanted, reader = pickle.load(requests)
        READER.set(reader)
        gc.freeze()
        while True:
            try:
                answer: object = list(_summarized(setup, wanted, pickle.load(requests)))
            except TokvizError as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
