import os

import pytest

from tests.browser import driver
from tests.support import GPT2


@pytest.fixture(scope="session")
def browser():
    if not driver.CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with driver.frugal_chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(browser):
    with driver.serve() as process:
        yield process.url


@pytest.fixture
def visit(browser, request):
    """Opens a page in a new session. A script error or a traceback on it fails the test.

    Visits take turns in one tab, whose warm scripts halve the time of a start. A test that adds
    listeners or routes asks for its `own_tab`. A `stranger` shares no cookie, storage or clock.
    """
    pages, errors = [], []
    shared_tab = browser.pages[0]

    def on_error(error):
        errors.append(error)

    def leave(page):
        errors.extend(page.get_by_test_id("stException").all_inner_texts())
        page.remove_listener("pageerror", on_error)
        pages.remove(page)

    def visit(
        path="",
        tokenizer=GPT2,
        *,
        url=None,
        wait_for=".tokviz-view",
        viewport=driver.LAPTOP,
        color_scheme="light",
        own_tab=False,
        stranger=False,
        on_frame=None,
    ):
        url = url or request.getfixturevalue("server")
        if stranger:
            page = browser.browser.new_page(reduced_motion="reduce")
        elif own_tab or on_frame:
            page = browser.new_page()
        else:
            page = shared_tab
            if page in pages:
                leave(page)
            _forget_the_last_visit(page, url)
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        page.on("pageerror", on_error)
        if on_frame:
            page.on("websocket", lambda socket: socket.on("framereceived", on_frame))
        pages.append(page)
        page.goto(f"{url}/{path}?tokenizer={tokenizer}" if tokenizer else f"{url}/{path}")
        page.wait_for_selector(wait_for, timeout=60_000)
        driver.settle(page)
        return page

    yield visit
    for page in list(pages):
        leave(page)
        if page is not shared_tab:
            page.close()
    assert errors == []


def _forget_the_last_visit(page, url):
    """The app stores its inputs as it is left, so they are cleared from another page."""
    page.goto(f"{url}/_stcore/health")
    page.evaluate("sessionStorage.clear()")
    page.mouse.move(0, 0)
