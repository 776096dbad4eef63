import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import streamlit as st

import tokviz
from tokviz import settings
from tokviz.ui.server import cache, large_inputs, memory


@pytest.fixture(autouse=True)
def empty_cache():
    st.cache_resource.clear()
    cache._sizes.clear()
    with large_inputs.page_run():
        yield


def test_the_least_recently_used_tokenizer_makes_room_and_is_freed(monkeypatch):
    def get(key):
        return cache.tokenizer(key, lambda: tokviz.load("demo"))

    monkeypatch.setenv("TOKVIZ_CACHE_BYTES", str(2 * memory.estimate(get("a"))))
    cache.tokenize(get("b"), "a large text " * 5000)
    older, newer = weakref.ref(get("b")), weakref.ref(get("a"))
    get("c")
    gc.collect()
    assert (older(), newer()) == (None, get("a"))


def test_large_results_are_kept_apart_by_their_added_tokens():
    base, text = tokviz.load("demo"), "zorb" * 6000
    plain = cache.tokenize(base, text)
    assert cache.tokenize(base, text) is plain
    assert len(cache.tokenize(tokviz.add_tokens(base, ["zorb"]), text)) == 6000 != len(plain)


def test_a_smaller_input_passes_a_large_one_and_another_large_one_waits():
    def admitted(size):
        with large_inputs.page_run():
            large_inputs.take_turn(size)
            return sorted(run.admitted for run in large_inputs._runs)

    limit = settings.TEXT_BYTES.value
    with ThreadPoolExecutor(2) as other_pages:
        with large_inputs.page_run():
            large_inputs.take_turn(limit // 2)
            waiting = other_pages.submit(admitted, limit // 2)
            assert other_pages.submit(admitted, 30_000).result()[-2:] == [30_000, limit]
            assert not waiting.done()
        assert waiting.result() == [0, limit]
