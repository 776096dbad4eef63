"""Datasets as people keep them: compressed, in Arrow, in folders and on the Hub."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokviz
from tests.support import load
from tokviz import TokvizError

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def chat(text, **more):
    reply = {"role": "assistant", "content": f"It is {text}."}
    return {"messages": [{"role": "user", "content": f"What is {text}?", **more}, reply]}


ROWS = [chat(f"żółw {number}") for number in range(20)]


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def audit(data, **options):
    return tokviz.audit_dataset(load("demo"), data, **options)


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def said(result):
    return " ".join(each.message for each in result.findings)


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_file_gives_what_the_plain_one_does(suffix, tmp_path, run):
    file = saved(tmp_path / f"a.jsonl.{suffix}", PACKERS[suffix](lines(ROWS)))
    assert audit(file).totals == audit(ROWS).totals
    saved(file, lines(ROWS))  # as a browser unpacks it
    assert audit(file).totals == audit(ROWS).totals
    saved(file, PACKERS[suffix](lines(ROWS))[:-20])
    with pytest.raises(TokvizError, match="cut short or damaged"):
        audit(file)
    text = saved(tmp_path / f"a.txt.{suffix}", PACKERS[suffix](b"One ferry.\nTwo ferries."))
    (row,) = json.loads(run("corpus", "-t", "demo", "--json", text)[1])
    assert row["tokens"] == len(
        tokviz.tokenize(load("demo"), "One ferry.\nTwo ferries.", add_special_tokens=False).ids
    )


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_arrow(writer, tmp_path):
    table = pa.Table.from_pylist(ROWS)
    with writer(str(tmp_path / "a.arrow"), table.schema) as file:
        file.write_table(table)
    assert audit(tmp_path / "a.arrow").totals == audit(ROWS).totals


def test_a_folder_gives_one_split_and_says_which(tmp_path):
    saved(tmp_path / "data/train-0.jsonl", lines(ROWS[:5]))
    saved(tmp_path / "data/train-1.parquet", parquet(ROWS[5:]))
    saved(tmp_path / "data/test.jsonl", lines(ROWS[:3]))
    assert audit(tmp_path).totals == audit(ROWS).totals
    assert "this is “train”" in said(audit(tmp_path))
    assert audit(tmp_path, split="test").totals == audit(ROWS[:3]).totals
    with pytest.raises(TokvizError, match="no split “dev”"):
        audit(tmp_path, split="dev")
    with pytest.raises(TokvizError, match="input"):
        audit(tmp_path, keep=tmp_path / "data/train-0.jsonl")


def test_a_dataset_on_the_hub(hub, run):
    files = {
        "data/train-0.parquet": parquet(ROWS),
        "data/test.jsonl.gz": gzip.compress(lines(ROWS[:3])),
    }
    hub.repos["acme/chats", "main"] = hub.repos["acme/gated", "main"] = files
    assert audit("acme/chats").totals == audit(ROWS).totals
    assert audit("acme/chats", split="test").totals == audit(ROWS[:3]).totals
    status, out, errors = run("audit", "-t", "demo", "acme/chats", "--max-rows", 7, "--json")
    assert (status, json.loads(out)["conversations"]) == (0, 7)
    assert "Only the first 7 rows" in errors
    assert "/datasets/acme/chats/resolve/" in " ".join(hub.requests)
    for name, cause in {"acme/none": "no dataset on the Hub", "acme/gated": "is gated"}.items():
        with pytest.raises(TokvizError, match=cause):
            audit(name)


def test_the_card_names_the_subsets_and_their_splits(hub):
    hub.repos["acme/chats", "main"] = {"en/a.parquet": parquet(ROWS[:4]), "pl/a.jsonl": lines(ROWS)}
    configs = [
        {"config_name": each, "data_files": [{"split": "sft", "path": f"{each}/*"}]}
        for each in ("en", "pl")
    ]
    hub.cards["acme/chats"] = {"configs": configs}
    assert audit("acme/chats", subset="en", split="sft").totals == audit(ROWS[:4]).totals
    with pytest.raises(TokvizError, match="“en” and “pl”"):
        audit("acme/chats")


def test_only_what_is_used_is_fetched(hub):
    noise = random.Random(0).randbytes
    rows = [
        row | {"scan": noise(100_000), "images": [{"bytes": noise(100_000), "path": "a.png"}]}
        for row in ROWS
    ]
    large = lines(chat("x" * 1000 + str(number)) for number in range(6000))
    hub.repos["acme/chats", "main"] = {"train.parquet": parquet(rows), "test.jsonl": large}
    result = audit("acme/chats")
    assert (result.totals, result.unused_columns) == (audit(rows).totals, {"scan"})
    assert result.has_media
    assert hub.bytes_sent["train.parquet"] < 400_000
    audit("acme/chats", split="test", max_rows=5)
    assert hub.bytes_sent["test.jsonl"] < len(large) / 2


@pytest.mark.parametrize("command", ["audit", "chat"])
def test_rows_with_a_role_beside_their_messages_are_not_merged(command, tmp_path, run):
    rows = [{"role": "teacher", "content": "a topic"} | row for row in ROWS]
    file = saved(tmp_path / "a.jsonl", lines(rows))
    _, out, _ = run(command, "-t", "demo", *(["-f"] if command == "chat" else []), file, "--json")
    assert json.loads(out)["conversations"] == 20


def test_a_row_in_another_encoding_is_one_bad_row(tmp_path):
    odd = lines([chat("café")]).decode().encode("cp1252")
    result = audit(saved(tmp_path / "a.jsonl", lines(ROWS) + odd))
    assert result.totals == audit(ROWS).totals | {"bad_lines": 1}
    assert "Line 21" in said(result)
    assert (
        audit(saved(tmp_path / "b.jsonl", odd), encoding="cp1252").totals
        == audit([chat("café")]).totals
    )


def test_a_timestamp_in_a_message(tmp_path):
    rows = [chat("noon", at=datetime.datetime(2026, 1, 1))]
    assert (
        audit(saved(tmp_path / "a.parquet", parquet(rows))).totals == audit([chat("noon")]).totals
    )


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def test_messages_as_python_prints_them(tmp_path):
    printed = str(ROWS[0]["messages"]).replace("}, {", "}\n {")
    for header in ["messages"], ["prompt", "completion"]:
        result = audit(saved(tmp_path / "a.csv", table(header, [printed] * len(header))))
        assert "to_csv" in said(result)
        assert not result.ok


def test_an_empty_shard_is_named(tmp_path):
    shards = [saved(tmp_path / "a.jsonl", lines(ROWS)), saved(tmp_path / "b.jsonl", b"")]
    assert "b.jsonl has no rows" in said(audit(shards))
    assert "has no rows" not in said(audit(shards[0]))


def test_a_csv_row_over_the_limit_is_a_bad_row(tmp_path, monkeypatch, run):
    monkeypatch.setenv("TOKVIZ_MAX_TEXT_BYTES", "1000")
    file = saved(tmp_path / "a.csv", table(["text"], ["One."], ["x" * 2000], ["Two."]))
    status, out, errors = run("audit", "-t", "demo", file, "--json")
    assert (status, json.loads(out)["bad_lines"], json.loads(out)["conversations"]) == (1, 1, 2)
    assert "line 3" in errors


def test_corpus_prints_no_escapes_from_names(tmp_path, run):
    file = saved(tmp_path / "\x1b[31m.jsonl", lines([{"\x1b[2J": "Two words.", "id": 1}]))
    status, out, errors = run("corpus", "-t", "demo", file)
    assert status == 0
    assert "\x1b" not in out + errors
    assert "\\x1b[2J" in out


def test_no_file_of_a_folder_goes_unsaid(tmp_path):
    for name, size in {"part-0": 2, "part-1": 3, "eval": 1, "valid": 4}.items():
        saved(tmp_path / f"{name}.jsonl", lines(ROWS[:size]))
    assert len(audit(tmp_path).rows) == 5
    assert len(audit(tmp_path, split="validation").rows) == 4
    saved(tmp_path / "train_math.jsonl", lines(ROWS))
    assert "part-0.jsonl and part-1.jsonl" in said(audit(tmp_path))
    saved(tmp_path / "data/train_sft-00000-of-00001.jsonl", lines(ROWS[:7]))
    assert len(audit(tmp_path, split="train_sft").rows) == 7
    with pytest.raises(TokvizError, match="no subsets"):
        audit(tmp_path, subset="en")


@pytest.mark.parametrize(
    ("path", "size"), [("./d/train-0.jsonl", 2), ("d/train-*", 2), ("**/*.jsonl", 22), ("d/**", 22)]
)
def test_a_cards_paths(hub, path, size):
    hub.repos["acme/chats", "main"] = {
        "d/train-0.jsonl": lines(ROWS[:2]),
        "d/train-old/x.jsonl": lines(ROWS),
    }
    hub.cards["acme/chats"] = {"configs": [{"config_name": "default", "data_files": path}]}
    assert len(audit("acme/chats").rows) == size


def test_an_images_bytes_inside_a_message(tmp_path):
    parts = [{"type": "image", "image": b"PNG", "text": None}, {"type": "text", "text": "What?"}]
    reply = {"role": "assistant", "content": [{"type": "text", "text": "A cat."}]}
    file = saved(
        tmp_path / "a.parquet", parquet([{"messages": [{"role": "user", "content": parts}, reply]}])
    )
    for options in {}, {"keep": tmp_path / "b.parquet"}:
        result = audit(file, **options)
        assert result.has_media
        assert not {"bad-row", "media-mismatch"} & {each.code for each in result.findings}
