"""The route gives what the page would give, and only to the page that set it up."""

import gc
import json
import weakref
from http import HTTPStatus

import pytest

from tests.mock_hub import DEMO_FILES
from tests.support import BERT, GPT2, T5
from tokviz.display.scene import Scene
from tokviz.ui.server import cache, live, live_route
from tokviz.ui.shell import links


@pytest.fixture(autouse=True)
def route_is_up():
    live.ROUTE_IS_UP.set()
    yield
    live.ROUTE_IS_UP.clear()


def ask(app, **typed):
    body = {"handle": app.session_state["live_handle"], "typed": typed}
    return live_route.answer(json.dumps(body).encode())


def shown(app):
    views = {
        each.proto.id.split("-", 2)[-1]: each.proto.bytes
        for each in app.get("bidi_component")
        if "token_view" in each.proto.component_name
    }
    figures = {each.label: each.value.removesuffix("]").rpartition("[")[2] for each in app.metric}
    return Scene(None, dict(sorted(views.items(), key=order)), figures).to_bytes()


def order(item):
    return item[0] == "after", item[0]


@pytest.mark.parametrize(
    ("page", "tokenizer", "key", "text"),
    [
        ("tokenize", BERT, "text", "Sąd 🙂"),
        ("compare", T5, "compare_B", "The dog ate"),
        ("detokenize", GPT2, "ids", "[8583, 60000]"),
        ("added_tokens", GPT2, "added_lines", "<|node|>\nferry"),
        ("added_tokens", GPT2, "added_text", "a<|edge|>"),
        ("chat_templates", "demo", "message_1_content", "At noon"),
        ("compare_tokenizers", "demo", "tokenizers_text", "Sąd"),
    ],
)
def test_the_route_and_the_page_agree(open_app, page, tokenizer, key, text):
    app = open_app(page, tokenizer=tokenizer)
    answer = ask(app, **{key: text})
    assert answer[1] != shown(app)
    assert answer == (HTTPStatus.OK, shown(app.text_area(key).set_value(text).run()))


def test_each_visitor_gets_their_own_tokenizer_and_added_tokens(open_app):
    mine = open_app(tokenizer="demo", share=links.encode({"apply_added_tokens": True}))
    mine.sidebar.file_uploader[0].set_value([(*each, "text/plain") for each in DEMO_FILES.items()])
    other = open_app(tokenizer=GPT2)
    assert b'"pieces": ["<|node|>"]' in ask(mine.run(), text="<|node|>")[1]
    assert b'"pieces": ["<|node|>"]' not in ask(other, text="<|node|>")[1]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"handle": "guess", "typed": {}}', HTTPStatus.GONE),
        (b'{"handle": [], "typed": {}}', HTTPStatus.BAD_REQUEST),
        (b"oops", HTTPStatus.BAD_REQUEST),
    ],
)
def test_a_request_that_no_page_set_up(body, status):
    assert live_route.answer(body) == (status, b"")


def test_the_limits_hold_and_a_handle_expires(open_app, monkeypatch):
    app = open_app(tokenizer="demo")
    assert ask(app, text="a" * 100_001)[0] == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    assert ask(app, text=5)[0] == HTTPStatus.BAD_REQUEST
    assert ask(app, text="\ud800")[0] == HTTPStatus.NO_CONTENT
    monkeypatch.setenv("TOKVIZ_MAX_TEXT_BYTES", "999")
    assert ask(app, text="a" * 1000)[0] == HTTPStatus.NO_CONTENT
    monkeypatch.setattr(live, "_LIFE_SECONDS", -1)
    assert ask(app.run(), text="a")[0] == HTTPStatus.GONE


def test_the_route_neither_keeps_nor_loads_an_evicted_tokenizer(open_app, hub, monkeypatch):
    monkeypatch.setenv("TOKVIZ_CACHE_BYTES", "1")
    app = open_app(tokenizer="acme/plain")
    ((serial, _),) = live.find(app.session_state["live_handle"]).tokenizers
    tokenizer, asked = weakref.ref(cache.by_serial(serial)), len(hub.requests)
    open_app(tokenizer="demo")
    gc.collect()
    assert (tokenizer(), ask(app, text="a")[0], len(hub.requests)) == (None, HTTPStatus.GONE, asked)
