import subprocess
import sys

from playwright.sync_api import expect

from tests.browser.driver import serve
from tests.support import ROOT


def test_the_installed_command_works_from_any_folder(tmp_path, visit):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT]
    subprocess.run(install, check=True)
    assert (site / "tokviz/app/.streamlit/config.toml").exists()

    command, environment = site / "bin/tokviz", {"PYTHONPATH": str(site)}
    encode = [command, "encode", "-t", "demo", "--count", "Hello"]
    assert subprocess.check_output(encode, cwd=tmp_path, env=environment) == b"1\n"
    with serve([command], cwd=tmp_path, **environment) as server:
        page = visit(tokenizer="demo", url=server.url)
        expect(page.locator("html")).to_have_css("font-size", "15px")  # from the packaged config
