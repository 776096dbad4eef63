"""A corpus on GPT-2, and a search of XLM-R's vocabulary."""

import tempfile
from functools import partial
from pathlib import Path

import tokviz
from tests.benchmarks.measure import best_times, flores, mixed_text, peak_memory, report
from tests.support import GPT2, T5, XLMR, load, reference
from tokviz.explore.vocabulary import search, vocabulary_table


def count_only(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    batches = (lines[start : start + 1000] for start in range(0, len(lines), 1000))
    return sum(len(ids) for batch in batches for ids in reference(GPT2)(batch)["input_ids"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file, peaks = Path(folder, "corpus.txt"), []
        for size in (100_000_000, 10_000_000):
            file.write_text(mixed_text(size), encoding="utf-8")
            peaks.append(peak_memory("corpus", "--lines", "-t", GPT2, file))
        report("Peak memory, 100 MB against 10 MB", *peaks, target=1.2, unit="MB")
        fresh = [tokviz.load(GPT2) for _ in range(2)]  # so that each round starts fastokens
        times = best_times(
            lambda: tokviz.measure_corpus([fresh.pop()], [file], lines=True),
            partial(count_only, file),
            rounds=2,
        )
        report("10 MB with loss", *times, target=0.3)

        lines = [line for line in flores("jpn_Jpan") for _ in range(20)]
        file.write_text("\n".join(lines), encoding="utf-8")
        ours = partial(tokviz.measure_corpus, [load(T5)], [file], lines=True)
        bare = partial(reference(T5).backend_tokenizer.encode_batch_fast, lines)
        report("Lines that T5 does not know", *best_times(ours, bare, rounds=3), target=5)

    table = vocabulary_table(load(XLMR))
    for query in ("żó", " the", "e", "1000-2000"):
        times = best_times(partial(search, table, query), reference(XLMR).get_vocab)
        report(f"Search for {query!r}", *times, target=0.1)
