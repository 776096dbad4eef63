"""The audit of a dataset on SmolLM2, against a plain loop of `apply_chat_template`."""

import json
import os
import random
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import tokviz
from tests.benchmarks.measure import best_times, flores, peak_memory, report
from tests.examples.test_matrix import tokenizer_for
from tests.support import SMOL, reference

ROWS = 100_000


def conversation(sentences):
    """Two to five messages, of one to three sentences each."""
    roles = ["system"] * random.randint(0, 1) + ["user", "assistant"] * random.randint(1, 2)
    texts = (" ".join(random.sample(sentences, random.randint(1, 3))) for _ in roles)
    return {"messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)]}


def plain(file, tokenizer):
    for line in file.read_text().splitlines():
        tokenizer.apply_chat_template(json.loads(line)["messages"])


def others(rows, file):
    """Where fastokens does not help, and where the screen does not."""
    marked = [
        {"messages": [m | {"content": f"<b>{m['content']}"} for m in r["messages"]]} for r in rows
    ]
    cases = {
        "SentencePiece": (sentencepiece(), rows),
        "markup in every row": (reference(SMOL), marked),
    }
    for name, (tokenizer, some) in cases.items():
        works = (
            partial(tokviz.audit_dataset, tokenizer, write(some, file)),
            partial(plain, file, tokenizer),
        )
        report(f"{len(some):,} in one process, {name}", *best_times(*works, rounds=1), target=1)


def sentencepiece():
    """Mistral's vocabulary, with the same template."""
    tokenizer = tokenizer_for("gemma")
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    tokenizer.chat_template = "{{ bos_token }}" + reference(SMOL).chat_template
    return tokenizer


def busy_seconds():
    """Of the whole machine, since the workers are other processes."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def timed_audit(file, jobs):
    before = busy_seconds()
    tokviz.audit_dataset(tokviz.load(SMOL), file, jobs=jobs)  # anew, so that it starts fastokens
    print(f"With {jobs}: {1000 * (busy_seconds() - before) / ROWS:.2f} ms of processor time a row")


def write(rows, file):
    if file.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(file)
    else:
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


if __name__ == "__main__":
    random.seed(0)
    sentences = flores("eng_Latn")
    rows = [conversation(sentences) for _ in range(ROWS)]
    with tempfile.TemporaryDirectory() as folder:
        file = write(rows, Path(folder, "data.jsonl"))
        audits = (partial(timed_audit, file, jobs) for jobs in (2, 1))
        two, one, loop = best_times(*audits, partial(plain, file, reference(SMOL)), rounds=3)
        report(f"{ROWS:,} conversations, one process", one, loop, target=1)
        report("Two jobs", two, loop, target=0.6)
        others(rows[: ROWS // 5], file)
        for suffix in (".jsonl", ".parquet"):
            peaks = [
                peak_memory("audit", "-t", SMOL, "--jobs=1", write(some, file.with_suffix(suffix)))
                for some in (rows, rows[: ROWS // 10])
            ]
            report(f"Peak memory at ten times the rows, {suffix}", *peaks, target=1.2, unit="MB")
