import dataclasses
import subprocess
import sys

import pytest
from huggingface_hub import constants

import tokviz
from tests.mock_hub import DEMO_FILES, TOKEN
from tests.support import BERT, SMOL, T5, folder_with
from tokviz.inputs.uploads import Upload
from tokviz.sources import disk_cache, pretrained
from tokviz.sources.hub.repository import Access
from tokviz.sources.kinds.hub import HubModel
from tokviz.sources.kinds.uploaded import Uploaded

TEXT = "  Żółw 🦀 ﬁ <|im_end|> [SEP] </s> 1234\n"


@pytest.fixture
def entries(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return lambda: sorted(tmp_path.glob("assets/tokviz/pipelines/*"))


def facts(source):
    tokenizer = tokviz.load(source)
    tokens = tokviz.tokenize(tokenizer, TEXT)
    names = {each.name for each in dataclasses.fields(tokenizer)} - {
        "backend",
        "published",
        "serial",
    }
    return (
        tokens.ids,
        tokens.findings,
        tokenizer.saved_files(),
        {each: getattr(tokenizer, each) for each in names},
    )


@pytest.mark.parametrize("source", [SMOL, BERT, T5])
def test_a_cold_a_warm_and_a_damaged_cache_give_the_same(source, entries, monkeypatch):
    cold = facts(source)
    (entry,) = entries()
    entry.write_bytes(entry.read_bytes().replace(b"1", b"2"))
    assert facts(source) == cold
    monkeypatch.delattr(pretrained, "_auto_tokenizer")
    assert facts(source) == cold


def test_a_cache_that_cannot_be_written(entries, tmp_path):
    (tmp_path / "assets").write_text("a file stands in its place")
    assert facts("demo") == facts("demo")
    assert not entries()


def test_changed_files_are_built_again(entries, tmp_path):
    folder = folder_with(tmp_path / "model", DEMO_FILES)
    tokviz.load(folder)
    (folder / "chat_template.jinja").write_text("{{ 1 }}")
    assert tokviz.load(folder).chat_templates == {"default": "{{ 1 }}"}
    assert len(entries()) == 2


def test_a_visitors_files_are_never_kept(entries, hub):
    Uploaded([Upload.of(*each) for each in DEMO_FILES.items()]).load()
    HubModel("acme/gated", access=Access(TOKEN, is_private=True)).load()
    assert not entries()
    HubModel("acme/plain").load()
    assert len(entries()) == 1


def test_it_is_bounded(entries, monkeypatch):
    for number in range(40):
        disk_cache.write("pipelines", str(number), b"x")
    assert len(entries()) == 32
    monkeypatch.setattr(disk_cache, "_MOST_BYTES", 200)
    disk_cache.write("pipelines", "last", b"x")
    assert len(entries()) == 3


@pytest.mark.slow
def test_a_second_command_does_not_import_transformers():
    tokviz.load(SMOL)
    code = (
        "import contextlib, sys, tokviz.cli\n"
        "for words in ['encode', 'hi'], ['decode', '5'], ['show', 'hi']:\n"
        f"    sys.argv = ['tokviz', *words, '-t', {SMOL!r}]\n"
        "    with contextlib.suppress(SystemExit): tokviz.cli.main()\n"
        "print(sorted({'transformers', 'pandas', 'streamlit'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("\n[]\n")
    assert "rror" not in done.stderr
