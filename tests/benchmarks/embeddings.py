"""Scoring a table of 256,000 by 4,096 in bfloat16, against reading it and one product."""

import json
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.measure import best_times, megabytes, report
from tests.models.checkpoints import demo_model
from tests.support import folder_with, load
from tokviz.sources.resolve import resolve
from tokviz.weights.embeddings import scanned
from tokviz.weights.files import find_weights

ROWS, WIDTH, BLOCK = 256_000, 4_096, 1_000


def write_table(path):
    entry = {"dtype": "BF16", "shape": [ROWS, WIDTH], "data_offsets": [0, ROWS * WIDTH * 2]}
    header, random = json.dumps({"model.embed_tokens.weight": entry}), np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header.encode())
        for _ in range(ROWS // BLOCK):
            rows = random.standard_normal((BLOCK, WIDTH), np.float32)
            file.write((rows.view(np.uint32) >> 16).astype(np.uint16).tobytes())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = folder_with(Path(name), demo_model(vocab_size=ROWS))
        write_table(file := folder / "model.safetensors")
        source, tokenizer = resolve(folder), load("demo")
        table = find_weights(source, source.read()).input
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts from here
        before = megabytes()
        scanned(tokenizer, table, None)
        report("Extra memory", megabytes(field="VmHWM") - before, 300, target=1, unit="MB")
        matrix, vector = np.ones((ROWS, WIDTH), np.float32), np.ones(WIDTH, np.float32)
        times = best_times(
            lambda: scanned(tokenizer, table, None),
            lambda: (file.read_bytes(), matrix @ vector),
            rounds=3,
        )
        report("Scores", *times, target=3)
