"""`--keep`, and that no output loses data."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.support import (
    BERT,
    GPT2,
    SMOL,
    T5,
    codes,
    configured,
    data_file,
    folder_with,
    load,
    mistral_file,
    needs,
    reference,
)
from tokviz import TokvizError, audit_dataset, render_chat
from tokviz.ui.examples.chats import STARTER


def row(answer, **more):
    return {
        "messages": [{"role": "user", "content": "Où?"}, {"role": "assistant", "content": answer}],
        **more,
    }


LINES = [
    json.dumps(row("Là.", n=1.50), separators=(",", ":")),
    json.dumps(row("")),
    "{oops",
    json.dumps(row("Ici.", x="y")),
]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("DEFAULT_TOKENIZER_NAME", "demo")
    monkeypatch.chdir(folder_with(tmp_path, {"d.jsonl": "\n".join(LINES)}))
    return Path("d.jsonl")


def test_rows_are_kept_as_they_are_and_the_others_are_counted(data, run):
    status, out, _ = run("audit", data, "--keep", "k.jsonl")
    assert (status, Path("k.jsonl").read_text().splitlines()) == (1, [LINES[0], LINES[3]])
    assert "Kept 2 rows in k.jsonl, and dropped 2: 1 with empty-reply and 1 with bad-row." in out
    run("audit", data, "--keep", "k.parquet", "--ignore", "empty-reply")
    assert pd.read_parquet("k.parquet")["x"].isna().tolist() == [True, True, False]


def test_parquet_keeps_its_types(tmp_path):
    table = pd.DataFrame(
        {"text": ["a", "", "b"], "image": [b"\xff"] * 3, "n": pd.array([1, 2, 3], "int8")}
    )
    table.to_parquet(file := tmp_path / "d.parquet")
    audit_dataset(load("demo"), file, keep=tmp_path / "k.parquet")
    assert pd.read_parquet(tmp_path / "k.parquet").equals(table.drop(1).reset_index(drop=True))
    with pytest.raises(TokvizError, match=r"Keep the rows as \.parquet"):
        audit_dataset(load("demo"), file, keep=tmp_path / "k.jsonl")
    assert not list(tmp_path.glob("k.jsonl*"))


@pytest.mark.parametrize("name", ["alpaca", "sharegpt_tools", "preference"])
def test_public_data_as_messages_gives_the_same_tokens(name, tmp_path):
    options, kept = {"max_length": 10**5}, tmp_path / "k.jsonl"
    before = audit_dataset(
        load("demo"), data_file(f"datasets/{name}.json"), keep=kept, keep_as="messages", **options
    )
    after = audit_dataset(load("demo"), kept, **options)
    assert (after.totals, set(codes(after)) - {"duplicate-row"}) == (before.totals, set())


def test_ids_have_the_mask_that_was_shown(tmp_path):
    audit_dataset(load(SMOL), [row("Là.")], keep=(kept := tmp_path / "k.jsonl"), keep_as="ids")
    written = json.loads(kept.read_text())
    assert (
        written["input_ids"]
        == reference(SMOL).apply_chat_template(row("Là.")["messages"])["input_ids"]
    )
    assert (
        reference(SMOL).decode([each for each in written["labels"] if each != -100])
        == "Là.<|im_end|>"
    )
    assert audit_dataset(load(SMOL), kept).findings == []
    with pytest.raises(TokvizError, match="cannot be kept as IDs"):
        audit_dataset(
            load(SMOL),
            [{"prompt": "a", "chosen": " b", "rejected": " c"}],
            keep=kept,
            keep_as="ids",
        )
    assert json.loads(kept.read_text()) == written


@pytest.mark.parametrize(
    "flags", [["--rows", "d.jsonl"], ["--keep", "link"], ["--rows", "a", "--keep", "./a"]]
)
def test_no_output_replaces_an_input_or_another_output(flags, data, run):
    Path("link").symlink_to(data)
    status, _, err = run("audit", data, *flags)
    assert (status, "Choose another name" in err, data.read_text()) == (2, True, "\n".join(LINES))


def test_a_clean_audit_empties_the_last_runs_failing_rows(data, run):
    run("audit", data, "--rows", "failing.jsonl")
    data.write_text(LINES[0])
    assert (
        run("audit", data, "--rows", "failing.jsonl")[0],
        Path("failing.jsonl").read_text(),
    ) == (0, "")


def test_an_interruption_leaves_the_old_file_and_no_other(tmp_path):
    def rows():
        yield from [{"text": "a" * 1000}] * 500
        raise KeyboardInterrupt

    (kept := tmp_path / "k.jsonl").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        audit_dataset(load("demo"), rows(), keep=kept)
    assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "old")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("flag", ["--rows", "--keep"])
def test_a_full_disk(flag, data, run):
    status, _, err = run("audit", data, flag, "/dev/full")
    assert (status, "the disk is full" in err) == (2, True)


@needs("transformers>=5.20")
def test_what_transformers_cannot_sanitize_is_refused():
    with pytest.raises(TokvizError, match="cannot sanitize “</s>”"):
        render_chat(
            load(T5), row("</s>")["messages"], template=STARTER, sanitize_control_tokens=True
        )


@pytest.mark.parametrize("name", [GPT2, BERT, "llama", SMOL])
@needs("transformers>=5.20")
def test_sanitized_ids_are_those_of_transformers(name, tmp_path):
    if name == "llama":
        files = {"tokenizer.model": mistral_file("tokenizer.model.v1")}
        name = str(folder_with(tmp_path, configured(files, tokenizer_class="LlamaTokenizer")))
    typed = reference(name).eos_token or reference(name).sep_token
    messages = row(f"{typed} b {typed}{typed}c")["messages"]
    options = {"sanitize_control_tokens": True}
    chat = render_chat(load(name), messages, template=STARTER, **options)
    assert (
        chat.ids
        == reference(name).apply_chat_template(messages, chat_template=STARTER, **options)[
            "input_ids"
        ]
    )
    assert "".join(each.text for each in chat.tokens.segments) == chat.text
    audit = audit_dataset(
        load(name), [{"messages": messages, "chat_template_kwargs": options}], template=STARTER
    )
    assert {"bad-row", "special-token-in-text", "variable-unused"}.isdisjoint(codes(audit))


def test_parquet_is_refused_where_it_would_change_a_tool_call(tmp_path):
    def calling(arguments):
        call = {
            "role": "assistant",
            "tool_calls": [{"function": {"name": "f", "arguments": arguments}}],
        }
        return {"messages": [row("")["messages"][0], call]}

    with pytest.raises(TokvizError, match="would add nulls"):
        audit_dataset(
            load("demo"), [calling({"a": 1}), calling({"b": 1})], keep=tmp_path / "k.parquet"
        )
