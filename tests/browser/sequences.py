"""Random sequences of what people and networks do. After each, the page must show the last edit.

python -m tests.browser.sequences COUNT [FIRST_SEED]
"""

import json
import random
import sys
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

import tokviz
from tests.browser import driver
from tests.browser.slow_network import delayed
from tests.support import load

PAGES = {"Tokenize": "Text", "Compare": "A", "Added tokens": "Text", "Chat templates": "Message 1"}
WORDS = ["tide", " ferry", " at six", "\n", " 12", " Bergen", "!"]
REPLY = "At six in the morning."
STEPS = 5


class Host:
    """A server that can be restarted, behind a slow connection that can be cut."""

    def __init__(self, stack, seconds=0.05):
        self._server = stack.enter_context(ExitStack())
        self._port = 0
        self.restart()
        self.url = stack.enter_context(delayed(f"http://127.0.0.1:{self._port}", seconds))

    def restart(self):
        self._server.close()
        serving = driver.serve(port=self._port, DEFAULT_TOKENIZER_NAME="demo")
        self._port = urlsplit(self._server.enter_context(serving).url).port


@contextmanager
def disconnected(page):
    """The block breaks the connection. Afterwards the tab has connected again."""
    page.evaluate(
        """() => { const app = document.querySelector('[data-testid="stApp"]');
        window.broke = new Promise(done => new MutationObserver(
          () => app.dataset.testConnectionState !== "CONNECTED" && done()
        ).observe(app, { attributes: true })); }"""
    )
    yield lambda: page.evaluate("broke")
    page.evaluate("broke")
    app = page.get_by_test_id("stApp")
    expect(app).to_have_attribute("data-test-connection-state", "CONNECTED", timeout=90_000)


class Visitor:
    """No step waits for the page to settle. `texts` is what each page's box should hold."""

    def __init__(self, page, host, seed):
        self.page, self.host, self.random = page, host, random.Random(seed)
        self.title, self.texts, self.steps = "Tokenize", {}, []

    @property
    def box(self):
        return self.page.get_by_role("textbox", name=PAGES[self.title], exact=True)

    def words(self):
        return "".join(self.random.choices(WORDS, k=2))

    def paste(self):
        self.texts[self.title] = f"Pasted{self.words()}"
        self.box.fill(self.texts[self.title], timeout=90_000)

    def type(self):
        """At the end of the text, once the person can see that."""
        if self.title not in self.texts:
            return self.paste()
        expect(self.box).to_have_value(self.texts[self.title], timeout=90_000)
        expect(self.box).to_be_editable()
        self.box.press("Control+End")
        self.page.keyboard.type(words := self.words(), delay=self.random.choice([0, 40]))
        self.texts[self.title] += words
        return None

    def reload(self):
        self.page.reload(wait_until="commit")
        self.box.wait_for(timeout=90_000)

    def change_page(self):
        self.title = self.random.choice([each for each in PAGES if each != self.title])
        self.page.get_by_role("link", name=self.title, exact=True).click()
        expect(self.page).to_have_title(f"{self.title} · tokviz", timeout=90_000)
        key = {"Tokenize": "text", "Added tokens": "added_text"}.get(self.title)
        self.page.locator(f".st-key-{key}" if key else "textarea").first.wait_for(timeout=90_000)
        expect(self.box).to_have_count(1, timeout=90_000)

    def cut(self):
        with disconnected(self.page) as until_broken, self.host.url.cut():
            until_broken()

    def restart(self):
        with disconnected(self.page):
            self.host.restart()

    def run(self):
        actions = [self.type, self.paste, self.reload, self.change_page, self.cut, self.restart]
        for action in [self.paste, *self.random.choices(actions, [7, 6, 3, 4, 3, 1], k=STEPS)]:
            self.steps.append(action.__name__)
            action()
        self.check()
        for title in self.texts.keys() - {self.title}:
            driver.go_to(self.page, title)
            self.title = title
            self.check()

    def check(self):
        page, text = self.page, self.texts.get(self.title)
        expect(page.locator("body[data-typing]")).to_have_count(0, timeout=90_000)
        driver.settle(page)
        if text is None:
            return
        expect(self.box).to_have_value(text)
        if self.title == "Chat templates":
            prompt = f"<|im_start|>user\n{text}<|im_end|>"
            download = driver.downloaded(page, "prompt.txt").decode()
            assert download == f"{prompt}\n<|im_start|>assistant\n{REPLY}<|im_end|>\n", download
            expect(page.locator(".pane.text").first).to_contain_text(text.split()[-1])
            return
        ids = tokviz.tokenize(load("demo"), text).ids
        driver.expect_count(page, len(ids))
        if self.title == "Tokenize":
            assert json.loads(driver.downloaded(page, "JSON"))["ids"] == ids


def play(page, host, seed):
    page.goto(f"{host.url}/_stcore/health")
    page.evaluate("sessionStorage.clear()")
    page.goto(host.url)
    visitor = Visitor(page, host, seed)
    try:
        visitor.run()
    except Exception as error:
        error.add_note(f"Seed {seed}, on {visitor.title}, after {visitor.steps}")
        raise
    return visitor.steps


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int([*sys.argv, 0][2])
    failures = 0
    with ExitStack() as stack:
        host, page = Host(stack), stack.enter_context(driver.chromium("--disable-gpu")).pages[0]
        for seed in range(first, first + count):
            try:
                print(seed, *play(page, host, seed), flush=True)
            except Exception as error:
                failures += 1
                print("FAILED", error.__notes__, str(error)[:400], flush=True)
    print(f"{failures} of {count} sequences failed")
