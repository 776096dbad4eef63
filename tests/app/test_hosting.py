"""What a visitor cannot do to a host."""

import os
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import DatasetCard, constants

import tokviz
from tests.app.reading import said
from tests.mock_hub import DEMO_FILES, TOKEN
from tests.support import ROOT, folder_with
from tokviz import TokvizError, launcher, settings
from tokviz.host_memory import available_memory
from tokviz.sources import disk_cache
from tokviz.ui.server.loading import Selection, recipe

PRIVATE = "acme/private"


@pytest.fixture(params=["HF_TOKEN", "login"])
def host(request, hub, monkeypatch):
    """A Hub on which the host can read a private model."""
    adapter = {"adapter_config.json": b'{"base_model_name_or_path": "acme/private"}'}
    hub.repos |= {(PRIVATE, "main"): DEMO_FILES, ("acme/adapter", "main"): adapter}
    if request.param == "login":
        Path(constants.HF_TOKEN_PATH).write_text(TOKEN)
    else:
        monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setenv("DEFAULT_TOKENIZER_NAME", "demo")
    return hub


def as_a_visitor(name, revision=None, **values):
    with settings.on_server(values):
        return recipe(Selection(name, revision))[1]()


def test_a_visitors_request_never_carries_the_hosts_token(host, open_app):
    for page in "", "check_model", "audit_data":
        assert "was not found" in said(open_app(page, tokenizer=PRIVATE).error)
        assert not open_app(page, tokenizer="acme/plain").error
    assert "was not found" in said(open_app("check_model", tokenizer="acme/adapter").error)
    assert "Your Hub access token" in said(open_app("", tokenizer="acme/gated").error)
    assert set(host.authorizations) == {None}


def test_the_hosts_own_download_is_not_served_while_the_hub_is_down(host):
    assert tokviz.load(PRIVATE).name == PRIVATE
    host.api_status = host.file_status = 429
    with pytest.raises(TokvizError, match="rate limit"):
        as_a_visitor(PRIVATE)
    assert as_a_visitor(PRIVATE, TOKVIZ_ALLOWED_TOKENIZERS="acme/*").name == PRIVATE


@pytest.mark.parametrize(
    "setting", ["DEFAULT_TOKENIZER_NAME", "TOKVIZ_PRESETS", "TOKVIZ_ALLOWED_TOKENIZERS"]
)
def test_what_the_host_names_is_opened_with_its_token(host, setting):
    assert as_a_visitor(PRIVATE, **{setting: PRIVATE}).name == PRIVATE


@pytest.mark.parametrize(
    ("flags", "is_own"),
    [([], True), (["--server.address=0.0.0.0"], False), (["--server.allowedHosts=a.test"], False)],
)
def test_the_command_on_loopback_uses_its_users_login(host, flags, is_own, monkeypatch):
    monkeypatch.setattr("streamlit.web.cli.main", lambda *_, **__: None)
    monkeypatch.setattr(settings, "ON_OWN_COMPUTER", type(settings.ON_OWN_COMPUTER)())
    monkeypatch.setattr(os, "environ", os.environ.copy())
    launcher.start(flags)
    as_a_visitor("acme/plain")
    assert set(host.authorizations) == {f"Bearer {TOKEN}" if is_own else None}


def test_visitors_downloads_are_bounded_and_the_hosts_stay(hub, monkeypatch):
    def size(folder):
        return sum(file.lstat().st_size for file in Path(folder).rglob("*"))

    tokviz.load("acme/plain")
    own = size(constants.HF_HUB_CACHE)
    monkeypatch.setattr(disk_cache, "_MOST_BYTES", most := int(2.5 * own))
    for number in range(4):
        hub.repos[f"acme/m{number}", "main"] = hub.repos["acme/plain", f"v{number}"] = DEMO_FILES
        as_a_visitor("acme/plain", f"v{number}", TOKVIZ_PRESETS="acme/plain")
        hub.repos[spelled := "acme/plain".replace("plain"[number], "PLAIN"[number]), "main"] = (
            DEMO_FILES
        )
        as_a_visitor(spelled, TOKVIZ_PRESETS="acme/plain")
        as_a_visitor(f"acme/m{number}")
    downloads = disk_cache.folder("downloads")
    assert (size(constants.HF_HUB_CACHE), 0 < size(downloads) <= most) == (own, True)
    assert [bool(list(downloads.glob(f"*/*--m{n}"))) for n in range(4)] == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("group", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "700000000"}),
        ("0::/", {"memory.max": "700000000"}),
        ("4:memory:/docker/x\n0::/", {"memory/memory.limit_in_bytes": "700000000"}),
    ],
)
def test_the_memory_is_that_of_the_control_group(group, files, tmp_path):
    for name, text in {"../../../proc/self/cgroup": group, **files}.items():
        file = Path(os.path.normpath(tmp_path / "sys/fs/cgroup" / name))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    assert available_memory(tmp_path) == 700_000_000 < available_memory(tmp_path / "none")


def test_the_limits_follow_the_memory(monkeypatch):
    def limits(**values):
        with settings.on_server(values):
            return settings.TEXT_BYTES.value, settings.template_workers()

    monkeypatch.setattr(settings, "available_memory", lambda: 690_000_000)
    assert (limits(), settings.TEXT_BYTES.value) == ((200_000, 1), 16_000_000)
    assert limits(TOKVIZ_MEMORY_BYTES="8000000000") == (2_000_000, 3)
    assert limits(TOKVIZ_MAX_TEXT_BYTES="5") == (5, 1)


def test_the_script_uploads_a_docker_space_without_the_history(tmp_path):
    fake = '#!/bin/sh\necho "$@" >>"$SEEN/calls"\n[ "$1" != upload ] || cp -r "$3" "$SEEN/space"\n'
    (folder_with(tmp_path, {"hf": fake}) / "hf").chmod(0o755)
    environment = os.environ | {"SEEN": str(tmp_path), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run(["sh", ROOT / "docs/space.sh", "acme/viz"], env=environment, check=True)
    front = DatasetCard.load(tmp_path / "space/README.md").data.to_dict()
    assert (front["sdk"], front["app_port"], "app_file" in front) == ("docker", 8501, False)
    assert [(tmp_path / "space" / name).exists() for name in ("Dockerfile", ".git")] == [
        True,
        False,
    ]
    assert "--sdk docker" in (tmp_path / "calls").read_text()
