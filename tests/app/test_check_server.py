"""A server is asked only by the button, and only where local files are allowed."""

import pytest

from tests.app.reading import said
from tests.checks.server.following import CHATML
from tests.checks.server.mocks import vllm
from tokviz.ui.shell import links


@pytest.fixture
def server():
    with vllm(CHATML.replace("im_start", "endoftext")) as server:
        yield server


def opened(open_app, server):
    state = {"check_subject": "server", "check_server": server.url, "check_base": "demo"}
    return open_app("check_model", tokenizer="demo", share=links.encode(state))


def test_a_link_asks_nothing_and_a_result_is_for_its_own_inputs(open_app, server, monkeypatch):
    monkeypatch.setenv("TOKVIZ_LOCAL_FILES", "1")
    app = opened(open_app, server)
    assert server.requests == []
    (button,) = (each for each in app.button if each.label == "Ask the server")
    assert "prompts-differ" in said(button.click().run().warning)
    asked = len(server.requests)
    assert "prompts-differ" in said(app.run().warning)
    assert said(app.text_input("check_server_model").set_value("other").run().warning) == ""
    assert len(server.requests) == asked


def test_a_hosted_app_calls_no_address(open_app, server):
    app = opened(open_app, server)
    assert "calls no address" in said(app.error)
    assert "Ask the server" not in [each.label for each in app.button]
    for name in ("tokenizer", "check_base"):
        app.text_input(name).set_value(server.url).run()
    assert server.requests == []


def test_an_address_in_the_models_box_leads_to_the_server(open_app, server):
    app = open_app("check_model", tokenizer="demo")
    app.text_input("tokenizer_on_page").set_value(server.url).run()
    assert (app.text_input("check_server").value, app.text_input("tokenizer").value) == (
        server.url,
        "demo",
    )
