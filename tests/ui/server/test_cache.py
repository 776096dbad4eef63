import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import streamlit as st

import tokviz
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


def test_a_page_keeps_its_turn_to_the_end_of_its_run():
    def is_free():
        if taken := large_inputs._turn.acquire(blocking=False):
            large_inputs._turn.release()
        return taken

    with ThreadPoolExecutor(1) as other_page:
        with large_inputs.page_run():
            cache.tokenize(tokviz.load("demo"), "small")
            assert other_page.submit(is_free).result()
            cache.tokenize(tokviz.load("demo"), "large " * 5000)
            assert not other_page.submit(is_free).result()
        assert other_page.submit(is_free).result()
