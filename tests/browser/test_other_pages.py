from playwright.sync_api import expect

from tests.browser.driver import choose, rerun, settle, upload
from tests.support import ROBERTA, SMOL

_NOTHING_SCROLLS_SIDEWAYS = """() => [...document.querySelectorAll("[data-testid=stMain] *")].every(
  each => each.scrollWidth <= each.clientWidth + 1
    || !/auto|scroll/.test(getComputedStyle(each).overflowX)
)"""


def expect_tables_to_fit(page, grids):
    expect(page.locator(".dvn-scroller")).to_have_count(grids)
    page.wait_for_function(_NOTHING_SCROLLS_SIDEWAYS)


def test_what_is_typed_is_what_is_added_and_the_tables_fit(visit):
    page = visit("compare_tokenizers", "demo")
    typed = [SMOL.removesuffix("-Instruct"), ROBERTA]  # each is like another preset
    box = page.get_by_role("textbox", name="Add another")
    for name in typed:
        box.fill(name)
        with rerun(page):
            box.press("Enter")
        expect(box).to_have_value("")
    expect(page.get_by_test_id("stMultiSelect").locator("[data-tag]")).to_have_text(
        ["gpt2", "bert-base-uncased", "t5-small", typed[0], "roberta-base"]
    )
    expect(page.get_by_role("table").get_by_role("row")).to_have_count(7)
    expect_tables_to_fit(page, 0)
    choose(page, "Languages and corpora", "tab")
    expect_tables_to_fit(page, 1)

    page.get_by_text("Your own files").click()
    upload(page, "a_long_name_" * 8 + ".txt", b"Hello")
    expect(page.get_by_test_id("stTable").get_by_role("row")).to_have_count(2)
    settle(page)
    expect_tables_to_fit(page, 1)

    page.set_viewport_size({"width": 390, "height": 844})
    counts = page.get_by_test_id("stDataFrame")
    counts.hover()
    toolbar = counts.get_by_test_id("stElementToolbar")
    expect(toolbar).to_have_css("opacity", "1")
    heat_map = page.get_by_test_id("stTable").bounding_box()
    assert heat_map["y"] + heat_map["height"] <= toolbar.bounding_box()["y"]


def test_the_vocabulary_fits(visit):
    page = visit("vocabulary", SMOL, wait_for="[data-testid=stDataFrame]")
    expect_tables_to_fit(page, 1)
    choose(page, "Longest")
    expect_tables_to_fit(page, 1)
