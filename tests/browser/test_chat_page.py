import json

from playwright.sync_api import expect

from tests.browser.driver import (
    choose,
    click_cell,
    downloaded,
    expect_alert,
    expect_count,
    expect_figure,
    expect_text,
    rerun,
    upload,
)
from tests.support import SMOL
from tokviz.ui.shell import links


def test_messages_and_json_are_one_conversation(visit):
    page = visit("chat_templates", SMOL)
    with rerun(page):
        page.get_by_role("textbox", name="Message 1").fill("Hi")
    page.get_by_role("textbox", name="Message 2").clear()
    page.keyboard.type("Hello!", delay=40)
    expect_count(page, 35)
    page.get_by_text("1 note: The template adds its own text").click()
    expect_alert(page, "text-injected")
    choose(page, "Loss mask")
    expect(page.locator(".text .tone2")).to_have_text(["Hello", "!", "<|im_end|>"])
    assert json.loads(downloaded(page, "input_ids and labels"))["labels"][-4:] == [
        19556,
        17,
        2,
        -100,
    ]
    with rerun(page):
        page.get_by_role("button", name="Add a message").click()
    with rerun(page):
        page.get_by_role("button", name="Remove").first.click()
    choose(page, "JSON")
    assert json.loads(page.locator("textarea").input_value())["messages"] == [
        {"role": "assistant", "content": "Hello!"},
        {"role": "user", "content": ""},
    ]
    with rerun(page):
        page.locator("textarea").fill('{"conversations": [{"from": "human", "value": "Tide?"}]}')
    choose(page, "Messages")
    expect(page.get_by_role("textbox", name="Message 1")).to_have_value("Tide?")


def test_the_starter_an_error_and_the_edits_stay(visit):
    page = visit("chat_templates", wait_for="text=has no chat template")
    page.get_by_role("button", name="Use a ChatML starter").click()
    expect_alert(page, "marker-not-a-token")
    choose(page, "Template")
    page.locator("textarea").fill("a\n{% if %}")
    expect_alert(page, "syntax error at line 2")
    choose(page, "Messages")
    choose(page, "Template")
    expect(page.locator("textarea")).to_have_value("a\n{% if %}")
    assert downloaded(page, "Download") == b"a\n{% if %}"
    page.get_by_role("button", name="File").first.click()
    upload(page, "t.jinja", b"Hello world")
    expect_count(page, 2)
    page.keyboard.press("Escape")
    page.get_by_test_id("stMain").get_by_role("button", name="Reset").first.click()
    expect_text(page, "has no chat template")


def test_the_old_tab_leads_to_the_audit_which_shows_its_rows(visit):
    page = visit("chat_templates", "demo", viewport={"width": 1366, "height": 1100})
    choose(page, "Audit a dataset", "tab")
    with rerun(page):
        page.get_by_test_id("stMain").get_by_role("link", name="Audit data").click()
    page.get_by_role("radio", name="The text is too long").click()
    expect_alert(page, "over-max-length")
    expect(page.locator(".legend")).to_contain_text("cut off")
    upload(page, "d.jsonl", b'{oops\n{"messages": [{"role": "user", "content": "Only me"}]}\n')
    expect_figure(page, "No trained token", "1")
    expect_figure(page, "Bad lines", "1")
    choose(page, "All rows")
    expect_alert(page, "not valid JSON")
    with rerun(page):
        click_cell(page, 60, 85)
    expect(page.locator(".pane.text")).to_contain_text("Only me")
    expect_alert(page, "nothing-trained")


def test_the_editor_keeps_its_size_and_moves_a_message(visit):
    roles = ["user", "assistant"] * 6
    messages = [{"role": role, "content": f"Text {at}"} for at, role in enumerate(roles)]
    link = links.encode({"chat_json": json.dumps(messages)})
    page = visit(f"chat_templates?tokenizer=demo&share={link}", None)
    expect(page.locator("textarea")).to_have_count(12)
    assert min(each.bounding_box()["height"] for each in page.locator("textarea").all()) > 30
    page.get_by_role("textbox", name="Message 1", exact=True).fill("Moved")
    page.get_by_role("button", name="More").first.click()
    choose(page, "Move down", "menuitem")
    expect(page.get_by_role("textbox", name="Message 2", exact=True)).to_have_value("Moved")
