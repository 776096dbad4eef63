import io
import zipfile

from playwright.sync_api import expect

from tests.browser.driver import (
    choose,
    downloaded,
    expect_alert,
    expect_count,
    expect_figure,
    expect_text,
    go_to,
    rerun,
    upload,
)
from tests.mock_hub import DEMO_FILES
from tests.sources.gguf.writing import every_pair_merges
from tests.support import SMOL, T5


def test_added_tokens_from_harm_to_export(visit):
    page = visit("added_tokens")
    page.get_by_role("button", name="Clear").click()
    expect_count(page, 0)
    page.get_by_role("textbox", name="Text", exact=True).fill("the international nation")
    expect_count(page, 3)
    page.get_by_role("textbox", name="Tokens to add").fill("ion\n\nion")
    expect_figure(page, "Tokens after", "7")
    expect_text(page, "cuts-words")
    expect(page.locator(".text .added")).to_have_text(["ion", "ion"])

    choose(page, "Table")
    page.get_by_role("checkbox", name="single_word of token 1").press("Space")
    expect_figure(page, "Tokens after", "3")
    with rerun(page):
        for key in ("Tab", "Space"):  # the table has kept the focus
            page.keyboard.press(key, delay=100)

    choose(page, "Export", "tab")
    assert b'"single_word":true,"lstrip":true' in zipfile.ZipFile(
        io.BytesIO(downloaded(page, "tokenizer.zip"))
    ).read("tokenizer.json")


def test_suggestions_are_accepted_and_applied_elsewhere(visit):
    page = visit("added_tokens")
    page.get_by_role("textbox", name="Text", exact=True).fill("a zorbflex and a zorbflex")
    expect_count(page, 11)
    choose(page, "Suggestions", "tab")
    page.get_by_role("button", name="Add 1 token, saving 6").click()
    expect_figure(page, "Tokens after", "5")
    with rerun(page):
        page.get_by_text("Apply on the other pages").click()
    go_to(page, "Tokenize")
    expect_text(page, "With 3 added tokens")
    with rerun(page):
        page.locator("textarea").fill("<|node|> zorbflex")
    expect(page.locator(".ids .added")).to_have_text(["50257", "50259"])


def test_compare_tokenizers_ranks_by_loss_and_carries_on_past_a_failure(visit):
    page = visit("compare_tokenizers", T5)
    page.locator("textarea").fill("船は朝に出ます")
    expect_count(page, 10)
    expect_text(page, "loses 7 characters")
    expect(page.locator(".tokviz-view").last.locator(".text .unknown")).to_have_text(
        "船は朝に出ます"
    )
    others = page.get_by_role("textbox", name="Add another")
    others.fill("not a name")
    others.press("Enter")
    expect_alert(page, "is not a Hub ID")
    expect(page.locator(".tokviz-view")).to_have_count(3)


def test_a_corpus(visit):
    page = visit("compare_tokenizers", "demo")
    choose(page, "Languages and corpora", "tab")
    expect_text(page, "model-translated")
    page.get_by_text("Your own files").click()
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(
        [
            {"name": "en.txt", "mimeType": "text/plain", "buffer": b"Hello\r\nHello\r\n"},
            {
                "name": "x.csv",
                "mimeType": "text/csv",
                "buffer": b"n;text\n1;Hello world Hello world\n",
            },
        ]
    )
    expect(page.get_by_role("combobox", name="Column")).to_have_value("text")
    assert '"openai-community/gpt2","x.csv",1,23,23,4,0' in downloaded(page, "CSV").decode()


def test_the_vocabulary(visit):
    page = visit("vocabulary", SMOL, wait_for="[data-testid=stDataFrame]")
    expect_text(page, "21 byte values have no token")
    page.get_by_role("textbox", name="Search").press_sequentially("100-109")
    expect_text(page, "10 tokens", exact=True)
    choose(page, "Random sample")
    page.get_by_label("Size").fill("3")
    with rerun(page):
        page.keyboard.press("Enter")
    assert len(downloaded(page, "CSV").splitlines()) == 4


def test_why_follows_the_selected_word(visit):
    page = visit()
    page.locator("textarea").fill("a waitresses b")
    expect_count(page, 4)
    choose(page, "Why these tokens", "tab")
    with rerun(page):
        page.locator(".text .token").nth(2).click()
    expect(page.get_by_text("on its own")).to_contain_text("waitresses")
    expect(page.get_by_test_id("stDataFrame")).to_have_count(2)


def test_an_upload_belongs_to_its_visitor(visit):
    page = visit()
    page.get_by_text("Engine, revision, upload").click()
    upload(page, "mine.json", DEMO_FILES["tokenizer.json"][:99], within="stSidebar")
    expect_alert(page, "not valid JSON")
    with rerun(page):
        page.get_by_role("button", name="Remove mine.json").click()
    upload(page, "mine.json", DEMO_FILES["tokenizer.json"], within="stSidebar")
    expect_text(page, "Uploaded · Byte-level BPE · 1,200 tokens")
    config = DEMO_FILES["tokenizer_config.json"]
    upload(page, "tokenizer_config.json", config, within="stSidebar")  # one by one
    expect_text(page, "of the maximum of 4,096")
    go_to(page, "Vocabulary")
    expect_text(page, "1,200 tokens", exact=True)
    other = visit(tokenizer="mine.json", wait_for="[data-testid=stAlert]", stranger=True)
    expect(other.locator(".tokviz-view")).to_have_count(0)


def test_an_uploaded_gguf(visit, tmp_path):
    page = visit()
    page.get_by_text("Engine, revision, upload").click()
    gguf = every_pair_merges(tmp_path / "model.gguf", "ab", "gpt-2")
    upload(page, gguf.name, gguf.read_bytes(), within="stSidebar")
    expect_text(page, "llama.cpp")
    with rerun(page):
        page.locator("textarea").fill("abab")
    expect(page.locator(".text .token")).to_have_text(["ab", "ab"])


def test_the_broken_example_and_then_a_diff(visit):
    page = visit("check_model", "demo", wait_for="text=Only partly checked")
    choose(page, "A broken example")
    expect_text(page, "The model will not stop: 1 of 3 problems in")
    page.get_by_role("textbox", name="Compare with").fill("openai-community/gpt2")
    page.keyboard.press("Enter")
    expect_text(page, "The IDs differ.")
    expect(page.locator(".tokviz-view")).to_have_count(2)
