"""A host with 690 MB, with a crowd and with every input at its limit."""

import io
import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq

from tests.benchmarks.crowd import crowd, response_times, with_heavy_visitors
from tests.benchmarks.measure import megabytes, mixed_text, report
from tests.benchmarks.visitor import Visitor
from tests.browser.driver import STREAMLIT, serve
from tests.support import ALBERT, BERT, GPT2, MBERT, ROBERTA, T5, XLMR
from tokviz import settings
from tokviz.ui.shell import links

MEGABYTES = 690
SMALL_HOST = {"TOKVIZ_MEMORY_BYTES": str(MEGABYTES * 10**6)}
WORKER_MB = 55  # at rest

with settings.on_server(SMALL_HOST):
    IDS, TEXT_BYTES, FILE_BYTES = (
        settings.IDS.value,
        settings.TEXT_BYTES.value,
        settings.FILE_BYTES.value,
    )
    WORKERS_MB = settings.template_workers() * (WORKER_MB + settings.TEMPLATE_MEMORY.value // 10**6)


def small_parquet():
    """Under 1 KB: 200 rows that share one string of 5 MB."""
    text = pa.DictionaryArray.from_arrays([0] * 200, ["a" * 5_000_000])
    pq.write_table(
        pa.table({"text": text}), file := io.BytesIO(), compression="zstd", store_schema=False
    )
    return file.getvalue()


def at_the_limits(url):
    """Each input at the largest size that a small host takes, all at once."""
    ids = " ".join(map(str, random.choices(range(30_000), k=IDS)))
    text = mixed_text(TEXT_BYTES)
    line = '[{"role": "user", "content": "%s"}]\n' % ("The boat is slow. " * 50)
    rows = line.encode() * (FILE_BYTES // len(line))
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
        (visitor := Visitor(url, "audit_data")).upload("audit_file_uploader", "a", rows)
        assert b"No trained token" in visitor.seen
        yield visitor

    def refused():
        assert "limit" in Visitor(url, tokenizer=XLMR).errors[0]
        assert "memory limit" in Visitor(url, "chat_templates", share=hog).errors[0]
        (visitor := Visitor(url, "audit_data")).upload(
            "audit_file_uploader", "a.parquet", small_parquet()
        )
        assert "limit" in visitor.errors[0]
        yield from ()

    with ThreadPoolExecutor(4) as pool:
        jobs = (tokenize, detokenize, audit, refused)
        for errors in pool.map(lambda job: [each.errors for each in job()], jobs):
            assert not any(errors), errors


def crowd_a_small_host(*prefix, **environment):
    """The server's peak megabytes."""
    with serve((*prefix, *STREAMLIT, "Home.py"), **SMALL_HOST, **environment) as server:
        everyone, size = crowd(server.url, 18), TEXT_BYTES
        with ThreadPoolExecutor(1) as background:
            extremes = background.submit(at_the_limits, server.url)
            with_heavy_visitors(server.url, lambda: response_times(everyone, 45), size)
            extremes.result()
        return megabytes(server.pid, "VmHWM")


def small_host():
    """The server may have what the template workers, each at its own limit, leave."""
    cap = MEGABYTES - WORKERS_MB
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
    small_host()
