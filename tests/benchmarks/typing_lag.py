"""How far the view lags behind typing at 8 keys a second, against a page that only echoes."""

import sys
from statistics import median, quantiles

from tests.benchmarks.measure import report
from tests.browser.driver import LAPTOP, STREAMLIT, chromium, serve
from tests.browser.slow_network import delayed
from tests.support import ROOT
from tokviz.ui.shell import links

PAGES = {
    "": ("Text", 1),
    "compare": ("A", 1.5),
    "detokenize": ("IDs", 1.5),
    "added_tokens": ("Text", 1.5),
    "compare_tokenizers": ("Text", 1.5),
    "chat_templates": ("Message 2", 1.2),
    f"chat_templates?share={links.encode({'chat_view': 'template'})}": ("Template", 1.2),
}
KEYS = 60

# From each input event to the frame after the first in which the result holds at least that key.
WATCH = """([result, read]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const shown = new Function("result", `return ${read}`);
  const start = shown(result);
  window.lags = [];
  document.addEventListener("input", event => {
    const wanted = start + lags.length + 1;
    lags.push((async () => {
      while (shown(result) < wanted && performance.now() < event.timeStamp + 9000) await frame();
      await frame();
      return performance.now() - event.timeStamp;
    })());
  });
}"""


def lags(browser, url, box, result, read, keys, place="Control+End"):
    page = browser.browser.new_page(viewport=LAPTOP)  # a window of its own, so that it paints
    page.goto(url)
    page.get_by_role("textbox", name=box, exact=True).press(place, timeout=90_000)
    for key in keys[:4]:  # the first keys warm the page up
        page.wait_for_timeout(2500)
        page.keyboard.insert_text(key)
    page.wait_for_timeout(2500)
    page.evaluate(WATCH, [page.locator(result).first.element_handle(), read])
    for key in keys[4:]:
        page.keyboard.insert_text(key)
        page.wait_for_timeout(125)
    found = page.evaluate("Promise.all(lags)")
    page.close()
    return found


if __name__ == "__main__":
    echo_command = (*STREAMLIT, "tests/benchmarks/echo_app.py")
    length, letters = "result.textContent.length", ("the tide turns " * KEYS)[:KEYS]
    with serve() as app, serve(echo_command, PYTHONPATH=str(ROOT)) as echo, chromium() as browser:
        bare = lags(browser, echo.url, "Text", "[data-testid=stCode]", length, letters)
        for path in filter(lambda path: path.startswith(tuple(sys.argv[1:]) or ""), PAGES):
            (box, target), url = PAGES[path], f"{app.url}/{path}"
            if path == "detokenize":
                count = "Number(result.dataset.tokenCount)"
                ours = lags(browser, url, box, ".tokviz-view", count, ["7 "] * KEYS, "Control+Home")
            else:
                ours = lags(browser, url, box, ".pane.text", length, letters)
            report(
                f"Median lag on /{path.partition('?')[0]}, in {box}",
                median(ours),
                median(bare),
                target,
                "ms",
            )
            if not path:
                slow = (quantiles(each, n=20)[-1] for each in (ours, bare))
                report("Its 95th percentile", *slow, 2, "ms")
        with delayed(app.url) as far_app, delayed(echo.url) as far_echo:
            bare = lags(browser, far_echo, "Text", "[data-testid=stCode]", length, letters)
            ours = lags(browser, far_app, "Text", ".pane.text", length, letters)
        report("Median lag on /, 100 ms away", median(ours), median(bare), 1.5, "ms")
