"""No output changes an input, and none appears in part."""

import gzip
import json
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.mock_hub import DEMO_FILES
from tests.support import SMOL, folder_with, load
from tokviz import TokvizError, audit_dataset
from tokviz.outputs import writing

NAMES = ["a", "b", "c", "d/a", "d/b", "e/a", "d", "e", "./a", "d/../b"]
LINE = '{"text": "A ferry."}\n'


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@given(
    st.lists(st.tuples(st.sampled_from(["file", "soft", "hard"]), *[st.sampled_from(NAMES)] * 2)),
    st.sets(st.sampled_from(NAMES), min_size=1),
    st.lists(st.tuples(st.booleans(), st.sampled_from(NAMES)), min_size=1, max_size=3),
    st.booleans(),
)
def test_no_input_changes_whatever_the_files_folders_and_links(made, read, written, fails):
    with tempfile.TemporaryDirectory() as home:
        folder_with(Path(home, "d"), {"b": "old"})
        for kind, name, target in made:
            path, other = Path(home, name), Path(home, target)
            with suppress(OSError):
                if kind == "file":
                    path.write_text(name)
                else:
                    (path.symlink_to if kind == "soft" else path.hardlink_to)(other)
        inputs = {path: path.read_bytes() for n in read if (path := Path(home, n)).is_file()}
        before = contents(home)
        with suppress(TokvizError, KeyboardInterrupt), writing(inputs) as outputs:
            for is_folder, name in written:
                path = Path(home, name)
                (outputs.folder(path) / "a" if is_folder else outputs.file(path)).write_text("new")
            if fails:
                raise KeyboardInterrupt
        assert {path: path.read_bytes() for path in inputs} == inputs
        assert not list(Path(home).rglob("*.partial"))
        assert not fails or contents(home) == before


@pytest.mark.parametrize("flag", ["--rows", "--keep"])
@pytest.mark.parametrize(
    "output",
    [
        "data/train.jsonl",
        "data/test.jsonl",
        "data/README.md",
        "m/tokenizer.json",
        "~/m/config.json",
        "t.json",
    ],
)
def test_an_audit_replaces_nothing_that_it_read(flag, output, tmp_path, monkeypatch, run):
    monkeypatch.chdir(folder_with(tmp_path, {"t.json": '{"chat_template": "{{ messages }}"}'}))
    monkeypatch.setenv("HOME", str(tmp_path))
    folder_with(tmp_path / "data", {"train.jsonl": LINE, "test.jsonl": LINE, "README.md": "Mine."})
    folder_with(tmp_path / "m", DEMO_FILES | {"config.json": "{}"})
    before = contents("data") | contents("m")
    status, _, errors = run("audit", "data", "-t", "m", "--template", "t.json", flag, output)
    assert (status, "is an input" in errors, contents("data") | contents("m")) == (2, True, before)


def test_the_library_knows_the_files_of_a_tokenizer_that_was_loaded_before(tmp_path):
    tok = load(str(folder_with(tmp_path, DEMO_FILES)))
    with pytest.raises(TokvizError, match="is an input"):
        audit_dataset(tok, [json.loads(LINE)], keep=tmp_path / "tokenizer.json")


MANY = "".join(f'{{"text": "Ferry {number}."}}\n' for number in range(3_000))
BREAKS = {
    "a.jsonl.gz": gzip.compress(MANY.encode())[:-2_000],
    "a.csv": b"id,text\n" + (b"1," + b"word " * 300 + b"\n") * 800 + "2,café\n".encode("cp1252"),
    "b.csv": b'id,text\n1,a\n2,"open\n3,b\n4,c\n',
    "a.json": b'[{"text": "a"},\n{"text": ["b"},\n{"text": "c"}',
    "b.json": json.dumps([{"text": "a"}], indent=1).encode() * 2,
}


@pytest.mark.parametrize("name", BREAKS)
def test_a_read_that_breaks_off_writes_nothing(name, tmp_path, monkeypatch, run):
    monkeypatch.chdir(folder_with(tmp_path, {name: BREAKS[name], "k.jsonl": "old"}))
    before = contents(".")
    status, _, errors = run("audit", name, "-t", "demo", "--keep", "k.jsonl", "--rows", "r")
    assert (status, name in errors, contents(".")) == (2, True, before)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.slow
def test_a_terminated_run_leaves_no_file(tmp_path):
    script = """
import os, signal, sys, tokviz
def rows():
    yield from [{"text": "a" * 1000}] * 500
    assert os.listdir(sys.argv[1])
    os.kill(os.getpid(), signal.SIGTERM)
    yield {"text": "a"}
tokviz.audit_dataset(tokviz.load("demo"), rows(), keep=sys.argv[1] + "/k.jsonl")
"""
    ended = subprocess.run([sys.executable, "-c", script, tmp_path])
    assert (ended.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


@pytest.mark.parametrize("form", [None, "messages"])
def test_kept_shards_keep_their_schema_and_their_labels_names(form, tmp_path):
    features = datasets.Features(
        text=datasets.Value("large_string"),
        n=datasets.Value("int8"),
        at=datasets.Value("timestamp[ns]"),
        hour=datasets.Value("time64[ns]"),
        share=datasets.Value("float32"),
        topic=datasets.ClassLabel(names=["sea", "land"]),
    )
    columns = {
        "text": ["a", "", "b"],
        "n": [1, 2, None],
        "at": [1, 2, 3],
        "hour": [1, 2, 3],
        "share": [0.1] * 3,
    }
    table = pa.table(columns | {"topic": [0, 1, 1]}, features.arrow_schema)
    for number in range(2):
        pq.write_table(table, tmp_path / f"{number}.parquet")
    shards, kept = sorted(tmp_path.iterdir()), tmp_path / "k.parquet"
    audit_dataset(load("demo"), shards, keep=kept, keep_as=form)
    assert pq.read_table(kept).equals(pa.concat_tables([table.take([0, 2])] * 2))
    assert datasets.Features.from_arrow_schema(pq.read_schema(kept)) == features
    audit_dataset(load("demo"), datasets.Dataset(table), keep=kept, keep_as=form)
    assert datasets.Features.from_arrow_schema(pq.read_schema(kept)) == features


def test_files_of_different_kinds_lose_no_value(tmp_path):
    rows = [{"text": "a", "n": 1, "meta": {"a": 1}}, {"text": "b", "n": 1.5, "meta": {"b": "x"}}]
    pq.write_table(pa.Table.from_pylist(rows[:1]), tmp_path / "a.parquet")
    folder_with(tmp_path, {"b.jsonl": json.dumps(rows[1])})
    audit_dataset(load("demo"), sorted(tmp_path.iterdir()), keep=(kept := tmp_path / "k.parquet"))
    assert pq.read_table(kept).to_pylist()[1] == rows[1] | {"meta": {"a": None, "b": "x"}}
    for name in "PER", "LOC":
        features = datasets.Features(
            text=datasets.Value("string"), tag=datasets.ClassLabel(names=[name])
        )
        pq.write_table(
            pa.table({"text": ["a"], "tag": [0]}, features.arrow_schema),
            tmp_path / f"{name}.parquet",
        )
    with pytest.raises(TokvizError, match="different names"):
        audit_dataset(load("demo"), [tmp_path / "PER.parquet", tmp_path / "LOC.parquet"], keep=kept)


def test_half_a_character_in_an_unused_column(tmp_path):
    rows = [{"text": "a", "note": "\ud83d"}]
    with pytest.raises(TokvizError, match=r"Keep them as \.jsonl"):
        audit_dataset(load("demo"), rows, keep=tmp_path / "k.parquet")
    audit_dataset(load("demo"), rows, keep=tmp_path / "k.json")
    assert json.loads((tmp_path / "k.json").read_bytes()) == rows


@pytest.mark.parametrize(
    ("template", "code"),
    [
        (None, "tools-ignored"),
        (
            "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}",
            "stop-token-not-trained",
        ),
    ],
)
def test_a_fault_of_the_template_drops_no_row(template, code, tmp_path):
    messages = [{"role": "user", "content": "When?"}, {"role": "assistant", "content": "At six."}]
    rows = [{"messages": messages, "tools": [{"name": "tide"}]}]
    audit = audit_dataset(load(SMOL), rows, template=template, keep=(kept := tmp_path / "k.json"))
    assert (code in audit.report.faults, json.loads(kept.read_bytes())) == (True, rows)
