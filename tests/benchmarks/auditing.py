"""The audit of a dataset on SmolLM2, against a plain loop of `apply_chat_template`."""

import json
import random
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import tokviz
from tests.benchmarks.measure import best_times, flores, peak_memory, report
from tests.support import SMOL, load, reference

ROWS = 3_000


def conversation(sentences):
    """Two to five messages, of one to three sentences each."""
    roles = ["system"] * random.randint(0, 1) + ["user", "assistant"] * random.randint(1, 2)
    texts = (" ".join(random.sample(sentences, random.randint(1, 3))) for _ in roles)
    return {"messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)]}


def plain(file):
    tokenizer = reference(SMOL)
    for line in file.read_text().splitlines():
        tokenizer.apply_chat_template(json.loads(line)["messages"])


def write(rows, file):
    if file.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(file)
    else:
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


if __name__ == "__main__":
    random.seed(0)
    sentences = flores("eng_Latn")
    rows = [conversation(sentences) for _ in range(10 * ROWS)]
    with tempfile.TemporaryDirectory() as folder:
        file = write(rows[:ROWS], Path(folder, "data.jsonl"))
        # Under transformers, SmolLM2's rows are encoded twice, to count where the engines disagree.
        for engine in ("transformers", "tokenizer.json"):
            ours = partial(tokviz.audit_dataset, load(SMOL, engine=engine), file)
            times = best_times(ours, partial(plain, file))
            report(f"{ROWS:,} conversations with {engine}", *times, target=1.5)
        for suffix in (".jsonl", ".parquet"):
            peaks = [
                peak_memory("audit", "-t", SMOL, write(some, file.with_suffix(suffix)))
                for some in (rows, rows[:ROWS])
            ]
            report(f"Peak memory at ten times the rows, {suffix}", *peaks, target=1.2, unit="MB")
