import contextlib
import gc
import io
import itertools
import os
import shutil
import socket
import sys
import tempfile
from functools import lru_cache, partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, is_hypothesis_test, settings

from tests.mock_hub import MockHub
from tests.support import MBERT, XLMR
from tokviz import cli
from tokviz.sources import built

# The tokenizers that tests share make each full collection slow.
gc.set_threshold(100_000, 20, 100)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("TOKVIZ_TEST_EXAMPLES", "120")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


NOT_IN_THE_QUICK_TIER = {"app", "browser", "ui", "training", "server"}
NOT_IN_THE_QUICK_TIER |= {"sources", "models", "fixes", "weights", "test_files.py"}


def pytest_addoption(parser):
    parser.addoption("--offline", action="store_true", help="Only quick tests that need no network")
    parser.addoption("--sweeps", action="store_true", help="Also the tests that take a minute")
    parser.addoption("--one-case", action="store_true", help="Only the first case of each test")


def pytest_configure(config):
    """Each run begins with no kept pipelines. Its workers and commands share theirs.

    Downloads have a cache of their own, as weights in the user's would change some verdicts.
    """
    from huggingface_hub import constants

    if config.option.offline:
        _go_offline(config)
    downloads = str(Path(tempfile.gettempdir(), "tokviz-test-hub"))
    os.environ["HF_HUB_CACHE"] = constants.HF_HUB_CACHE = downloads
    os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
    if not hasattr(config, "workerinput"):
        folder = os.environ["HF_ASSETS_CACHE"] = constants.HF_ASSETS_CACHE = tempfile.mkdtemp()
        config.add_cleanup(lambda: shutil.rmtree(folder))


def _go_offline(config):
    """Nothing that was downloaded is at hand, and a test that asks another host is skipped."""
    tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp()
    config.add_cleanup(partial(shutil.rmtree, tempfile.tempdir, ignore_errors=True))
    os.environ["TOKVIZ_TEST_OFFLINE"] = "1"
    config.option.markexpr, look_up = "not slow", socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        if host not in ("127.0.0.1", "localhost"):
            pytest.skip("It needs the network", allow_module_level=True)
        return look_up(host, *rest, **options)

    socket.getaddrinfo = only_loopback


def pytest_ignore_collect(collection_path, config):
    return (config.option.offline and collection_path.name in NOT_IN_THE_QUICK_TIER) or None


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in its own hook
def pytest_collection_modifyitems(config, items):
    if config.option.one_case:
        first = {item.nodeid.partition("[")[0]: item for item in reversed(items)}
        items[:] = [item for item in items if first[item.nodeid.partition("[")[0]] is item]
    for item in items:
        if item.get_closest_marker("sweep") and not config.option.sweeps:
            item.add_marker(pytest.mark.skip("It runs with --sweeps"))
        is_property_test = is_hypothesis_test(getattr(item, "obj", None))
        is_large = XLMR in item.name or MBERT in item.name
        runs_the_app = item.path.parent.name in ("app", "browser")
        if runs_the_app or is_property_test or is_large:
            item.add_marker(pytest.mark.slow)
        # One worker has the browser and the server, which are slow to warm up.
        group = "browser" if _needs_a_browser(item) else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=_needs_a_browser, reverse=True)  # they take longest, so they start first


def _needs_a_browser(item):
    return item.path.parent.name == "browser"


@pytest.fixture(scope="module", autouse=True)
def _what_earlier_files_keep_is_not_walked_again():
    """The app collects garbage on each load."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def _the_browser_goes_first(request):
    """Its tests run one after another, so a run cannot be shorter than they are."""
    if sys.platform != "win32" and not _needs_a_browser(request):
        os.nice(max(10 - os.nice(0), 0))


@pytest.fixture(scope="module", autouse=True)
def _a_kept_pipeline_is_parsed_once():
    """Each command and each page loads its tokenizer again. A back end never changes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(built, "restored", lru_cache(maxsize=6)(built.restored))
        yield


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A Hub on loopback, with an empty download cache."""
    # Clients keep the endpoint that they were made with, so none may be made from the mock's.
    from huggingface_hub import constants, hf_api

    with MockHub() as mock:
        template = mock.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", mock.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr(hf_api.api, "endpoint", mock.url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        for timeout in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
            monkeypatch.setattr(constants, timeout, constants.DEFAULT_ETAG_TIMEOUT)
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield mock


@pytest.fixture
def dataset_hub(hub, monkeypatch, tmp_path):
    from datasets import config

    monkeypatch.setattr(config, "HF_ENDPOINT", hub.url)
    monkeypatch.setattr(config, "HF_DATASETS_CACHE", tmp_path / "datasets-cache")
    monkeypatch.setattr(config, "USE_PARQUET_EXPORT", False)  # that is on another host
    return hub


@pytest.fixture
def slow_worker(monkeypatch):
    """Templates run in this process, on a clock by which each rendering takes a second."""
    from tokviz.chat import pool
    from tokviz.chat.sandbox import worker

    clock = itertools.count().__next__
    monkeypatch.setattr(worker, "_giving_way_when_slow", contextlib.nullcontext)
    monkeypatch.setattr(
        pool, "lay_out", lambda jobs: [worker.answer(job, 3, 1000, clock) for job in jobs]
    )


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command, and gives its exit status, its output and its errors."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["tokviz", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run
