"""What must hold on all pages: links, text that stays text, phones, and accessibility."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.driver import copied, expect_text, rerun, settle
from tests.support import BERT, wheel

HOSTILE = '<img src=x onerror="throw 1"> **b** [l](x) :smile: $x$ `c` 🙂\u200b'
INPUTS = {
    "": "Text",
    "compare": "A",
    "detokenize": "IDs",
    "added_tokens": "Tokens to add",
    "chat_templates": "Message 1",
    "compare_tokenizers": "Text",
    "vocabulary": "Search",
}
RESULT = ".tokviz-view, [data-testid=stDataFrame]"


def share_link(page):
    page.get_by_role("button", name="Share", exact=True).click()
    expect(page.get_by_role("button", name="Copy the link")).to_be_visible()
    settle(page)
    return copied(page, "Copy the link")


@pytest.mark.parametrize("path", INPUTS)
def test_text_stays_text_and_a_link_restores_it(visit, path):
    tokenizer = "demo" if path == "chat_templates" else BERT
    page = visit(path, tokenizer, wait_for=RESULT)
    with rerun(page):
        page.get_by_role("textbox", name=INPUTS[path], exact=True).fill(HOSTILE)
    main = page.get_by_test_id("stMain")
    assert main.locator("img, a[href=x], .katex, strong:text-is('b')").count() == 0
    assert main.get_by_role("button", name="Download as CSV", include_hidden=True).count() == 0
    assert "😄" not in main.inner_text()
    assert urlsplit(page.url).query.count("=") == 1

    link = urlsplit(share_link(page))
    assert link.path == f"/{path}"
    other = visit(f"{path}?{link.query}", None, wait_for="textarea, input[aria-label=Search]")
    expect(other.get_by_role("textbox", name=INPUTS[path], exact=True)).to_have_value(HOSTILE)
    expect(other.get_by_role("textbox", name="Tokenizer", exact=True)).to_have_value(tokenizer)

    other.set_viewport_size({"width": 390, "height": 800})
    main = other.get_by_test_id("stMain").element_handle()
    other.wait_for_function("main => main.clientWidth <= 390", arg=main)
    other.wait_for_function("main => main.scrollWidth <= main.clientWidth", arg=main)


def test_a_tooltip_and_a_closer_look_show_a_piece_as_text(visit):
    page = visit("added_tokens")
    for name in ("Text", "Tokens to add"):
        with rerun(page):
            page.get_by_role("textbox", name=name, exact=True).fill("<img src=x>")
    after = page.locator(".tokviz-view").last
    after.locator(".text .added").click()
    for part in (".tooltip", ".status"):
        expect(after.locator(part)).to_contain_text("<img src=x>")
    assert after.locator("img").count() == 0


def test_an_input_that_is_too_long_for_a_link(visit):
    page = visit()
    with rerun(page):
        page.locator("textarea").fill(" ".join(str(number**5) for number in range(3000)))
    page.get_by_role("button", name="Share", exact=True).click()
    expect_text(page, "too long for a link")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_fault_in_the_token_view(visit, scheme):
    axe = wheel("axe-playwright-python==0.1.8") / "axe_playwright_python/axe.min.js"
    for path, tokenizer in (("", BERT), ("chat_templates", "demo")):
        page = visit(path, tokenizer, color_scheme=scheme)
        page.evaluate(axe.read_text(encoding="utf-8"))
        page.locator(".pane.text").press("ArrowRight")
        results = page.locator(".tokviz-view").evaluate("view => axe.run(view)")
        assert "color-contrast" in [each["id"] for each in results["passes"]]
        assert [each["id"] for each in results["violations"]] == []
