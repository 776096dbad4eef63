import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.driver import (
    choose,
    copied,
    downloaded,
    expect_count,
    expect_text,
    go_to,
    rerun,
    upload,
)
from tests.support import BERT, SMOL, T5


def type_text(page, text, count):
    with rerun(page):
        page.locator("textarea").fill(text)
    expect_count(page, count)


def test_results_follow_each_keystroke_and_undo_works(visit):
    page = visit()
    type_text(page, "", 0)
    page.keyboard.type("Hello")
    expect_count(page, 1)
    page.keyboard.type(" big world\n", delay=20)
    expect_count(page, 4)
    expect(page.locator("textarea")).to_be_focused()
    page.keyboard.press("Control+z")
    expect(page.locator("textarea")).not_to_have_value("Hello big world\n")
    expect(page.locator(".pane.text")).to_have_js_property(
        "textContent", page.locator("textarea").input_value()
    )


def test_the_picture_is_the_text_with_any_switch(visit):
    page = visit()
    text = "<b>Hi</b> & **x**\n\t日本語 Zażółć 👩‍👩‍👧 a\u00a0b\u200b\x04 مرحبا "
    type_text(page, text, 47)
    for _ in range(2):
        assert page.locator(".pane.text").text_content() == text
        assert page.locator(".pane.text b").count() == 0
        with rerun(page):
            page.get_by_text("Show white space").click()
    with rerun(page):
        page.get_by_text("Show white space").click()
    expect(page.locator(".unseen[data-label=NBSP]")).to_have_count(1)
    expect(page.locator(".unseen[data-label=ZWJ]")).to_have_count(0)
    assert copied(page, "Copy text") == text


def test_hover_links_text_and_ids_and_tells_all(visit):
    page = visit()
    type_text(page, "crab 🦀", 5)
    page.locator('.text [data-count="3"]').hover()
    expect(page.locator(".ids .linked")).to_have_text(["12520", "99", "222"])
    expect(page.locator(".tooltip tr").nth(1).locator("td")).to_have_text(
        ["2", "12520", "ĠðŁ", "20 f0 9f"]
    )
    page.locator(".ids .token").first.hover()
    expect(page.locator(".text .linked")).to_have_text("cr")
    assert copied(page, "Copy IDs") == "[6098, 397, 12520, 99, 222]"


def test_a_click_or_the_keyboard_selects(visit):
    page = visit()
    type_text(page, "crab 🦀", 5)
    page.locator(".text .token").nth(1).click()
    expect(page.locator(".status")).to_contain_text("position 1 · ID 397 · bytes 61 62 · span 2–4")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".status")).to_contain_text("U+1F980 CRAB")
    expect(page.locator(".selected")).to_have_text([" 🦀", "12520"])
    page.keyboard.press("Escape")
    expect(page.locator(".selected")).to_have_count(0)


def test_colourings_and_raw_pieces(visit):
    page = visit(tokenizer=BERT)
    type_text(page, "sea unbelievably sea", 9)

    def tones(colouring):
        with rerun(page):
            page.get_by_role("radio", name=colouring, exact=True).click()
        classes = page.locator(".text .regular").evaluate_all("all => all.map(e => e.className)")
        return [classes.index(each) for each in classes]

    assert tones("Word") == [0, 1, 1, 1, 1, 1, 6]
    assert tones("ID")[-1] == 0
    assert tones("Position")[:6] == [0, 1, 2, 3, 4, 5]
    with rerun(page):
        page.get_by_text("Raw pieces").click()
    expect(page.locator(".text .token").nth(3)).to_have_text("##bel")


CONTRAST = """element => {
  const probe = document.createElement('canvas').getContext('2d');
  const light = colour => {
    probe.fillStyle = colour; probe.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...probe.getImageData(0, 0, 1, 1).data].map(v => v / 255)
      .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const style = getComputedStyle(element);
  const ratio = light(style.color) / light(style.getPropertyValue('--fill'));
  return Math.max(ratio, 1 / ratio);
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_kinds_differ_by_more_than_colour_and_all_is_readable(visit, scheme):
    page = visit(tokenizer=BERT, color_scheme=scheme)
    type_text(page, "a b c d e f [MASK] 🙂 a\u200bb", 11)
    outline = "element => getComputedStyle(element).outlineStyle"
    kinds = ["regular", "special", "inserted", "unknown"]
    assert len({page.locator(f".text .{kind}").first.evaluate(outline) for kind in kinds}) == 4
    expect(page.locator(".regular .lost")).to_have_attribute("data-label", "ZWSP")
    for token in page.locator(".text .token").all():
        assert token.evaluate(CONTRAST) >= 4.5
        token.hover()
        assert token.evaluate(CONTRAST) >= 4.5


def test_joined_scripts_stay_joined_and_run_right_to_left(visit):
    page = visit()
    type_text(page, "يغادر القارب", 12)
    first, *_, last = (token.bounding_box() for token in page.locator(".text .token").all())
    plain_width = page.locator(".text .block").evaluate(
        """block => {
          const plain = block.appendChild(document.createElement('bdi'));
          plain.textContent = block.textContent;
          return plain.getBoundingClientRect().width;
        }"""
    )
    assert first["x"] + first["width"] - last["x"] == pytest.approx(plain_width, abs=2)


def test_a_finding_quotes_text_as_text(visit):
    page = visit(tokenizer="a b", wait_for="[data-testid=stAlert]")
    picker = page.get_by_role("textbox", name="Tokenizer", exact=True)
    for text in ("<b>{}</b>", "`{`*}*", ":red[{]}", "{}$x$ :smile: -> :material/home:"):
        picker.fill(text)
        with rerun(page):
            picker.press("Enter")
        # Word joiners keep Streamlit from reading its own codes, such as :smile:.
        message = "\u2060?".join(map(re.escape, f"“{text}” is not a Hub ID"))
        expect(page.get_by_test_id("stAlert")).to_have_text([re.compile(message)])


def test_a_file_keeps_its_line_ends_and_the_typed_text_comes_back(visit):
    page = visit()
    type_text(page, "mine", 1)
    page.get_by_role("button", name="File").click()
    upload(page, "a.txt", "Hello\r\n".encode("utf-16"))
    expect_count(page, 3)
    assert json.loads(downloaded(page, "JSON"))["ids"] == [15496, 201, 198]
    assert b"15496" in downloaded(page, "CSV")
    page.get_by_role("button", name="Close the file").click()
    expect_count(page, 1)
    expect(page.locator("textarea")).to_have_value("mine")


def test_an_example_does_not_cost_the_typed_text(visit):
    page = visit(tokenizer=T5)
    type_text(page, "mine", 2)
    for choice, text in [("Many scripts", "Łódź"), ("Emoji", "🙂"), ("Back to your own", "^mine$")]:
        page.get_by_role("button", name="Examples").click()
        with rerun(page):
            page.get_by_role("menuitem", name=choice).click()
        expect(page.locator("textarea")).to_have_value(re.compile(text))


def test_the_choice_is_in_the_url(visit):
    page = visit(tokenizer=None)
    picker = page.get_by_role("textbox", name="Tokenizer", exact=True)
    expect(picker).to_have_value(SMOL)
    page.get_by_role("button", name="Presets").click()
    choose(page, "gemma-3-12b-it (gated)", "menuitem")
    expect(page).to_have_url(re.compile(r"\?tokenizer=google%2Fgemma-3-12b-it$"))
    expect(picker).to_have_value("google/gemma-3-12b-it")
    picker.fill("https://huggingface.co/google-bert/bert-base-cased")
    picker.press("Enter")
    expect_text(page, "WordPiece · 28,996 tokens")
    page.reload()
    expect_text(page, "WordPiece · 28,996 tokens")


def test_a_misspelt_name_can_be_corrected(visit):
    page = visit(tokenizer="demx o", wait_for="[data-testid=stAlert]")
    picker = page.get_by_role("textbox", name="Tokenizer", exact=True)
    for key in ("End", "ArrowLeft", "Backspace", "Backspace", "Enter"):
        picker.press(key)
    expect_text(page, "1,200 tokens")


def test_only_what_is_in_sight_is_drawn(visit):
    page = visit()
    page.get_by_role("button", name="File").click()
    upload(page, "long.txt", b"sea sea sea sea\n" * 50_000 + b"end")
    expect_count(page, 250_001)
    page.locator(".pane.text").press("End")
    expect(page.locator(".text .selected")).to_have_text("end")
    expect(page.locator(".text .selected")).to_be_in_viewport()
    assert page.locator(".token").count() < 5_000


def test_the_colour_choice_outlasts_a_page_that_does_not_offer_it(visit):
    page = visit()
    choose(page, "Word")
    for title in ("Compare", "Added tokens"):
        go_to(page, title)
    expect(page.get_by_role("radio", name="Word", exact=True)).to_be_checked()
