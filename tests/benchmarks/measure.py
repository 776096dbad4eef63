"""Shared by the benchmarks: their text, their clock and their report."""

import gc
import os
import subprocess
import sys
import time
from itertools import chain, cycle
from pathlib import Path

LANGUAGES = ("eng_Latn", "pol_Latn", "jpn_Jpan", "hin_Deva")


def flores(language, part="dev"):
    folder = os.environ.get("TOKVIZ_TEST_DATA") or sys.exit("Set TOKVIZ_TEST_DATA.")
    return Path(folder, "flores", f"{language}.{part}").read_text(encoding="utf-8").splitlines()


def mixed_text(size):
    """`size` bytes of FLORES sentences, with the four languages taking turns."""
    columns = (flores(language) + flores(language, "devtest") for language in LANGUAGES)
    data = bytearray()
    for line in cycle(chain.from_iterable(zip(*columns, strict=True))):
        if len(data) >= size:
            return data[:size].decode(errors="ignore")
        data += f"{line}\n".encode()
    raise AssertionError("FLORES is empty")


def best_times(*works, rounds=5):
    """Each work's least time in seconds. They take turns, so that all meet the same noise."""
    times = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            gc.collect()
            start = time.perf_counter()
            work()
            taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def report(name, ours, baseline, target, unit="s"):
    ratio = ours / baseline
    verdict = "ok" if ratio <= target else "MISSED"
    print(f"{name}: {ours:.4g} / {baseline:.4g} {unit} = {ratio:.3g} (at most {target}: {verdict})")


def peak_memory(*arguments):
    """The peak megabytes of a `tokviz` command."""
    script = "from tokviz.cli import main; main()"
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], **quiet)
    peak = 0
    while process.poll() is None:
        # The high-water mark of rusage would start from that of this process.
        peak = max(peak, megabytes(process.pid, "VmHWM"))
        time.sleep(0.05)
    assert process.stdout.read(), "the command failed"
    return peak


def megabytes(pid="self", field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1000
