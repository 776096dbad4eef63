"""The app under load, on a real server on loopback. Name the parts to run, or run all."""

import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import tokviz
from tests.benchmarks.crowd import crowd, response_times, with_heavy_visitors
from tests.benchmarks.measure import megabytes, mixed_text, report
from tests.benchmarks.visitor import Visitor
from tests.browser.driver import serve
from tests.support import BERT, GPT2, ROBERTA, SMOL, XLMR, load
from tokviz.ui.examples.chats import CONVERSATIONS

SIZES = {XLMR: 250_002, GPT2: 50_257, BERT: 30_522}


def threads():
    def ids(case):
        tokenizer = tokviz.add_tokens(load(ROBERTA), [f"word{case % 4}"])
        options = {"add_special_tokens": case % 8 < 4, "split_special_tokens": case % 16 < 8}
        return tokviz.tokenize(tokenizer, "word0 word1 <s> word2 word3 " * 20, **options).ids

    expected = [ids(case) for case in range(16)]
    assert len(set(map(tuple, expected))) == 16
    with ThreadPoolExecutor(16) as pool:
        wrong = sum(
            got != expected[case % 16] for case, got in enumerate(pool.map(ids, range(6400)))
        )
    print(f"Wrong results in 6,400 calls from 16 threads: {wrong}")


def visitors():
    with serve() as server:
        everyone, calm, busy = crowd(server.url, 18), [], []
        for _ in range(5):  # in turns, so that both meet the same noise
            calm += response_times(everyone, 10)
            busy += with_heavy_visitors(server.url, lambda: response_times(everyone, 15))
    report("Median response of 18 visitors beside 2 heavy ones", median(busy), median(calm), 3)


def neighbours():
    """A text of 30 KB beside each of two heavy visitors, against the same text alone."""
    small, large = mixed_text(30_000), mixed_text(1_999_980)
    dataset = json.dumps(CONVERSATIONS["No system prompt"].messages).encode() + b"\n"

    def times(is_over):
        taken = []
        while not is_over(taken):
            taken.append(visitor.type("text", f"{random.random()} {small}"))
            time.sleep(0.3)
        return median(taken)

    with serve() as server, ThreadPoolExecutor(1) as background:
        visitor, paster, auditor = (Visitor(server.url, page) for page in ("", "", "audit_data"))
        alone = times(lambda taken: len(taken) > 8)
        pasting = background.submit(paster.type, "text", large)
        report("30 KB beside 2 MB", times(lambda _: pasting.done()), alone, 4)
        report("What 2 MB sends", len(paster.seen) / 1e6, 20, 1, "MB")
        auditing = background.submit(
            auditor.upload, "audit_file_uploader", "d.jsonl", dataset * 20_000
        )
        report("30 KB beside an audit", times(lambda _: auditing.done()), alone, 4)
        auditing.result()


def rotation():
    # With room for one at a time, each of the 12 is a real load.
    with serve(TOKVIZ_CACHE_BYTES="1") as server:
        visitor, rounds = Visitor(server.url, tokenizer="demo"), []
        for _ in range(4):
            for name in SIZES:
                visitor.type("tokenizer", name)
                assert f"{SIZES[name]:,} tokens".encode() in visitor.seen
            rounds.append(megabytes(server.pid))
        report("Peak of 12 loads", megabytes(server.pid, "VmHWM"), 900, target=1, unit="MB")
    report("Last round against the first", rounds[-1], rounds[0], target=1.15, unit="MB")


def keystrokes():
    with serve() as server:
        visitor, text, sizes = Visitor(server.url, tokenizer=SMOL), mixed_text(1000), []
        for count in range(2200):
            visitor.type("text", f"{text}{count}")
            sizes.append(megabytes(server.pid))
    report(
        "Memory after 2,000 more keystrokes",
        median(sizes[-100:]),
        median(sizes[100:200]),
        1.05,
        "MB",
    )


if __name__ == "__main__":
    random.seed(0)
    for part in (threads, visitors, neighbours, rotation, keystrokes):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
