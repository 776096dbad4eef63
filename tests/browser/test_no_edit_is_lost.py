"""The tab owns the input: nothing that it holds is lost, and no result is for another input."""

import io
import json
import re
import zipfile
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.browser import sequences
from tests.browser.driver import (
    choose,
    download_at_once,
    downloaded,
    expect_alert,
    expect_count,
    expect_figure,
    go_to,
    rerun,
    settle,
    upload,
)
from tests.browser.sequences import disconnected
from tests.mock_hub import DEMO_FILES
from tokviz.ui.shell import links


@pytest.fixture(scope="module")
def host():
    with ExitStack() as stack:
        yield sequences.Host(stack, seconds=0.1)


@pytest.fixture
def open_page(visit, host):
    return lambda path="", **options: visit(path, None, url=host.url, **options)


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


@pytest.mark.parametrize("seed", [5, 8])
def test_a_random_sequence(browser, host, seed):
    assert len(sequences.play(browser.pages[0], host, seed)) == sequences.STEPS


def test_after_a_restart_the_next_edit_and_the_first_clicks_work(open_page, host):
    page = open_page()
    choose(page, "Python", "tab")
    with rerun(page):
        box(page, "Text").fill("Before")
    with disconnected(page):
        host.restart()
    box(page, "Text").fill("Hello")
    page.get_by_role("button", name="Share", exact=True).click()
    expect(page.get_by_role("button", name="Copy the link")).to_be_visible(timeout=60_000)
    link = page.get_by_role("dialog").locator("code").inner_text()
    shared = links.decode(link.partition("share=")[2])
    assert (shared["text"], shared["tokenize_tab"]) == ("Hello", "python")
    expect(page.locator("textarea")).to_have_value("Hello")


def test_a_download_right_after_an_edit_has_the_edit(open_page):
    page = open_page()
    box(page, "Text").fill("Hello")
    assert download_at_once(page, "CSV").count(b"\n") == 2
    go_to(page, "Chat templates")
    box(page, "Message 2").fill("Hello")
    assert b"\nHello<|im_end|>" in download_at_once(page, "prompt.txt")
    choose(page, "Template")
    with rerun(page):
        box(page, "Template").fill("{% if %}")
    box(page, "Template").fill("fixed")
    assert download_at_once(page, "Download") == b"fixed"


def test_results_are_dimmed_while_the_connection_is_cut_and_then_catch_up(open_page, host):
    page = open_page("compare", own_tab=True)
    for name in "AB":
        with rerun(page):
            box(page, name).fill("Hello")
    expect_figure(page, "Same count", "✓ Yes")
    page.route(re.compile("tokviz-live"), lambda route: route.abort())
    page.clock.install()
    page.clock.pause_at(2**32)  # so that the edit is not sent before the cut
    box(page, "B").fill("Hello Hello")
    with disconnected(page) as until_broken, host.url.cut():
        page.clock.resume()
        until_broken()
        expect(page.get_by_test_id("stMetricValue").last).to_have_css("opacity", "0.4")
        expect(page.locator(".tokviz-view.stale")).to_have_count(2)
    expect_figure(page, "Same count", "✗ No")
    expect(page.locator(".tokviz-view.stale")).to_have_count(0)


def test_a_paste_just_after_a_reload_wins(open_page):
    page = open_page()
    with rerun(page):
        box(page, "Text").fill("My older text")
    page.reload(wait_until="commit")
    box(page, "Text").fill("Hello")
    expect_count(page, 1)
    expect(box(page, "Text")).to_have_value("Hello")


def test_a_link_leaves_other_pages_alone_and_back_leaves_an_edit(open_page, host):
    page = open_page("compare")
    with rerun(page):
        box(page, "A").fill("Mine on Compare")
    go_to(page, "Tokenize")
    with rerun(page):
        box(page, "Text").fill("Mine")
    page.goto(f"{host.url}/?share={links.encode({'text': 'Shared'})}")
    expect(box(page, "Text")).to_have_value("Shared")
    with rerun(page):
        box(page, "Text").fill("Edited")
    with rerun(page):
        page.go_back()
    expect(box(page, "Text")).to_have_value("Edited")
    page.get_by_role("button", name="Examples").click()
    choose(page, "Back to your own input", "menuitem")
    expect(box(page, "Text")).to_have_value("Mine")
    go_to(page, "Compare")
    expect(box(page, "A")).to_have_value("Mine on Compare")

    page.goto(f"{host.url}/compare?share=2.damaged")
    expect(box(page, "A")).to_have_value("Mine on Compare")
    expect_alert(page, "The input below is not the link's")


def test_a_reload_keeps_a_template_that_was_reset_and_a_line_that_was_not_entered(open_page):
    page = open_page("chat_templates")
    choose(page, "Template")
    box(page, "Template").fill("mine")
    with rerun(page):
        page.get_by_test_id("stMain").get_by_role("button", name="Reset").first.click()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Undo").click()
    expect(box(page, "Template")).to_have_value("mine")

    go_to(page, "Audit data")
    box(page, "Template variables").fill('{"mood": 1}')
    page.reload()
    expect(box(page, "Template variables")).to_have_value('{"mood": 1}')
    expect(page.get_by_role("radio", name="A variable has no effect")).to_be_visible()


def test_a_reload_names_the_upload_that_it_dropped_and_gives_no_verdict(open_page):
    page = open_page("check_model", wait_for="text=Only partly checked")
    page.get_by_test_id("stSidebar").get_by_text("Engine, revision, upload").click()
    with rerun(page):
        upload(page, "mine.json", DEMO_FILES["tokenizer.json"], within="stSidebar")
    page.reload()
    expect_alert(page, "mine.json")
    expect(page.get_by_text("Only partly checked")).to_have_count(0)
    choose(page, "Go on without", "button")
    expect(page.get_by_text("Only partly checked")).to_be_visible()


def test_what_the_last_release_stored_in_a_tab_opens(open_page, host):
    conversation = json.dumps([{"role": "user", "content": "Old"}])
    stored = {
        "version": "2",
        "fields": {"text": "Hello", "chat_json": conversation, "chat_colour_by": "mask"},
        "unsent": {"Message 1": "Newer", "Tokens to add": "quay"},
    }
    page = open_page()
    page.goto(f"{host.url}/_stcore/health")
    page.evaluate("stored => sessionStorage.setItem('tokviz-inputs', stored)", json.dumps(stored))
    page.goto(f"{host.url}/chat_templates")
    expect(page.locator("textarea")).to_have_count(1)
    expect(box(page, "Message 1")).to_have_value("Newer")
    expect(page.get_by_role("radio", name="Loss mask")).to_be_checked()
    settle(page)
    assert b"Newer" in downloaded(page, "prompt.txt")
    go_to(page, "Added tokens")
    expect(box(page, "Tokens to add")).to_have_value("quay")
    go_to(page, "Tokenize")
    expect_count(page, 1)


def test_a_message_that_is_typed_as_the_server_restarts_is_used(open_page, host):
    page = open_page("chat_templates")
    box(page, "Message 1").fill("Typed as it went down")
    with disconnected(page):
        host.restart()
    assert b"user\nTyped as it went down<|im_end|>" in download_at_once(page, "prompt.txt")
    page.reload()
    expect(box(page, "Message 1")).to_have_value("Typed as it went down")


def test_an_export_right_after_a_change_in_the_table_has_it(open_page):
    page = open_page("added_tokens")
    choose(page, "Table")
    choose(page, "Export", "tab")
    page.get_by_role("checkbox", name="single_word of token 1").click()
    files = zipfile.ZipFile(io.BytesIO(download_at_once(page, "tokenizer.zip")))
    assert b'"content":"<|node|>","single_word":true' in files.read("tokenizer.json")


def test_a_reload_right_after_a_change_in_the_table_keeps_it(open_page):
    page = open_page("added_tokens")
    choose(page, "Table")
    page.get_by_role("button", name="Remove token 1").click()
    page.get_by_role("button", name="Add a token").click()
    page.keyboard.type(" tide")
    page.reload()
    expect(box(page, "Token 1")).to_have_value("<|edge|>")
    expect(box(page, "Token 2")).to_have_value("␣tide")
    choose(page, "Lines")
    expect(box(page, "Tokens to add")).to_have_value("<|edge|>\n tide")


def test_a_download_right_after_a_switch_or_a_role_has_it(open_page):
    page = open_page("chat_templates")
    page.get_by_text("Add the generation prompt").click()
    assert download_at_once(page, "prompt.txt").endswith(b"<|im_start|>assistant\n")
    page.get_by_role("combobox", name="Role of message 1").click()
    page.get_by_role("option", name="system").click()
    assert download_at_once(page, "prompt.txt").startswith(b"<|im_start|>system\nWhen")


def test_a_cell_that_is_edited_just_after_a_cut_outlasts_a_change_of_page(open_page, host):
    visitor = sequences.Visitor(open_page(), host, seed=1)
    visitor.open("Token 1")
    for step in (visitor.paste, visitor.cut, visitor.type):
        step()
    visitor.open("Text")
    visitor.open("Token 1")
    expect(visitor.box).to_have_value(visitor.texts["Token 1"])
    visitor.download()


def click_just_before_the_restore_ends(control):
    """Runs' reports are held back until `window.isReady`. A link's click is followed by one."""
    control.evaluate(
        """control => addEventListener("tokviz-run", function hold(event) {
          event.stopPropagation();
          if (!window.isReady || event.detail.revision !== tokvizTab.revision) return;
          removeEventListener("tokviz-run", hold, true);
          control.click();
          const report = () => document.dispatchEvent(new CustomEvent("tokviz-run", event));
          if (control.href) queueMicrotask(report);
        }, true)"""
    )


@pytest.mark.parametrize("editor", ["Token 1", "Message 1"])
def test_an_edit_outlasts_a_change_of_page_during_a_restore(open_page, host, editor):
    visitor = sequences.Visitor(page := open_page(), host, seed=1)
    visitor.open(editor)
    visitor.paste()
    click_just_before_the_restore_ends(page.get_by_role("link", name="Tokenize", exact=True))
    visitor.cut()
    visitor.type()
    page.evaluate("window.isReady = true")
    visitor.editor = "Text"
    visitor.open("Text")
    visitor.open(editor)
    visitor.check()


def test_a_message_that_is_removed_during_a_restore_leaves_the_next_as_it_was(open_page, host):
    page = open_page("chat_templates")
    click_just_before_the_restore_ends(page.get_by_role("button", name="Remove").first)
    sequences.Visitor(page, host, seed=1).cut()
    page.evaluate("window.isReady = true")
    expect(page.locator("textarea")).to_have_count(1)
    expect(page.locator("body[data-restoring]")).to_have_count(0)
    settle(page)
    expect(box(page, "Message 1")).to_have_value(sequences.REPLY)


@pytest.mark.parametrize(
    ("path", "typed_in", "next_view", "shown_in"),
    [
        ("chat_templates", "Message 1", "JSON", "Conversation as JSON"),
        ("added_tokens", "Tokens to add", "Table", "Token 1"),
    ],
)
def test_an_edit_outlasts_a_change_of_view_during_a_restore(
    open_page, host, path, typed_in, next_view, shown_in
):
    page = open_page(path)
    click_just_before_the_restore_ends(page.get_by_role("radio", name=next_view, exact=True))
    box(page, typed_in).fill("Unheard")
    with disconnected(page):
        host.restart()
    page.evaluate("window.isReady = true")
    expect(box(page, shown_in)).to_have_value(re.compile("Unheard"), timeout=20_000)


LOSE_THE_NEXT_ANSWER = """WebSocket = class extends WebSocket {
  constructor(...options) {
    super(...options);
    this.addEventListener("message", (event) => {
      if (!window.isDeaf) return;
      event.stopImmediatePropagation();
      if (new TextDecoder().decode(event.data).includes("run_report")) this.close();
    });
    this.addEventListener("close", () => (window.isDeaf = false));
  }
}"""


def test_a_cut_just_after_a_removal_leaves_the_other_message_as_it_was(open_page):
    page = open_page("chat_templates", own_tab=True)
    page.add_init_script(LOSE_THE_NEXT_ANSWER)
    page.reload()
    settle(page)
    page.evaluate("window.isDeaf = true")
    with disconnected(page):
        page.get_by_role("button", name="Remove").first.click()
    expect(page.locator("textarea")).to_have_count(1)
    expect(page.locator("body[data-restoring]")).to_have_count(0)
    settle(page)
    expect(box(page, "Message 1")).to_have_value(sequences.REPLY)


def test_an_edit_that_was_used_out_of_sight_does_not_come_back(open_page):
    page = open_page("chat_templates", own_tab=True)
    box(page, "Message 1").fill("Older")
    page.evaluate("tokvizTab.distrust()")  # so that the edit is stored as unsent
    page.add_init_script(
        'addEventListener("tokviz-run", (event) => window.isReady || event.stopPropagation(), true)'
    )
    page.reload()
    expect(box(page, "Message 1")).to_have_value("Older")
    click_just_before_the_restore_ends(page.get_by_role("radio", name="JSON", exact=True))
    page.evaluate("window.isReady = true")
    expect(box(page, "Conversation as JSON")).to_have_value(re.compile("Older"))
    expect(page.locator("body[data-restoring]")).to_have_count(0)
    with rerun(page):
        box(page, "Conversation as JSON").fill('[{"role": "user", "content": "Newer"}]')
    choose(page, "Messages")
    assert b"Newer" in downloaded(page, "prompt.txt")
    expect(box(page, "Message 1")).to_have_value("Newer")
