import os

import pytest

from tests.browser import driver
from tests.support import GPT2


@pytest.fixture(scope="session")
def browser():
    if not driver.CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    # Pages live for seconds, so V8's optimizing compilers cost more than they save.
    flags = "--disable-gpu", "--js-flags=--no-opt --no-maglev --min-semi-space-size=64"
    with driver.chromium(*flags) as browser:
        yield browser


@pytest.fixture(scope="session")
def server(browser):
    with driver.serve() as process:
        yield process.url


@pytest.fixture
def visit(browser, request):
    """Opens a page in a new session; a `stranger` shares no cookie or storage either.

    A script error or a traceback on it fails the test.
    """
    pages, errors = [], []

    def visit(
        path="",
        tokenizer=GPT2,
        *,
        url=None,
        wait_for=".tokviz-view",
        viewport=driver.LAPTOP,
        color_scheme="light",
        stranger=False,
        on_frame=None,
    ):
        page = browser.browser.new_page() if stranger else browser.new_page()
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        page.on("pageerror", lambda error: errors.append(error))
        if on_frame:
            page.on("websocket", lambda socket: socket.on("framereceived", on_frame))
        pages.append(page)
        query = f"?tokenizer={tokenizer}" if tokenizer else ""
        page.goto(f"{url or request.getfixturevalue('server')}/{path}{query}")
        page.wait_for_selector(wait_for, timeout=60_000)
        driver.settle(page)
        return page

    yield visit
    for page in pages:
        errors.extend(page.get_by_test_id("stException").all_inner_texts())
        page.close()
    assert errors == []
