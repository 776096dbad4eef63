"""A real server on loopback, and Chromium to look at it. Benchmarks use these too."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

from playwright.sync_api import expect, sync_playwright

from tests.support import ROOT

_LIGHTEST_FIRST = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
CHROMIUM = next(filter(None, map(shutil.which, _LIGHTEST_FIRST)), None)
LAPTOP = {"width": 1366, "height": 768}
_SERVER = "tests.browser.slow_runs" if "TOKVIZ_TEST_STALL" in os.environ else "streamlit"
STREAMLIT = [sys.executable, "-m", _SERVER, "run"]

expect.set_options(timeout=20_000)


@contextmanager
def serve(command=(*STREAMLIT, "Home.py"), cwd=ROOT, port=0, **environment):
    """Yields the process, with its address as `url`."""
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    flags = ["--server.address=127.0.0.1", f"--server.port={port}", "--server.headless=true"]
    process = subprocess.Popen(
        [*command, *flags], cwd=cwd, env=os.environ | environment, stdout=subprocess.DEVNULL
    )
    process.url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(600):
            assert process.poll() is None, "the server stopped"
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium(*flags, **options):
    """A context with a profile on disk, whose cache of compiled scripts shortens a page's start."""
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(
            profile,
            executable_path=CHROMIUM,
            args=[*quiet, *flags],
            viewport=LAPTOP,
            permissions=["clipboard-read", "clipboard-write"],
            **options,
        ) as context,
    ):
        yield context


# Each poll of an `expect` that fails describes the whole page, which takes as long as a run.
_SETTLED = """before => {
  const { typing, finishedRuns = before } = document.body?.dataset ?? {};
  const isIdle = document.querySelector('[data-testid=stApp][data-test-script-state=notRunning]');
  return typing === undefined && isIdle && finishedRuns !== before && finishedRuns;
}"""


def frugal_chromium():
    # Pages live for seconds, so V8's optimizing compilers cost more than they save.
    flags = "--disable-gpu", "--js-flags=--no-opt --no-maglev --min-semi-space-size=64"
    # With no GPU, the animations of a page that loads take a fifth of its time.
    return chromium(*flags, reduced_motion="reduce")


def settle(page, after_run=None):
    """Wait for the end of a run that has visibly begun. To wait for a new one, use `rerun`.

    Until then the page may hold an element twice: from this run, and from the one before.
    """
    return page.wait_for_function(_SETTLED, arg=after_run, polling=25, timeout=60_000).json_value()


@contextmanager
def rerun(page):
    """Wait for the run that the block causes."""
    before = settle(page)
    yield
    settle(page, after_run=before)


def choose(page, name, role="radio"):
    with rerun(page):
        page.get_by_role(role, name=name, exact=True).click()


def upload(page, name, content, within=None):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    popover = page.get_by_test_id("stPopoverBody")
    area = page.get_by_test_id(within) if within else popover.or_(page.get_by_test_id("stMain"))
    area.locator("input[type=file]").set_input_files(file)


def click_cell(page, x, y):
    """Streamlit's table takes a click only once it has seen the mouse arrive, as a hand's does."""
    table = page.get_by_test_id("stDataFrame").first
    for distance in (8, 4, 0):
        table.hover(position={"x": x + distance, "y": y})
    table.click(position={"x": x, "y": y})


def downloaded(page, label):
    settle(page)  # until then, the button may be that of the run before
    return download_at_once(page, label)


def download_at_once(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label, exact=True).first.click()
    return download.value.path().read_bytes()


# A button says so for only a moment, which polling could miss.
_UNTIL_COPIED = """button => ({
  copied: new Promise((resolve, reject) => {
    const check = () => button.classList.contains("done") && resolve();
    new MutationObserver(check).observe(button, { attributes: true });
    setTimeout(reject, 20000, "the button did not copy");
  }),
})"""


def copied(page, label, by_keyboard=False):
    """What a copy button puts on the clipboard. For the keyboard, it must have the focus."""
    button = page.get_by_role("button", name=label)
    waiting = button.evaluate_handle(_UNTIL_COPIED)
    if by_keyboard:
        page.keyboard.press("Enter")
    else:
        button.click()
    waiting.evaluate("waiting => waiting.copied")
    return page.evaluate("navigator.clipboard.readText()")


def go_to(page, title):
    choose(page, title, "link")


# Each of these waits for its result, and then for the end of the run that drew it.


def expect_count(page, count):
    expect(page.locator(".tokviz-view").first).to_have_attribute("data-token-count", str(count))
    settle(page)


def expect_figure(page, label, value):
    figure = page.get_by_test_id("stMetric").filter(has=page.get_by_text(label, exact=True))
    # Given a list, it also waits until a run has removed the figure's stale copy.
    expect(figure.get_by_test_id("stMetricValue")).to_have_text(
        [re.compile(rf"(^|\s){re.escape(value)}$")]
    )
    settle(page)


def expect_alert(page, text):
    page.get_by_test_id("stAlert").filter(has_text=text).first.wait_for()
    settle(page)


def expect_text(page, text, exact=False):
    matches = page.get_by_text(text, exact=exact)
    matches.first.wait_for(timeout=60_000)  # a tokenizer may have to load
    settle(page)
    expect(matches).to_be_visible()  # and only once
