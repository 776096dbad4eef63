"""The app under load, on a real server on loopback. Name the parts to run, or run all."""

import itertools
import random
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import tokviz
from tests.benchmarks.measure import megabytes, mixed_text, report
from tests.benchmarks.visitor import Visitor
from tests.browser.driver import STREAMLIT, serve
from tests.support import ALBERT, BERT, GPT2, MBERT, ROBERTA, ROOT, SMOL, T5, XLMR, load
from tokviz.chat.pool import MOST_WORKERS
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
WORKER_MB = 70  # at rest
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


def response_times(visitors, seconds):
    with ThreadPoolExecutor(len(visitors)) as pool:
        times = pool.map(browse, itertools.count(), visitors, itertools.repeat(seconds))
        return list(itertools.chain.from_iterable(times))


def with_heavy_visitors(url, work, size=1_000_000):
    """While `work` runs, one visitor pastes large texts and one runs a runaway template."""
    done, text = threading.Event(), mixed_text(size - 10)

    def paste():
        visitor = Visitor(url)
        while not done.is_set():
            visitor.type("text", f"{random.randrange(10**8)} {text}")  # never a cached result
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
        everyone, calm, busy = crowd(server.url, 18), [], []
        for _ in range(5):  # in turns, so that both meet the same noise
            calm += response_times(everyone, 10)
            busy += with_heavy_visitors(server.url, lambda: response_times(everyone, 15))
    report("Median response of 18 visitors beside 2 heavy ones", median(busy), median(calm), 3)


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


def at_the_limits(url):
    """Each input at the largest size that a small host takes, all at once."""
    ids = " ".join(map(str, random.choices(range(30_000), k=int(SMALL_HOST["TOKVIZ_MAX_IDS"]))))
    text = mixed_text(int(SMALL_HOST["TOKVIZ_MAX_TEXT_BYTES"]))
    line = '[{"role": "user", "content": "%s"}]\n' % ("The boat is slow. " * 50)
    rows = line.encode() * (int(SMALL_HOST["TOKVIZ_MAX_FILE_BYTES"]) // len(line))
    hog = links.encode({"chat_template_edited": "{{ messages[0].content * 10**9 }}"})

    def tokenize():
        for name in (MBERT, T5, ALBERT, ROBERTA, BERT, GPT2):
            yield Visitor(url, "vocabulary", tokenizer=name)
            (visitor := Visitor(url, tokenizer=name)).type("text", text)
            yield visitor

    def detokenize():
        (visitor := Visitor(url, "detokenize")).type("ids", ids)
        yield visitor

    def audit():
        tab = links.encode({"chat_tab": "Audit a data set"})
        (visitor := Visitor(url, "chat_templates", share=tab)).upload(
            "audit_file_uploader", "a", rows
        )
        assert b"Conversations" in visitor.seen
        yield visitor

    def refused():
        assert "limit" in Visitor(url, tokenizer=XLMR).errors[0]
        assert "memory limit" in Visitor(url, "chat_templates", share=hog).errors[0]
        yield from ()

    with ThreadPoolExecutor(4) as pool:
        jobs = (tokenize, detokenize, audit, refused)
        for errors in pool.map(lambda job: [each.errors for each in job()], jobs):
            assert not any(errors), errors


def crowd_a_small_host(*prefix, **environment):
    """The server's peak megabytes."""
    with serve((*prefix, *STREAMLIT, "Home.py"), **SMALL_HOST, **environment) as server:
        everyone, size = crowd(server.url, 18), int(SMALL_HOST["TOKVIZ_MAX_TEXT_BYTES"])
        with ThreadPoolExecutor(1) as background:
            extremes = background.submit(at_the_limits, server.url)
            with_heavy_visitors(server.url, lambda: response_times(everyone, 45), size)
            extremes.result()
        return megabytes(server.pid, "VmHWM")


def small_host():
    """The server may have what the workers, each at its own limit, leave of 1,000 MB."""
    worker = WORKER_MB + int(SMALL_HOST["TOKVIZ_MAX_TEMPLATE_MEMORY_BYTES"]) // 10**6
    cap = 1000 - MOST_WORKERS * worker
    report("The server's peak on a small host", crowd_a_small_host(), cap, 1, "MB")
    # This cap counts what is only reserved too, so stacks, heaps and Arrow must reserve little.
    capped = crowd_a_small_host(
        *("prlimit", f"--data={cap * 10**6}", f"--stack={2**20}"),
        MALLOC_ARENA_MAX="1",
        ARROW_DEFAULT_MEMORY_POOL="system",
    )
    report("The same, with the kernel holding it to that", capped, cap, 1, "MB")


if __name__ == "__main__":
    random.seed(0)
    for part in (threads, visitors, rotation, keystrokes, small_host):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
