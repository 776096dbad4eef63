"""The route follows the keys, the page works without it, and nothing that is typed is lost."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.driver import (
    STREAMLIT,
    choose,
    expect_count,
    expect_figure,
    expect_text,
    rerun,
    serve,
    settle,
    upload,
)
from tests.browser.slow_network import delayed
from tests.browser.test_every_page import share_link
from tokviz.ui.shell import links

ROUTE = re.compile("tokviz-live")


def test_the_view_and_the_counts_follow_before_any_rerun_under_a_base_path(visit):
    with serve(STREAMLIT_SERVER_BASE_URL_PATH="tools/tokviz") as server:
        page = visit("compare", "demo", url=f"{server.url}/tools/tokviz", stranger=True)
        page.clock.install()
        page.clock.pause_at(2**32)  # so that the pause after the typing never ends
        runs = page.locator("[data-finished-runs]").get_attribute("data-finished-runs")
        page.locator("textarea").first.fill("Hello")
        expect(page.locator(".tokviz-view").first).to_have_attribute("data-token-count", "1")
        expect(page.get_by_test_id("stMetricValue").first).to_have_attribute("data-live", "1")
        expect(page.get_by_role("tabpanel")).to_have_css("opacity", "0.4")
        expect(page.locator("[data-finished-runs]")).to_have_attribute("data-finished-runs", runs)
        page.clock.resume()
        expect_figure(page, "Tokens in A", "1")
        settle(page)
        expect(page.get_by_role("tabpanel").last).to_have_css("opacity", "1")


def test_requests_are_coalesced_and_a_late_answer_is_dropped(visit):
    page, held = visit(own_tab=True), []
    page.route(ROUTE, lambda route: held.append(route))
    page.locator("textarea").clear()
    page.keyboard.type("Hello big world")
    expect_figure(page, "Tokens", "3")
    assert len(held) == 1
    with page.expect_event("requestfinished", lambda request: ROUTE.search(request.url)):
        held[0].continue_()
    with rerun(page):
        page.get_by_text("Show white space").click()
    expect_count(page, 3)


def test_a_host_that_does_not_pass_the_route(visit):
    page = visit(own_tab=True)
    page.route(ROUTE, lambda route: route.fulfill(status=200, body="<html>"))
    page.locator("textarea").clear()
    page.keyboard.type("Hello big world", delay=30)
    expect_count(page, 3)
    expect(page.locator("[data-typing], .stale")).to_have_count(0)


def test_a_host_that_runs_home_as_a_plain_script(visit, tmp_path):
    (tmp_path / "host.py").write_text("import runpy\nrunpy.run_path('Home.py')\n")
    with serve((*STREAMLIT, tmp_path / "host.py")) as server:
        page, asked = visit(tokenizer="demo", url=server.url, own_tab=True), []
        page.on("request", lambda request: asked.extend(ROUTE.findall(request.url)))
        page.locator("textarea").fill("Hello")
        expect_count(page, 1)
    assert asked == []


@pytest.fixture(scope="module")  # at each new address, the browser's cache is empty
def slow(server):
    with delayed(server) as url:
        yield url


def test_no_edit_of_a_conversation_is_lost(visit, slow):
    page = visit("chat_templates", "demo", url=slow)
    with rerun(page):
        page.get_by_role("button", name="Add a message").click()
    with rerun(page):
        page.get_by_role("button", name="Remove").first.dblclick(delay=100)
    expect(page.locator("textarea")).to_have_count(2)
    expect(page.locator("textarea").first).to_have_value("At six in the morning.")

    choose(page, "JSON")
    with rerun(page):
        page.locator("textarea").fill('[{"role": "user", "content": "Hi"}')
    choose(page, "Messages")
    with rerun(page):
        page.locator("textarea").press("Control+End")
        page.keyboard.type("]")
    page.keyboard.type("  ")
    expect(page.locator("textarea")).to_have_value('[{"role": "user", "content": "Hi"}]  ')

    choose(page, "Template")
    with rerun(page):
        page.get_by_role("textbox", name="Template").fill("mine")
    page.get_by_role("button", name="File").first.click()
    upload(page, "t.jinja", b"theirs")
    expect(page.locator("textarea")).to_have_value("theirs")
    settle(page)
    page.keyboard.press("Escape")
    for button in ("Reset", "Undo", "Undo"):
        with rerun(page):
            page.get_by_test_id("stMain").get_by_role("button", name=button).first.click()
    expect(page.locator("textarea")).to_have_value("mine")


def test_a_reload_keeps_a_links_input_and_then_ones_own(visit, slow):
    page = visit(f"?tokenizer=demo&share={links.encode({'text': 'shared'})}", None, url=slow)
    page.reload()
    expect(page.locator("textarea")).to_have_value("shared")
    settle(page)
    page.locator("textarea").fill("my own")
    page.reload()  # at once, before the server has heard of it
    expect(page.locator("textarea")).to_have_value("my own")
    assert urlsplit(page.url).query == "tokenizer=demo"


def test_a_link_carries_the_selection_and_an_edit_ends_it(visit, slow):
    state = links.encode({"text": "a waitresses b", "tokenize_tab": "why"})
    page = visit(f"?tokenizer=openai-community/gpt2&share={state}", None, url=slow)
    with rerun(page):
        page.locator(".text .token").nth(2).click()
    other = visit(f"?{urlsplit(share_link(page)).query}", None)
    expect(other.locator(".text .selected")).to_have_text("resses")
    expect_text(other, "on its own")
    for text in ("a waitresses", "a waitresses b"):
        with rerun(other):
            other.locator("textarea").fill(text)
        expect(other.locator(".selected").or_(other.get_by_text("on its own"))).to_have_count(0)


def test_a_name_that_is_typed_during_a_check_stays(visit, slow):
    page = visit("check_model", "demo", url=slow, wait_for="text=Only partly checked")
    other = page.get_by_role("textbox", name="Compare with")
    with rerun(page):
        page.get_by_role("radio", name="A broken example").click()
        other.fill("openai-community/")
    page.keyboard.type("gpt2")
    expect(other).to_have_value("openai-community/gpt2")


@pytest.mark.parametrize(
    ("path", "label", "typed"),
    [
        ("chat_templates", "Message 2", "At noon."),
        ("added_tokens", "Tokens to add", "ferry\n quay"),
        ("detokenize", "IDs", "5 6 7"),
    ],
)
def test_a_reload_keeps_keys_that_the_server_has_not_seen(visit, slow, path, label, typed):
    page = visit(path, "demo", url=slow)
    box = page.get_by_role("textbox", name=label, exact=True)
    box.fill(typed)
    for _ in range(2):  # by the second reload, the server has it
        page.reload()
        expect(box).to_have_value(typed)
        settle(page)


def test_a_reload_keeps_unsent_keys_where_the_route_is_blocked(visit, slow):
    page = visit(tokenizer="demo", url=slow, own_tab=True)
    page.route(ROUTE, lambda route: route.abort())
    with rerun(page):
        page.locator("textarea").fill("sent")
    page.keyboard.insert_text(" and unsent")
    page.reload()
    expect(page.locator("textarea")).to_have_value("sent and unsent")


def test_typing_goes_on_while_an_earlier_message_is_removed(visit, slow):
    page = visit("chat_templates", "demo", url=slow)
    with rerun(page):
        page.get_by_role("button", name="Remove").first.click()
        page.locator("textarea").last.fill("At")
    page.keyboard.type(" noon.")
    settle(page)
    expect(page.locator("textarea")).to_have_value("At noon.")


def test_edits_leave_no_listeners_behind(visit):
    page = visit(tokenizer="demo")
    console = page.context.new_cdp_session(page)
    count = {
        "expression": "[document, window].flatMap(each => Object.keys(getEventListeners(each))"
        ".filter(type => /^tokviz|^pagehide$/.test(type))"
        ".map(type => `${type} ${getEventListeners(each)[type].length}`)).sort().join()",
        "includeCommandLineAPI": True,
    }
    before = console.send("Runtime.evaluate", count)["result"]["value"]
    for text in ("a", "b", "c"):
        with rerun(page):
            page.locator("textarea").fill(text)
    assert "tokviz-live 1" in before
    assert console.send("Runtime.evaluate", count)["result"]["value"] == before
    console.detach()


def test_an_edit_that_is_undone_leaves_nothing_dimmed(visit):
    page = visit(tokenizer="demo")
    page.locator("textarea").press("x")
    page.keyboard.press("Backspace")
    settle(page)
    expect(page.get_by_role("tabpanel")).to_have_css("opacity", "1")
    expect(page.locator("[data-live], .stale")).to_have_count(0)
