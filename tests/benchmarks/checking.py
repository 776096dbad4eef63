"""A check, a diff and the load of a GGUF, each against loading the same tokenizers."""

import tempfile
from functools import partial
from pathlib import Path

import tokviz
from tests.benchmarks.measure import best_times, report
from tests.sources.gguf.writing import converted
from tests.support import SMOL, XLMR, folder_with, hub_file

if __name__ == "__main__":
    for name in (SMOL, XLMR):
        works = partial(tokviz.check_model, name), partial(tokviz.load, name)
        report(f"Check {name}", *best_times(*works, rounds=3), target=2)
    times = best_times(
        lambda: tokviz.diff_tokenizers(XLMR, XLMR).findings,
        lambda: (tokviz.load(XLMR), tokviz.load(XLMR)),
        rounds=2,
    )
    report("Diff of two vocabularies of 250,000", *times, target=2)
    with tempfile.TemporaryDirectory() as name:
        folder = folder_with(Path(name), {"tokenizer.json": hub_file(SMOL, "tokenizer.json")})
        files = converted(folder / "model.gguf"), folder / "tokenizer.json"
        times = best_times(*(partial(tokviz.load, file) for file in files))
        report("Load a GGUF", *times, target=2)
