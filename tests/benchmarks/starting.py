"""The command's start, against a script on `AutoTokenizer`."""

import os
import subprocess
import sys
from functools import partial

from tests.benchmarks.measure import best_times, report
from tests.support import SMOL

OURS = ["from tokviz.cli import main; main()", "encode", "hi"]
PLAIN = [f"import transformers; print(transformers.AutoTokenizer.from_pretrained({SMOL!r})('hi'))"]

if __name__ == "__main__":
    # The first round then compiles all that both import, as an install does, and fills
    # the cache of pipelines.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    run = partial(subprocess.run, check=True, capture_output=True)
    works = (partial(run, [sys.executable, "-c", *each]) for each in (OURS, PLAIN))
    report("tokviz encode hi", *best_times(*works, rounds=7), target=0.5)
