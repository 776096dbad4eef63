"""The audit of a data set on SmolLM2, against a plain loop of `apply_chat_template`."""

import io
import json
import random
import tempfile
from pathlib import Path

from tests.benchmarks.measure import best_times, flores, peak_memory, report
from tests.support import SMOL, load, reference
from tokviz.datasets.audit import Audit, audit_rows
from tokviz.inputs.conversations import read_conversations


def conversation(sentences):
    """Two to five messages, of one to three sentences each."""
    roles = ["system"] * random.randint(0, 1) + ["user", "assistant"] * random.randint(1, 2)
    texts = (" ".join(random.sample(sentences, random.randint(1, 3))) for _ in roles)
    return {"messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=True)]}


def ours(data):
    audit = Audit()
    for row in audit_rows(load(SMOL), read_conversations(io.BytesIO(data), "data")[0]):
        audit.add(row)
    assert audit.conversations == 10_000


def plain(data):
    for line in data.splitlines():
        reference(SMOL).apply_chat_template(json.loads(line)["messages"])


if __name__ == "__main__":
    random.seed(0)
    sentences = flores("eng_Latn")
    data = "".join(json.dumps(conversation(sentences)) + "\n" for _ in range(10_000)).encode()
    report(
        "10,000 conversations",
        *best_times(lambda: ours(data), lambda: plain(data), rounds=2),
        target=3,
    )
    with tempfile.TemporaryDirectory() as folder:
        file, peaks = Path(folder, "data.jsonl"), []
        for copies in (10, 1):
            file.write_bytes(data * copies)
            peaks.append(peak_memory("chat", "-t", SMOL, "-f", file))
    report("Peak memory at ten times the rows", *peaks, target=1.2, unit="MB")
