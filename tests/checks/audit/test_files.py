"""Datasets as people keep them: compressed, in Arrow, in folders and on the Hub."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import random
import re
import shlex
import tracemalloc
import zipfile
from itertools import islice

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import tokviz
from tests.support import MINILM, codes, finding, load, trl_templates
from tokviz import TokvizError, settings
from tokviz.checks.audit.reading import dataset_of
from tokviz.inputs.rows import read_rows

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
    saved(tmp_path / "data/train-1.jsonl", lines(ROWS[5:]))
    saved(tmp_path / "data/test.jsonl", lines(ROWS[:3]))
    assert audit(tmp_path).totals == audit(ROWS).totals
    assert "this is “train”" in said(audit(tmp_path))
    assert audit(tmp_path, split="test").totals == audit(ROWS[:3]).totals
    with pytest.raises(TokvizError, match="no split “dev”"):
        audit(tmp_path, split="dev")


def card(*configs):
    return f"---\n{json.dumps({'configs': configs})}\n---\n".encode()


LAYOUTS = {
    "no split in any name": ["part-0.jsonl", "part-1.jsonl"],
    "a prefix": ["c4_train-00000.jsonl", "c4_validation-00000.jsonl"],
    "shards": ["data/train_sft-00000-of-00001.jsonl", "data/train-00000-of-00001.jsonl", "x.jsonl"],
    "folders outrank names": ["train/a.jsonl", "test/train.jsonl", "train_old.jsonl"],
    "two formats": ["train-0.jsonl", "train-1.jsonl", "train-2.parquet"],
    "hidden and special": ["a.jsonl", ".cache/b.jsonl", "__pycache__/c.jsonl"],
    "a zip": ["train.zip"],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder_gives_the_rows_that_the_datasets_library_does(layout, tmp_path):
    for number, name in enumerate(LAYOUTS[layout]):
        rows = ROWS[5 * number :][: number + 2]
        file = saved(tmp_path / "d" / name, (parquet if "parquet" in name else lines)(rows))
        if file.suffix == ".zip":
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr("a.jsonl", lines(rows))
    audit(tmp_path / "d", keep=(kept := tmp_path / "k.json"))
    theirs = datasets.load_dataset(str(tmp_path / "d"), split="train", streaming=True)
    assert json.loads(kept.read_bytes()) == list(theirs)


def test_a_cards_options_are_followed(tmp_path):
    saved(tmp_path / "a.json", json.dumps({"old": ROWS[:1], "new": ROWS}).encode())
    saved(
        tmp_path / "README.md", card({"config_name": "x", "data_files": "a.json", "field": "new"})
    )
    assert audit(tmp_path).totals == audit(ROWS).totals


def test_what_save_to_disk_wrote(tmp_path):
    splits = {"train": ROWS, "test": ROWS[:3]}
    whole = datasets.DatasetDict({k: datasets.Dataset.from_list(v) for k, v in splits.items()})
    whole.save_to_disk(tmp_path)
    assert audit(tmp_path).totals == audit(tmp_path / "train").totals == audit(ROWS).totals
    assert audit(tmp_path, split="test").totals == audit(ROWS[:3]).totals
    with pytest.raises(TokvizError, match="is an input"):
        audit(tmp_path, keep=tmp_path / "train/state.json")


@pytest.mark.slow
def test_a_dataset_on_the_hub(dataset_hub, run):
    hub = dataset_hub
    files = {
        "data/train-0.jsonl": lines(ROWS),
        "data/test.jsonl.gz": gzip.compress(lines(ROWS[:3])),
    }
    for name in ("acme/chats", "acme/gated", "acme/imdb", "imdb"):
        hub.repos[name, "main"] = files
    page, file = "https://huggingface.co/datasets/acme/chats", "data/train-0.jsonl"
    for name in "acme/chats", "hf://datasets/acme/chats", page, f"hf://datasets/acme/chats/{file}":
        assert audit(name).totals == audit(ROWS).totals
    assert audit("acme/chats", split="test").totals == audit(ROWS[:3]).totals
    status, out, errors = run("audit", "-t", "demo", "acme/chats", "--max-rows", 7, "--json")
    assert (status, json.loads(out)["conversations"]) == (0, 7)
    assert "Only the first 7 rows" in errors
    hub.hiccups["train-0.jsonl"] = 429
    assert (audit("acme/chats").totals, hub.hiccups) == (audit(ROWS).totals, {})
    for name, cause in {
        "acme/none": "no dataset on",
        "none": "no dataset on",
        "acme/gated": "is gated",
    }.items():
        with pytest.raises(TokvizError, match=cause):
            audit(name)
    assert audit("imdb").totals == audit(ROWS).totals


def test_the_card_names_the_subsets_and_their_splits(dataset_hub):
    configs = [
        {"config_name": each, "data_files": [{"split": "sft", "path": f"{each}/*"}]}
        for each in ("en", "pl")
    ]
    dataset_hub.repos["acme/chats", "main"] = {
        "en/a.jsonl": lines(ROWS[:4]),
        "pl/a.jsonl": lines(ROWS),
        "README.md": card(*configs),
    }
    assert audit("acme/chats", subset="en", split="sft").totals == audit(ROWS[:4]).totals
    with pytest.raises(TokvizError, match="'en', 'pl'"):
        audit("acme/chats")


@pytest.mark.slow
def test_only_what_is_used_is_fetched(dataset_hub):
    hub, noise = dataset_hub, random.Random(0).randbytes
    rows = [
        row | {"scan": noise(100_000), "images": [{"bytes": noise(100_000), "path": "a.png"}]}
        for row in ROWS
    ]
    large = lines(chat("x" * 1000 + str(number)) for number in range(6000))
    hub.repos["acme/chats", "main"] = {"train.parquet": parquet(rows)}
    hub.repos["acme/large", "main"] = {"test.jsonl": large}
    result = audit("acme/chats")
    assert (result.totals, result.unused_columns) == (audit(rows).totals, {"scan"})
    assert result.has_media
    assert hub.bytes_sent["train.parquet"] < 400_000
    audit("acme/large", max_rows=5)
    assert hub.bytes_sent["test.jsonl"] < len(large) / 2


def test_rows_with_a_role_beside_their_messages_are_not_merged(tmp_path, run):
    rows = [{"role": "teacher", "content": "a topic"} | row for row in ROWS]
    file = saved(tmp_path / "a.jsonl", lines(rows))
    assert audit(file).totals["conversations"] == 20
    assert "several conversations" in run("chat", "-t", "demo", "-f", file)[2]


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
    for name in "train_math.jsonl", "train.jsonl", "part-0.jsonl", "train.csv":
        saved(tmp_path / name, lines(ROWS))
    assert f"{tmp_path}/part-0.jsonl and {tmp_path}/train.csv" in said(audit(tmp_path))
    with pytest.raises(TokvizError, match="or a subset"):
        audit(tmp_path, subset="en")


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


def kept_rows(file, **options):
    audit(file, keep=(kept := file.with_name("kept.json")), **options)
    return json.loads(kept.read_bytes())


@pytest.mark.parametrize("index", [False, True])
def test_a_csv_from_pandas_loses_no_row(index, tmp_path):
    texts = ["One ferry.", "", "   ", "```", "Two ferries."]
    pd.DataFrame({"text": texts}).to_csv(file := tmp_path / "a.csv", index=index)
    assert audit(file).rows["codes"].tolist() == [[], ["empty-reply"], ["empty-reply"], [], []]
    assert [row["text"] for row in kept_rows(file)] == ["One ferry.", "```", "Two ferries."]


def test_what_the_datasets_library_reads_differently_in_a_table_is_said(tmp_path):
    told = said(audit(saved(tmp_path / "a.csv", b"id;text\n1;NA\n\n2;b\n")))
    assert [each in told for each in ("sep=';'", "keep_default_na", "1 empty line")] == [True] * 3
    assert said(audit(saved(tmp_path / "b.csv", b"id,text\n1,a\n2,b\n\n"))) == ""


def test_a_kto_csv_has_true_and_false(tmp_path):
    rows = [{"prompt": "Sky?", "completion": f" {n}", "label": bool(n)} for n in range(2)]
    pd.DataFrame(rows).to_csv(file := tmp_path / "a.csv", index=False)
    assert (audit(file).findings, kept_rows(file)) == ([], rows)


def test_a_text_file_has_a_text_on_each_line(tmp_path):
    file = saved(tmp_path / "a.txt", b" One ferry. \r\nTwo ferries.")
    theirs = datasets.load_dataset("text", data_files=str(file), split="train", streaming=True)
    assert kept_rows(file) == list(theirs)
    assert "Each line" in said(audit(file))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("limit", ["1000", "100000"])
def test_rows_under_data(indent, limit, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TEXT_BYTES", limit)
    whole = json.dumps({"meta": {"version": 1}, "data": ROWS, "size": 20}, indent=indent)
    file = saved(tmp_path / "a.json", whole.encode())
    assert (kept_rows(file), "under “data”" in said(audit(file))) == (ROWS, True)
    each_with_data = [{"data": [{"a": 1}]} | row for row in ROWS]
    for rows in each_with_data, each_with_data[:1]:
        assert kept_rows(saved(file, lines(rows).replace(b"\n", b"\n "))) == rows


@pytest.mark.parametrize("names", [("question", "answer"), ("Prompt", "Response")])
def test_common_names_are_read_with_a_notice(names, tmp_path):
    row = dict(zip(names, ["Why is it so?", " It is."], strict=True))
    result = audit(saved(tmp_path / "a.parquet", parquet([row])))
    assert result.totals == audit([{"prompt": "Why is it so?", "completion": " It is."}]).totals
    assert (result.ok, "as the completion" in said(result)) == (True, True)


def test_the_hint_for_unknown_columns_works(tmp_path, run):
    file = saved(tmp_path / "a.jsonl", lines([{"id": "7", "my q": "Why so?", "a": " It is."}]))
    flags = re.search(r"as in (.*)\.", run("audit", "-t", "demo", file)[2])[1]
    status, out, _ = run("audit", "-t", "demo", file, *shlex.split(flags), "--json")
    assert (status, json.loads(out)["shape"]) == (0, "prompt-completion")


def test_a_row_that_fits_two_shapes():
    row = {"query": "dog", "pos": ["x"], "neg": ["x"], "prompt": "Find:"}
    result = tokviz.audit_dataset(load(MINILM), [row])
    assert (result.shape, "chosen-is-rejected" in codes(result)) == ("embedding", True)
    assert "“prompt” went unread" in " ".join(result.notices)
    assert audit([ROWS[0] | {"id": 1, "source": "web"}]).notices == []


def test_openais_older_function_calls(tmp_path):
    call = {"name": "tide", "arguments": '{"port": "Abbs"}'}
    messages = [
        {"role": "user", "content": "When?"},
        {"role": "assistant", "content": None, "function_call": call},
        {"role": "function", "name": "tide", "content": "6"},
        {"role": "assistant", "content": "At six."},
    ]
    rows = [{"messages": messages, "functions": [{"name": "tide", "parameters": {}}]}]
    assert codes(audit(rows), "warning") == ["trainer-differs"]
    audit(rows, keep=(kept := tmp_path / "k.jsonl"), keep_as="messages")
    assert (audit(kept).findings, audit(kept).totals) == ([], audit(rows).totals)
    messages[1]["content"] = ""
    dropped = finding(tokviz.render_chat(load("demo"), messages[:2]), "message-dropped")
    assert "under tool_calls" in dropped.message


@pytest.mark.parametrize("template", ["qwen3_5_think", "qwen2_5", "gemma3"])
def test_a_part_whose_text_has_another_key(template):
    said_so = [{"type": "text", "value": "Hello"}]
    row = {"messages": [{"role": role, "content": said_so} for role in ("user", "assistant")]}
    result = audit([row], template=trl_templates()[template])
    assert ("“value”" in said(result), "empty-reply" in codes(result)) == (True, False)


@pytest.mark.slow
def test_a_long_value_that_many_rows_share_is_decoded_a_few_at_a_time(tmp_path):
    for size in 3_000_000, 5_000_000:
        shared = pa.DictionaryArray.from_arrays([0] * 200, ["a" * size])
        nested = pa.ListArray.from_arrays([0, *range(100, 201)], shared)
        for name, column in {"flat": shared, "nested": nested}.items():
            table = pa.table({"text": column})
            pq.write_table(table, file := io.BytesIO(), compression="zstd", store_schema=False)
            with pa.ipc.new_file(arrow := io.BytesIO(), table.schema) as writer:
                writer.write_table(table)
            for suffix, data in {"parquet": file, "arrow": arrow}.items():
                tracemalloc.start()
                with settings.on_server({}):
                    rows, _ = read_rows(io.BytesIO(data.getvalue()), f"a.{suffix}")
                    oversized = [row.is_oversized for row in islice(rows, 4)]
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                assert oversized == [name == "nested", False, False, False]
                assert peak < 30_000_000


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_the_app_refuses_a_file_that_unpacks_to_far_more(suffix):
    table = pa.table({"text": [f"{number} {'a' * 100_000}" for number in range(100)]})
    write = pq.write_table if suffix == "parquet" else pyarrow.feather.write_feather
    write(table, file := io.BytesIO(), compression="zstd")
    assert len(list(read_rows(io.BytesIO(file.getvalue()), f"a.{suffix}")[0])) == 100
    with (
        settings.on_server({"TOKVIZ_MAX_FILE_BYTES": "1000000"}),
        pytest.raises(TokvizError, match="unpacks to 10 MB"),
    ):
        list(read_rows(io.BytesIO(file.getvalue()), f"a.{suffix}")[0])


def test_json_lines_under_the_name_of_a_text(tmp_path):
    result = audit(saved(tmp_path / "a.txt", lines(ROWS)))
    assert (result.totals, "read as JSON" in said(result)) == (audit(ROWS).totals, True)


def test_a_classifiers_labels_stay_as_they_are(tmp_path):
    file = saved(tmp_path / "a.csv", b"text,label\na,1\nb,2\nc,True\n")
    assert [row["label"] for row in kept_rows(file)] == ["1", "2", "True"]


def test_no_column_is_lost_to_a_guess_or_a_choice(tmp_path):
    row = {"instruction": "Sum up", "input": "The tide.", "response": "Ok"}
    (kept,) = kept_rows(file := saved(tmp_path / "a.jsonl", lines([row])), keep_as="messages")
    assert kept["messages"][0]["content"] == "Sum up\nThe tide."
    chosen = {"prompt": "instruction", "completion": "response"}
    assert "The tide." in kept_rows(file, keep_as="messages", columns=chosen)[0].values()


@pytest.mark.parametrize("kind", [pa.string(), pa.binary(100_000)])
def test_parquets_other_ways_to_repeat_a_value(kind):
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    table = pa.table({"text": pa.array(["a" * 100_000] * 600, kind)})
    pq.write_table(table, file := io.BytesIO(), **options if kind == pa.string() else {})
    before, (rows, _) = (
        pa.total_allocated_bytes(),
        read_rows(io.BytesIO(file.getvalue()), "a.parquet"),
    )
    assert len(next(rows).cells["text"]) == 100_000
    assert pa.total_allocated_bytes() - before < 20_000_000


def test_tags_are_named_by_their_own_column(tmp_path):
    classes = {"pos_tags": ["NOUN", "VERB"], "mine": ["O", "B-SHIP"]}
    features = {name: {"feature": {"names": names}} for name, names in classes.items()}
    features["plain"] = {"feature": {"dtype": "int64"}}
    table = pa.table({"tokens": [["a", "b"]]} | dict.fromkeys(features, [[0, 1]]))  # noqa: RUF024
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(metadata), file := tmp_path / "a.parquet")
    dataset = dataset_of(file)
    assert dataset.tag_names({}) == classes["pos_tags"]
    assert dataset.tag_names({"tokens": "tokens", "tags": "mine"}) == classes["mine"]
    assert dataset.tag_names({"tokens": "tokens", "tags": "plain"}) == []
