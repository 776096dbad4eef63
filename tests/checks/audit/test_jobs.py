"""An audit gives the same in one process, in several, and on any executor."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import psutil
import pytest

import tokviz
from tests.support import load
from tokviz.checks.audit import jobs
from tokviz.checks.audit.collector import collecting_seldom

COUNT = 700

pytestmark = pytest.mark.slow


def rows(on_row=lambda number: None):
    for number in range(COUNT):
        on_row(number)
        reply = {3: "", 5: "[INST] No.", 7: "Again."}.get(number % 90, f"At {number}.")
        turns = [("user", "When?"), ("assistant", reply)]
        yield {"messages": 3 if number == 650 else [{"role": r, "content": c} for r, c in turns]}


@pytest.fixture
def audit(monkeypatch, tmp_path):
    monkeypatch.setattr(jobs, "_BATCH_CHARACTERS", 2000)

    def audit(data=None, **options):
        file = tmp_path / "kept.jsonl"
        result = tokviz.audit_dataset(
            load("demo"), data or rows(), keep=file, keep_as="ids", **options
        )
        return result.report, result.totals, result.rows.to_dict(), file.read_bytes()

    return audit


def test_two_jobs(audit, monkeypatch):
    started, start = [], jobs._processes
    monkeypatch.setattr(jobs, "_processes", lambda *given: started.append(1) or start(*given))
    assert audit(jobs=2) == audit()
    assert started == [1]


def test_an_executor_is_left_open(audit):
    with ThreadPoolExecutor(2) as executor:
        assert audit(executor=executor) == audit(executor=executor, jobs=1) == audit()
    with pytest.raises(tokviz.TokvizError, match="Give an open one"):
        audit(executor=executor)
    with pytest.raises(tokviz.TokvizError, match="get_executor"):
        audit(executor=2)


def test_a_pool_that_loses_a_process_says_so_and_writes_nothing(audit, tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        pid = executor.submit(os.getpid).result()
        data = rows(lambda number: number == 400 and os.kill(pid, signal.SIGTERM))
        with pytest.raises(tokviz.TokvizError, match="A process of the audit ended at row"):
            audit(data, executor=executor, jobs=1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="It kills a worker")
def test_dask_holds_few_batches_and_a_worker_that_dies_loses_no_row(audit, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    on_loopback = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local, **on_loopback) as two,
        distributed.Client(two) as client,
    ):
        pids, held = list(client.run(os.getpid).values()), []

        def watch(number):
            held.append(len(client.futures))
            if number == 400:
                os.kill(pids[0], signal.SIGKILL)

        assert audit(rows(watch), executor=client.get_executor(), jobs=2) == audit()
        assert 0 < max(held) <= 12  # of 70
        client.wait_for_workers(2)
        assert pids[0] not in client.run(os.getpid).values()


def test_a_cancelled_batch_and_a_row_that_cannot_be_sent_are_named(audit):
    class Cancelling(Executor):
        def submit(self, *_):
            (future := Future()).cancel()
            return future

    with pytest.raises(tokviz.TokvizError, match="cancelled the audit at row 1"):
        audit(executor=Cancelling())
    with pytest.raises(tokviz.TokvizError, match="row 1 on cannot be sent"):
        audit([next(rows()) | {"lock": threading.Lock()}], executor=Cancelling())


def test_audits_that_overlap_leave_the_collector_as_it_was():
    usual, first, second = gc.get_threshold(), collecting_seldom(), collecting_seldom()
    gc.set_threshold(700)
    for step in (first.__enter__, second.__enter__):
        step()
    for audit in (first, second):
        assert gc.get_threshold()[0] == 100_000
        audit.__exit__(None, None, None)
    after = gc.get_threshold()[0]
    gc.set_threshold(*usual)
    assert after == 700


ENDLESS = """
import enum, itertools, tokviz
from tokviz.checks.audit import jobs

class Role(str, enum.Enum):
    USER = "user"

def rows():
    for number in itertools.count():
        if number == 3000:
            print("under way", flush=True)
        yield {"messages": [{"role": Role.USER, "content": "Hi"}]}

jobs._BATCH_CHARACTERS = 2000
tokviz.audit_dataset(tokviz.load("demo"), rows(), jobs=2)
"""


def test_a_script_needs_no_guard_and_its_workers_end_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(ENDLESS)
    with psutil.Popen([sys.executable, script], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"under way"
        children = process.children(recursive=True)
        process.kill()
        assert process.stdout.read() == b""  # the workers hold it open
    assert len(children) >= 2
