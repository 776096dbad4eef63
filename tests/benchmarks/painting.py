"""Keystroke to paint against a page that only echoes, and frames while scrolling."""

from statistics import median, quantiles

from tests.benchmarks.measure import mixed_text, report
from tests.browser.driver import LAPTOP, STREAMLIT, chromium, expect_count, serve, settle, upload
from tests.support import GPT2, ROOT

# From the input event to the frame after the one in which the result holds the new text.
TIME_KEYSTROKE = """result => {
  const area = document.querySelector('textarea');
  const frame = () => new Promise(requestAnimationFrame);
  window.painted = new Promise((done, fail) => area.addEventListener('input', async event => {
    setTimeout(fail, 10000);
    while (result.textContent !== area.value) await frame();
    await frame();
    done(performance.now() - event.timeStamp);
  }, {once: true}));
}"""

TIME_FRAMES = """async pane => {
  const gaps = [];
  let last = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < 600; frame++) {
    pane.scrollTop += 60;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""


def keystroke(page, selector):
    page.locator(selector).evaluate(TIME_KEYSTROKE)
    page.keyboard.press("a")
    milliseconds = page.evaluate("window.painted")
    settle(page)
    return milliseconds


def open_page(browser, url):
    page = browser.browser.new_page(viewport=LAPTOP)  # a window of its own, so that it paints
    page.goto(url)
    page.locator("textarea").fill(mixed_text(1000).strip())
    page.wait_for_timeout(8000)
    settle(page)
    return page


if __name__ == "__main__":
    echo_command = (*STREAMLIT, "tests/benchmarks/echo_app.py")
    with serve() as app, serve(echo_command, PYTHONPATH=str(ROOT)) as echo, chromium() as browser:
        ours, bare = (
            open_page(browser, f"{app.url}/?tokenizer={GPT2}"),
            open_page(browser, echo.url),
        )
        pairs = [
            (keystroke(ours, ".pane.text"), keystroke(bare, "[data-testid=stText]"))
            for _ in range(40)
        ]
        report("Keystroke to paint", *map(median, zip(*pairs, strict=True)), target=1.5, unit="ms")

        ours.get_by_role("button", name="File").click()
        upload(ours, "long.txt", b"The boat is slow\n" * 50_000)
        expect_count(ours, 250_000)
        settle(ours)
        gaps = ours.locator(".pane.text").evaluate(TIME_FRAMES)
        slow = quantiles(gaps, n=20)[-1]
        report("Scrolling 250,000 tokens, 95th percentile frame", slow, 1000 / 60, 2, unit="ms")
