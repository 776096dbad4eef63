"""Frames while scrolling a long text."""

from statistics import quantiles

from tests.benchmarks.measure import report
from tests.browser.driver import LAPTOP, chromium, expect_count, serve, settle, upload
from tests.support import GPT2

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


if __name__ == "__main__":
    with serve() as app, chromium() as browser:
        ours = browser.browser.new_page(viewport=LAPTOP)  # a window of its own, so that it paints
        ours.goto(f"{app.url}/?tokenizer={GPT2}")
        settle(ours)
        ours.get_by_role("button", name="File").click()
        upload(ours, "long.txt", b"The boat is slow\n" * 50_000)
        expect_count(ours, 250_000)
        settle(ours)
        gaps = ours.locator(".pane.text").evaluate(TIME_FRAMES)
        slow = quantiles(gaps, n=20)[-1]
        report("Scrolling 250,000 tokens, 95th percentile frame", slow, 1000 / 60, 2, unit="ms")
