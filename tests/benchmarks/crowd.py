"""Many visitors at once, and two heavy ones."""

import itertools
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.measure import mixed_text
from tests.benchmarks.visitor import Visitor
from tokviz.ui.shell import links

INPUTS = {
    "": "text",
    "compare": "compare_A",
    "detokenize": "ids",
    "added_tokens": "added_lines",
    "chat_templates": "message_0_content",
    "compare_tokenizers": "tokenizers_text",
    "vocabulary": "vocabulary_query",
}
RUNAWAY = links.encode({"chat_template_edited": "{{ 9**(9**9) }}"})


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
