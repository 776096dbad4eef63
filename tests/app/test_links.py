import base64
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.app.reading import metrics, said
from tests.support import ROBERTA
from tokviz import TokvizError
from tokviz.inputs import links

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
        ("2.abc", "newer tokviz"),
    ],
    ids=range(6),
)
def test_a_damaged_link_gets_a_message(open_app, link, message):
    app = open_app(tokenizer="demo", share=link)
    assert message in said(app.error)
    assert "Tokens" in metrics(app)


@pytest.mark.parametrize("page", links.BY_PAGE)
def test_values_that_no_widget_offers_are_harmless(open_app, page):
    odd = ["nonsense", True, -7, ["nonsense", "b"], []]
    state = {key: next(filter(check, odd)) for key, check in links.FIELDS.items()}
    assert not open_app(page or None, tokenizer="demo", share=links.encode(state)).exception


def test_a_link_sets_nothing_but_its_fields():
    assert links.decode(links.encode({"hub_token": "x", "text": "a"})) == {"text": "a"}


@given(st.text(), st.text())
def test_any_text_comes_back_and_any_parameter_is_read_or_refused(text, parameter):
    assert links.decode(links.encode({"text": text})) == {"text": text}
    with suppress(TokvizError):
        assert links.decode(f"1.{parameter}").keys() <= links.FIELDS.keys()
