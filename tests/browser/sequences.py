"""Random sequences of what people and networks do. After each, the page must show the last edit.

python -m tests.browser.sequences COUNT [FIRST_SEED]
"""

import io
import json
import random
import sys
import zipfile
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

import tokviz
from tests.browser import driver
from tests.browser.slow_network import delayed
from tests.support import load

EDITORS = {  # each one's page, its view there, and the key of something that only it shows
    "Text": ("Tokenize", None, "text"),
    "A": ("Compare", None, "compare_A"),
    "Added text": ("Added tokens", None, "added_text"),
    "Token 1": ("Added tokens", "Table", "token_table"),
    "Message 1": ("Chat templates", "Messages", "message_"),
    "Template": ("Chat templates", "Template", "chat_template_edited"),
}
CHATML = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
WORDS = ["tide", " ferry", " at six", "\n", " 12", " Bergen", "!"]
QUESTION, REPLY = "When is low tide?", "At six in the morning."
STEPS = 6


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
    """No step waits for an edit to arrive. `texts` is what each editor's box should hold."""

    def __init__(self, page, host, seed):
        self.page, self.host, self.random = page, host, random.Random(seed)
        self.editor, self.texts, self.steps = "Text", {}, []
        self.is_special = False

    @property
    def box(self):
        name = self.editor.replace("Added text", "Text")
        return self.page.get_by_role("textbox", name=name, exact=True)

    def words(self):
        if self.editor == "Token 1":
            return f"<{self.random.randrange(1000)}>"
        return "".join(self.random.choices(WORDS, k=2))

    def paste(self):
        if self.editor == "Token 1" and self.random.random() < 0.5:
            self.is_special = not self.is_special
            self.page.get_by_role("checkbox", name="special of token 1").click(timeout=90_000)
        self.texts[self.editor] = CHATML * (self.editor == "Template") + f"Pasted{self.words()}"
        self.box.fill(self.texts[self.editor], timeout=90_000)

    def type(self):
        """At the end of the text, once the person can see that."""
        if self.editor not in self.texts:
            return self.paste()
        expect(self.box).to_have_value(self.texts[self.editor], timeout=90_000)
        expect(self.box).to_be_editable()
        self.box.press("Control+End")
        self.page.keyboard.type(words := self.words(), delay=self.random.choice([0, 40]))
        self.texts[self.editor] += words
        return None

    def reload(self):
        self.page.reload(wait_until="commit")
        self.open(self.editor)

    def change_editor(self):
        self.open(self.random.choice([each for each in EDITORS if each != self.editor]))

    def open(self, editor):
        page, (title, view, key) = self.page, EDITORS[editor]
        if title != EDITORS[self.editor][0]:
            page.get_by_role("link", name=title, exact=True).click()
        expect(page).to_have_title(f"{title} · tokviz", timeout=90_000)
        if view:
            expect(page.locator("body[data-restoring]")).to_have_count(0, timeout=90_000)
            driver.settle(page)
            if not page.get_by_role("radio", name=view, exact=True).is_checked():
                driver.choose(page, view)
        self.editor = editor
        page.locator(f'[class*="st-key-{key}"]').first.wait_for(timeout=90_000)
        expect(self.box).to_have_count(1, timeout=90_000)
        if (
            editor == "Token 1"
            and not page.get_by_role("tab", name="Export", selected=True).count()
        ):
            driver.choose(page, "Export", "tab")

    def cut(self):
        with disconnected(self.page) as until_broken, self.host.url.cut():
            until_broken()

    def restart(self):
        with disconnected(self.page):
            self.host.restart()

    def download(self):
        """At once. It must hold every edit so far."""
        if self.editor == "Text":
            ids = json.loads(driver.download_at_once(self.page, "JSON"))["ids"]
            wanted = tokviz.tokenize(load("demo"), self.texts["Text"]).ids
            assert ids == wanted, (tokviz.detokenize(load("demo"), ids).text, self.texts["Text"])
        elif self.editor == "Token 1":
            files = zipfile.ZipFile(io.BytesIO(driver.download_at_once(self.page, "tokenizer.zip")))
            token = json.loads(files.read("tokenizer.json"))["added_tokens"][-2]
            wanted = self.texts.get("Token 1", "<|node|>"), self.is_special
            assert (token["content"], token["special"]) == wanted, (token, wanted)
        elif EDITORS[self.editor][0] == "Chat templates":
            turns = {"user": self.texts.get("Message 1", QUESTION), "assistant": REPLY}
            prompt = "".join(f"<|im_start|>{r}\n{text}<|im_end|>\n" for r, text in turns.items())
            prompt += self.texts.get("Template", "").removeprefix(CHATML).removesuffix("\n")
            download = driver.download_at_once(self.page, "prompt.txt").decode()
            assert download == prompt, (download, prompt)

    def run(self):
        weights = {self.type: 7, self.paste: 6, self.reload: 3, self.change_editor: 3}
        weights |= {self.cut: 3, self.restart: 1, self.download: 3}
        self.paste()
        chosen = self.random.choices(list(weights), weights.values(), k=STEPS - 2)
        for action in [self.change_editor, self.paste, *chosen]:
            action()
            self.steps.append(f"{action.__name__}:{self.editor}")
        self.check()
        for editor in sorted(self.texts.keys() - {self.editor}):
            self.open(editor)
            self.check()

    def check(self):
        page, text = self.page, self.texts.get(self.editor)
        self.download()
        expect(page.locator("body[data-typing]")).to_have_count(0, timeout=90_000)
        driver.settle(page)
        if text is None:
            return
        expect(self.box).to_have_value(text)
        if EDITORS[self.editor][0] == "Chat templates":
            last_word = text.removeprefix(CHATML).split()[-1]
            expect(page.locator(".pane.text").first).to_contain_text(last_word)
        elif self.editor != "Token 1":
            driver.expect_count(page, len(tokviz.tokenize(load("demo"), text).ids))


def play(page, host, seed):
    page.goto(f"{host.url}/_stcore/health")
    page.evaluate("sessionStorage.clear()")
    page.goto(host.url)
    visitor = Visitor(page, host, seed)
    try:
        visitor.run()
    except Exception as error:
        error.add_note(f"Seed {seed}, on {visitor.editor}, after {visitor.steps}")
        raise
    return visitor.steps


if __name__ == "__main__":
    count, first = int(sys.argv[1]), int([*sys.argv, 0][2])
    failures = 0
    with ExitStack() as stack:
        host, page = Host(stack), stack.enter_context(driver.frugal_chromium()).pages[0]
        for seed in range(first, first + count):
            try:
                print(seed, *play(page, host, seed), flush=True)
            except Exception as error:
                failures += 1
                print("FAILED", error.__notes__, str(error)[:400], flush=True)
                print(page.get_by_test_id("stMain").aria_snapshot()[:3000], flush=True)
    print(f"{failures} of {count} sequences failed")
