"""The app under load, on a real server on loopback. Name the parts to run, or run all."""

import itertools
import random
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import tokviz
from tests.benchmarks.measure import megabytes, mixed_text, report
from tests.benchmarks.visitor import Visitor
from tests.browser.driver import serve
from tests.support import BERT, GPT2, ROBERTA, ROOT, SMOL, XLMR, load
from tokviz.inputs import links

SMALL_HOST = dict(
    re.findall(r"^(\w+)=(\d+)$", (ROOT / "docs/deployment.md").read_text(), re.MULTILINE)
)
INPUTS = {
    "": "text",
    "compare": "compare_A",
    "detokenize": "ids",
    "added_tokens": "added_lines",
    "chat_templates": "message_0_content",
    "compare_tokenizers": "tokenizers_text",
    "vocabulary": "vocabulary_query",
}
SIZES = {XLMR: 250_002, GPT2: 50_257, BERT: 30_522}
RUNAWAY = links.encode({"chat_template_edited": "{{ 9**(9**9) }}"})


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


def browse(number, visitor, seconds):
    """An edit every 2 to 4 seconds. What comes back holds this visitor's mark, and no other."""
    mark, times, end = f"777{number:02}999", [], time.monotonic() + seconds
    time.sleep(random.uniform(0, 3))
    while time.monotonic() < end:
        if visitor.page == "" and number % 2:
            times.append(visitor.run())
        else:
            times.append(visitor.type(INPUTS[visitor.page], f"{mark} {len(times)}"))
        assert not visitor.errors, visitor.errors
        marks = set(re.findall(rb"777\d\d999", visitor.seen))
        assert marks == {mark.encode()} or (not marks and visitor.page == "vocabulary"), marks
        time.sleep(random.uniform(2, 4))
    return times


def crowd(url, count):
    visitors = [Visitor(url, page) for page in itertools.islice(itertools.cycle(INPUTS), count)]
    for number, visitor in enumerate(visitors):
        if visitor.page == "" and number % 2:
            visitor.upload("text_upload", "mine.txt", f"777{number:02}999".encode())
    return visitors


def response_time(visitors, seconds):
    with ThreadPoolExecutor(len(visitors)) as pool:
        times = pool.map(browse, itertools.count(), visitors, itertools.repeat(seconds))
        return median(itertools.chain.from_iterable(times))


def with_heavy_visitors(url, work, size=1_000_000):
    """While `work` runs, one visitor pastes large texts and one runs a runaway template."""
    done, text = threading.Event(), mixed_text(size - 10)

    def paste():
        visitor = Visitor(url)
        for count in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            visitor.type("text", f"{count} {text}")
            assert not visitor.errors, visitor.errors

    def run_away():
        while not done.is_set():
            assert "time limit" in Visitor(url, "chat_templates", share=RUNAWAY).errors[0]

    with ThreadPoolExecutor(2) as pool:
        heavy = [pool.submit(paste), pool.submit(run_away)]
        try:
            result = work()
        finally:
            done.set()
        for each in heavy:
            each.result()
    return result


def visitors():
    with serve() as server:
        everyone = crowd(server.url, 18)
        calm = response_time(everyone, 20)
        busy = with_heavy_visitors(server.url, lambda: response_time(everyone, 25))
    report("Median response of 18 visitors beside 2 heavy ones", busy, calm, target=3)


def rotation():
    for allocator in ("pymalloc", "malloc"):
        rotate(allocator)


def rotate(allocator):
    # With room for one at a time, each of the 12 is a real load.
    with serve(TOKVIZ_CACHE_BYTES="1", PYTHONMALLOC=allocator) as server:
        visitor, rounds = Visitor(server.url, tokenizer="demo"), []
        for _ in range(4):
            for name in SIZES:
                visitor.type("tokenizer", name)
                assert f"{SIZES[name]:,} tokens".encode() in visitor.seen
            rounds.append(megabytes(server.pid))
        report(
            f"Peak of 12 loads, {allocator}",
            megabytes(server.pid, "VmHWM"),
            900,
            target=1,
            unit="MB",
        )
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


def family_megabytes(pid):
    """The server and its workers together, with shared pages counted once."""
    children = (file.read_text().split() for file in Path(f"/proc/{pid}/task").glob("*/children"))
    total = 0
    for each in [pid, *itertools.chain.from_iterable(children)]:
        total += sum(
            map(
                int,
                re.findall(
                    r"^Pss: +(\d+)", Path(f"/proc/{each}/smaps_rollup").read_text(), re.MULTILINE
                ),
            )
        )
    return total / 1000


def small_host():
    with serve(**SMALL_HOST) as server, ThreadPoolExecutor(1) as pool:

        def use():
            everyone = crowd(server.url, 18)
            size = int(SMALL_HOST["TOKVIZ_MAX_TEXT_BYTES"])
            with_heavy_visitors(server.url, lambda: response_time(everyone, 20), size)
            assert "limit" in Visitor(server.url, tokenizer=XLMR).errors[0]

        using, peak = pool.submit(use), 0
        while not using.done():
            with suppress(OSError):  # a worker may end while it is read
                peak = max(peak, family_megabytes(server.pid))
            time.sleep(0.1)
        using.result()
    report("Peak with the settings for 1 GB", peak, 1000, target=1, unit="MB")


if __name__ == "__main__":
    random.seed(0)
    for part in (threads, visitors, rotation, keystrokes, small_host):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
