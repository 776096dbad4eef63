import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.browser.driver import expect_count, serve, upload
from tests.support import ROOT

SPACE_SETTINGS = dict(re.findall(r"(STREAMLIT_\w+)=(\w+)", (ROOT / "Dockerfile").read_text()))


@pytest.mark.parametrize("settings", [SPACE_SETTINGS, {}], ids=["a Space's settings", "without"])
def test_an_upload_in_a_frame_of_another_site(browser, tmp_path, settings):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        serve(**settings) as app,
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as host,
        browser.browser.new_context(reduced_motion="reduce") as context,
    ):
        threading.Thread(target=host.serve_forever, daemon=True).start()
        (tmp_path / "index.html").write_text(
            f'<iframe src="{app.url}/?tokenizer=demo" width=1200 height=700>'
        )
        page = context.new_page()
        page.goto(f"http://localhost:{host.server_port}")  # another site than 127.0.0.1
        frame = page.frame_locator("iframe")
        frame.locator(".tokviz-view").wait_for(timeout=60_000)
        frame.locator("[data-finished-runs]").wait_for(state="attached")
        with page.expect_response(re.compile("tokviz-live")) as answer:
            frame.locator("textarea").fill("Hello there")
        assert answer.value.ok
        frame.get_by_role("button", name="File").click()
        with page.expect_response(re.compile("upload_file")) as response:
            upload(frame, "a.txt", b"Hello")
        assert response.value.ok == bool(settings)
        if settings:
            expect_count(page.frames[1], 1)
        host.shutdown()
