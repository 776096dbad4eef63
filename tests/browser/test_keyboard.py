from playwright.sync_api import expect

from tests.browser.driver import copied, expect_alert, expect_count, rerun, settle

NAME_OF_FOCUS = """() => {
  let focus = document.activeElement;
  while (focus.shadowRoot?.activeElement) focus = focus.shadowRoot.activeElement;
  return focus.ariaLabel || focus.labels?.[0]?.innerText || focus.innerText;
}"""


def tab_to(page, name):
    """It is ahead, and near: going round the page would take more presses."""
    for _ in range(20):
        page.keyboard.press("Tab")
        if name in (page.evaluate(NAME_OF_FOCUS) or "")[:60]:
            return
    raise AssertionError(f"Tab does not reach {name}")


def test_a_visit_without_a_mouse(visit):
    page = visit(own_tab=True)
    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": "a café".encode("cp1252")}
    page.on("filechooser", lambda chooser: chooser.set_files(file))  # it takes a while to listen
    # A widget's script may load after the run has ended, and Tab would pass its place by.
    expect(page.get_by_role("button", name="Share", exact=True)).to_be_enabled()
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    tab_to(page, "Share")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Copy the link")).to_be_visible()
    settle(page)
    tab_to(page, "Copy the link")
    assert "share=2." in copied(page, "Copy the link", by_keyboard=True)
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Share", exact=True)).to_be_focused()

    examples = page.get_by_role("button", name="Examples")
    examples.press("Enter")
    # Streamlit focuses the menu, or its first item if the items are there by then.
    expect(page.locator("[role=menu]:focus-within")).to_be_visible()
    for key in ("End", "Enter"):
        page.keyboard.press(key, delay=100)
    expect(page.locator("textarea")).to_contain_text("StreamerBot")
    expect(examples).to_be_focused()
    settle(page)

    tab_to(page, "File")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stPopoverBody").locator("button").first).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.get_by_test_id("stPopoverBody").locator("button").first).to_be_focused()
    page.keyboard.press("Enter")
    expect_count(page, 2)
    expect_alert(page, "Windows-1252")
    page.keyboard.press("Escape")
    with rerun(page):
        page.get_by_role("switch", name="Raw pieces").press("Space")
    expect_alert(page, "Windows-1252")
