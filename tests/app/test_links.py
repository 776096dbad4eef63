import base64
import zlib
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.app.reading import metrics, said
from tests.support import ROBERTA, given_any
from tokviz.ui.shell import fields, links
from tokviz.ui.shell.state import Choice

# Made by format version 1. It must open in every later release: never make it again.
VERSION_1 = (
    "1.eNpdjUEKwjAQRa8SZt0TBHHtDVyIhNiMEhyTkJmitRS8iTvP5xFMUxV0-T___TeA4EVAwwqJolrwUj3vj5uCBj"
    "iRF8MJW2_JSDxiYNCSO2ygjRS7bHZ9IdcxuzK3KVFvrHPo_sa_3WYodBAMk7XKqqtaQO8tcUHYhwOhOU_Xn45Ysk"
    "_fmN9xdoSYT5b8Fd3cjNvxBUtnUCQ"
)


def test_a_link_of_version_1_opens_whole(open_app):
    app = open_app(tokenizer=ROBERTA, share=VERSION_1)
    assert app.text_area("text").value == "Hello <s> 🦀 "
    assert (app.toggle("split_special_tokens").value, app.session_state["colour_by"]) == (
        True,
        "Word",
    )
    assert metrics(app)["Tokens"] == "7"  # <s> Hello Ġ< s > the crab </s>
    assert "share" not in app.query_params


BOMB = "1." + base64.urlsafe_b64encode(zlib.compress(b" " * 9_000_000 + b"{}")).decode()


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (VERSION_1[:-3], "damaged"),
        ("é", "damaged"),
        (links.encode({"text": 5}), "damaged"),
        (links.encode({"added_tokens": [{"content": "a", "code": 1}]}), "damaged"),
        (BOMB, "damaged"),
        ("3.abc", "newer tokviz"),
    ],
    ids=range(6),
)
def test_a_damaged_link_gets_a_message(open_app, link, message):
    app = open_app(tokenizer="demo", share=link)
    assert message in said(app.error)
    assert "Tokens" in metrics(app)


@pytest.mark.parametrize("page", fields.EVERY_PAGE)
def test_values_that_no_widget_offers_are_harmless(open_app, page):
    odd = ["nonsense", True, -7, ["nonsense", "b"], []]
    state = {key: next(filter(field.accepts, odd)) for key, field in links.FIELDS.items()}
    assert not open_app(page or None, tokenizer="demo", share=links.encode(state)).exception


def test_a_link_sets_nothing_but_its_fields():
    assert links.decode(links.encode({"hub_token": "x", "text": "a"})) == {"text": "a"}


@given(st.text())
def test_any_text_comes_back(text):
    assert links.decode(links.encode({"text": text})) == {"text": text}


states = st.dictionaries(st.sampled_from(["text", "ids", "other"]), st.text(), min_size=1)


@given_any(states.map(links.encode) | st.text().map("1.{}".format), links.decode)
def test_any_parameter_is_read_or_refused(value, state):
    assert state.keys() <= links.FIELDS.keys()


def test_a_link_stores_names_and_opens_after_a_label_is_reworded(open_app, monkeypatch):
    app = open_app(tokenizer="demo", share=links.encode({"tokenize_tab": "round_trip"}))
    assert app.session_state["tokenize_tab"] == "Round trip"
    (share,) = (button for button in app.button if button.label == "Share")
    link = parse_qs(urlsplit(share.click().run().code[-1].value).query)["share"][0]
    assert links.decode(link)["tokenize_tab"] == "round_trip"
    reworded = Choice("tokenize_tab", fields.TOKENIZE_TAB.labels | {"round_trip": "Back again"})
    monkeypatch.setattr(fields, "TOKENIZE_TAB", reworded)
    monkeypatch.setitem(links.FIELDS, "tokenize_tab", reworded)
    assert open_app(tokenizer="demo", share=link).session_state["tokenize_tab"] == "Back again"


def test_each_key_is_declared_once():
    assert len({field.key for field in fields.ALL}) == len(fields.ALL)
