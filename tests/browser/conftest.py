import os

import pytest

from tests.browser import driver
from tests.support import GPT2


@pytest.fixture(scope="session")
def browser():
    if not driver.CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with driver.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(browser):
    with driver.serve() as process:
        yield process.url


@pytest.fixture
def visit(browser, request):
    """Opens a page as a new visitor. A script error or a traceback on it fails the test."""
    pages, errors = [], []

    def visit(path="", tokenizer=GPT2, *, url=None, wait_for=".tokviz-view", **options):
        defaults = {"viewport": {"width": 1366, "height": 768}, "permissions": ["clipboard-read"]}
        page = browser.new_context(**defaults | options).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        pages.append(page)
        query = f"?tokenizer={tokenizer}" if tokenizer else ""
        page.goto(f"{url or request.getfixturevalue('server')}/{path}{query}")
        page.wait_for_selector(wait_for, timeout=60_000)
        driver.settle(page)
        return page

    yield visit
    for page in pages:
        errors.extend(page.get_by_test_id("stException").all_inner_texts())
        page.context.close()
    assert errors == []
