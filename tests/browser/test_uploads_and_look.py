import re

from playwright.sync_api import expect

from tests.browser.driver import choose, downloaded, expect_figure, expect_text, rerun, upload
from tests.support import wheel

ROW = b'{"text": "a"}\n'


def test_a_file_that_is_uploaded_again_replaces_the_old_one(visit):
    page = visit("audit_data", "demo")
    upload(page, "d.jsonl", ROW * 2)
    expect_figure(page, "Rows", "2")
    upload(page, "d.jsonl", ROW * 3)
    expect_figure(page, "Rows", "3")
    expect_text(page, "Replaced by the new upload")
    expect(page.get_by_role("button", name="d.jsonl")).to_have_count(1)
    upload(page, "e.jsonl", ROW)
    expect_figure(page, "Rows", "4")
    page.get_by_role("button", name="d.jsonl").click()
    expect_figure(page, "Rows", "1")


def test_the_audits_bars_its_cut_and_the_contrast_of_its_chips(visit):
    page = visit("audit_data", "demo", color_scheme="dark")
    # The chart is drawn again as it finds its size, so the bar is looked up each time.
    page.wait_for_function("document.querySelector('.role-mark path')?.getBBox().width > 10")

    with rerun(page):
        page.get_by_role("radio", name="The text is too long").click()
    page.get_by_role("button", name="Go to the cut").click()
    expect(page.locator(".status")).to_contain_text("position 1024")
    expect(page.locator(".text .selected")).to_be_in_viewport()

    page = visit("added_tokens", "demo", color_scheme="dark")
    expect(page.get_by_role("radio", checked=True)).to_have_count(2)
    axe = wheel("axe-playwright-python==0.1.8") / "axe_playwright_python/axe.min.js"
    page.evaluate(axe.read_text(encoding="utf-8"))
    results = page.evaluate("axe.run('[data-testid=stButtonGroup]', {runOnly: 'color-contrast'})")
    assert (len(results["passes"]), results["violations"]) == (1, [])

    page = visit("compare_tokenizers", "demo", color_scheme="dark")
    page.locator("[data-tag]").first.wait_for()  # the widget's script loads after the run ends
    page.evaluate(axe.read_text(encoding="utf-8"))
    results = page.evaluate("axe.run('[data-tag]', {runOnly: 'color-contrast'})")
    assert (len(results["passes"]), results["violations"]) == (1, [])


def test_a_check_has_its_input_its_verdict_and_its_first_warning_in_sight(visit):
    page = visit("check_model", "demo", wait_for="text=Only partly checked")
    choose(page, "A broken example")
    name = page.get_by_role("textbox", name="Model", exact=True)
    verdict = page.get_by_text("problems in the broken example")
    for part in (name, verdict, page.get_by_test_id("stAlert").first):
        expect(part).to_be_in_viewport(ratio=1)
    name.fill("openai-community/gpt2")
    name.press("Enter")
    expect(page).to_have_url(re.compile("tokenizer=openai-community"))


def test_the_kept_rows_are_counted_and_downloaded(visit):
    page = visit("audit_data", "demo")
    upload(page, "d.jsonl", ROW + b"{oops\n")
    expect_figure(page, "Bad lines", "1")
    page.get_by_role("button", name="Keep the rows with no warning").click()
    with rerun(page):
        page.get_by_role("menuitem", name="As they are").click()
    expect_text(page, "and dropped 1")
    assert downloaded(page, "Download kept.jsonl") == ROW
