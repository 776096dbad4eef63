import json
import re

from playwright.sync_api import expect

from tests.browser.driver import (
    choose,
    click_cell,
    copied,
    downloaded,
    expect_alert,
    expect_count,
    expect_figure,
    expect_text,
    go_to,
    serve,
    upload,
)
from tests.support import ROOT


def test_the_text_and_the_tokenizer_go_along_to_detokenize_and_back(visit):
    page = visit()
    page.locator("textarea").fill("Hello world")
    expect_count(page, 2)
    go_to(page, "Detokenize")
    expect(page.locator("textarea")).to_have_value("[15496, 995]")
    expect(page).to_have_url(re.compile(r"/detokenize\?tokenizer=openai-community%2Fgpt2"))
    page.locator("textarea").fill("8583 ...")
    expect_alert(page, "cut short")
    go_to(page, "Tokenize")
    expect(page.locator("textarea")).to_have_value("Hello world")
    go_to(page, "Detokenize")
    expect(page.locator("textarea")).to_have_value("8583 ...")


def test_a_deep_link_on_a_cold_server_has_the_shell(visit):
    with serve() as cold:
        page = visit("detokenize", "demo", url=cold.url)
        expect(page.get_by_role("textbox", name="Tokenizer", exact=True)).to_have_value("demo")
        go_to(page, "Compare")
        expect(page.locator(".tokviz-view")).to_have_count(2)


def test_a_batch_with_labels_is_shaded_and_folded(visit):
    page = visit("detokenize")
    ids, labels = [8583, 6512, 60000] + [50256] * 5, [-100, 6512] + [-100] * 6
    page.locator("textarea").fill(f"input_ids=[{ids}, {ids[::-1]}] labels=[{labels}, {labels}]")
    expect_count(page, 8)
    expect(page.locator(".text .tone2")).to_have_text(" bird")
    expect(page.locator(".text .invalid")).to_have_text("⟨unknown ID 60000⟩")
    expect(page.locator(".ids .token")).to_have_text(["8583", "6512", "60000", "50256 ×5"])
    expect_alert(page, "unknown-id")
    assert copied(page, "Copy text") == "sea bird⟨unknown ID 60000⟩" + "<|endoftext|>" * 5
    page.get_by_role("combobox", name="Row").click()
    page.get_by_role("option", name="labels[0]").click()
    expect(page.locator(".ids .token")).to_have_text(["-100", "6512", "-100 ×6"])


def test_compare_text_with_ids(visit):
    page = visit("compare")
    expect_figure(page, "Same count", "Yes")
    expect_figure(page, "Same positions", "No")
    expect(page.locator(".text .tone1")).to_have_text([" wait", "resses"])
    page.get_by_role("radio", name="IDs").nth(1).click()
    expect_alert(page, "is not an ID")
    page.locator("textarea").nth(1).fill("tensor([ 464, 4043, 16746, 10072, 683, 13])")
    expect_figure(page, "Same IDs", "Yes")


def test_many_pairs(visit):
    page = visit("compare", viewport={"width": 1366, "height": 1200})
    choose(page, "Many pairs", "tab")
    upload(page, "pairs.csv", "Title\r\nn;a;b\r\n1;nurse;doctor\r\n2;=1;NA\r\n".encode("utf-16"))
    expect_text(page, "2 pairs: 0 match in count")
    page.get_by_text("As if in mid-sentence").click()
    expect_text(page, "2 pairs: 1 match in count")
    assert '"\'=1","NA",2,1,False' in downloaded(page, "CSV").decode()
    click_cell(page, 15, 50)
    expect(page.locator("textarea").nth(1)).to_have_value("doctor")


def test_a_reply_shows_alternatives_and_steps_through_the_least_likely(visit):
    reply = (ROOT / "tokviz/ui/examples/reply.json").read_text(encoding="utf-8")
    entries = json.loads(reply)["choices"][0]["logprobs"]["content"]
    least = sorted(entries, key=lambda entry: entry["logprob"])
    page = visit("detokenize", "demo")
    page.locator("textarea").fill(reply)
    expect_count(page, len(entries))
    view = page.locator(".tokviz-view")
    for entry in least[:2]:
        view.get_by_role("button", name="Least likely").click()
        expect(view.locator(".text .selected")).to_have_text(entry["token"])
        expect(view).to_contain_text(entry["top_logprobs"][0]["token"].strip())
    view.get_by_role("button", name="Back").click()
    expect(view.locator(".text .selected")).to_have_text(least[0]["token"])


def test_on_a_phone_what_is_trained_and_every_preset_are_within_reach(visit):
    page = visit("detokenize", viewport={"width": 390, "height": 844}, stranger=True)
    ids = [8583, 198] * 40 + [6512, 50256]
    page.locator("textarea").fill(f"input_ids={ids} labels={[-100] * 80 + ids[-2:]}")
    expect_count(page, 82)
    expect(page.locator(".text .tone2").first).to_be_in_viewport()
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_role("button", name="Presets").click()
    expect(page.get_by_test_id("stMenuButtonBody")).to_be_in_viewport(ratio=1)
