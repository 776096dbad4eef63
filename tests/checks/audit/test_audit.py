import gzip
import io
import json

import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import strategies as st

import tokviz
from tests.support import GPT2, SMOL, codes, data_file, finding, given_any, load, reported_fault
from tokviz import TokvizError, audit_dataset
from tokviz.checks.audit.locating import File
from tokviz.checks.audit.reading import dataset_in
from tokviz.examples.from_rows import from_rows
from tokviz.examples.setup import Setup

TAGGED = (
    "{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}"
    "{% endgeneration %}{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
)


KEYS = """messages role content from value user assistant function_call tools tool_calls function
name arguments text type system prompt completion chosen rejected label instruction output history
input_ids labels"""
words = st.sampled_from(KEYS.split())
values = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)
turns = st.fixed_dictionaries(
    {"role": words}, optional=dict.fromkeys(["content", "tool_calls", "thinking"], values)
)


pairs = st.sampled_from(
    ["chosen rejected prompt", "prompt completion", "instruction output", "input_ids labels"]
)
shaped = pairs.flatmap(
    lambda keys: st.fixed_dictionaries(
        dict.fromkeys(keys.split(), values | st.lists(turns, max_size=2))
    )
)


def audited(text):
    """The rows of a file and their audits, unless every one is bad."""
    rows = list(dataset_in([File("data", lambda: io.BytesIO(text.encode()))]).rows)
    found = from_rows(Setup(load("demo")), list(enumerate(rows, 1)))
    return any(not row.error for row in found) and (rows, found)


talks = st.lists(turns, min_size=1, max_size=3).map(lambda messages: {"messages": messages})


@given_any(
    st.lists(talks | shaped | values, min_size=1, max_size=3).map(
        lambda rows: "\n".join(map(json.dumps, rows))
    )
    | st.text('[]{}",:\\\n a'),
    audited,
)
def test_any_file_gives_rows_or_a_message(value, result):
    rows, found = result
    assert [record.source.where for record in found] == [row.where for row in rows]
    assert all(
        finding.problem and finding.fix for record in found for finding in record.outcomes.findings
    )


def row(question="bird", answer="One small grey tern flew past"):
    turns = [("user", question), ("assistant", answer)]
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


def test_the_audit_counts_and_goes_on_past_bad_lines(tmp_path):
    lines = [json.dumps(row()), "", "{oops", json.dumps(row("a b c d e f")), '{"messages": []}']
    (tmp_path / "d.jsonl").write_text("\n".join(lines))
    audit = audit_dataset(load(GPT2), tmp_path / "d.jsonl", template=TAGGED, max_length=6)
    assert audit.rows["trained"].tolist() == [3, pd.NA, 0, pd.NA]
    names = ["conversations", "bad_lines", "cut_off", "no_trained_token", "trained_tokens"]
    assert [audit.totals[name] for name in names] == [2, 2, 2, 1, 3]
    places = [(each.code, each.place.row) for each in audit.findings if "stop" not in each.code]
    assert sorted(places, key=lambda place: place[0] == "bad-row") == [
        ("over-max-length", 1),
        ("over-max-length", 3),
        ("nothing-trained", 3),
        ("bad-row", 2),
        ("bad-row", 4),
    ]
    bad = next(found for found in audit.findings if found.code == "bad-row")
    assert (bad.where, bad.place.file, bad.place.line) == (
        f"{tmp_path / 'd.jsonl'}:3",
        str(tmp_path / "d.jsonl"),
        3,
    )


ROWS = [row("Où?", "Là.") | {"id": number} for number in range(3)]
LINE, LIST = (
    json.dumps(each, ensure_ascii=False).encode() + b"\n" for each in (ROWS[0], ROWS[0]["messages"])
)
WRITERS = {
    "a.jsonl.gz": lambda path: path.write_bytes(gzip.compress(LINE * 3)),
    "a.json": lambda path: path.write_text(json.dumps(ROWS, indent=1)),
    "a.parquet": lambda path: pd.DataFrame(ROWS).to_parquet(path),
    "a.csv": lambda path: pd.DataFrame(ROWS).map(json.dumps).to_csv(path, index=False),
}


def test_every_format_gives_the_same_audit(tmp_path):
    expected = audit_dataset(load("demo"), iter(ROWS))
    assert (codes(expected), expected.shape) == (["duplicate-row"], "messages")
    assert expected.setting == (
        "Shape: messages. Maximum length: 4,096 tokens, the model's. Loss: the replies. TRL trains "
        "every token, unless you set assistant_only_loss=True. Unused: “id”."
    )
    for name, write in WRITERS.items():
        write(tmp_path / name)
        assert audit_dataset(load("demo"), tmp_path / name).rows.equals(expected.rows), name
    assert (
        audit_dataset(load("demo"), pd.read_parquet(tmp_path / "a.parquet")).totals
        == expected.totals
    )
    shards = audit_dataset(load("demo"), sorted(tmp_path.iterdir()))
    assert shards.rows["row"].tolist() == list(range(1, 13))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINE + LINE[: LINE.index("ù".encode()) + 1] + b"\n" + LINE),
        ("a.jsonl", LIST[:20] + b"\n" + LIST * 2),
        ("a.jsonl", LIST + LIST[:-3] + b",\n" + LIST),
        ("a.jsonl", b"[INFO] writing 2 rows\n" + LINE * 2),
        ("a.json", b"done.\n" + json.dumps(ROWS[:2], indent=1).encode()),
        ("a.jsonl", b'{"role": "user", "content": "a"}\n' + LINE * 2),
        ("a.json", json.dumps([row(), row("a" * 5000), row()]).encode()),
        ("a.csv", b'text,id\nOne,1\n"Two"x,2\nThree,3\n'),
    ],
    ids=range(8),
)
def test_one_bad_line_hides_no_good_row(name, content, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TEXT_BYTES", "2000")
    (tmp_path / name).write_bytes(content)
    audit = audit_dataset(load("demo"), tmp_path / name)
    assert (audit.totals["conversations"], codes(audit, "warning")) == (2, ["bad-row"])


def test_an_unknown_shape_is_one_error_that_lists_the_keys():
    with pytest.raises(TokvizError, match="no known shape, with the keys “ask” and “say”"):
        audit_dataset(load("demo"), [{"ask": "a", "say": "b"}] * 9)


@pytest.mark.parametrize(
    ("file", "shape"),
    [("alpaca", "alpaca"), ("sharegpt_tools", "sharegpt"), ("preference", "preference")],
)
def test_healthy_public_datasets_raise_no_warning(file, shape):
    audit = audit_dataset(load("demo"), data_file(f"datasets/{file}.json"), max_length=10**5)
    repeats = ["duplicate-row"] * (shape == "sharegpt")  # two of its rows are the same
    assert (audit.shape, len(audit.rows)) == (shape, 20)
    assert codes(audit) == ["trainer-differs", *repeats]


def test_a_fact_is_said_once_and_a_fault_at_its_row():
    audit = audit_dataset(load(SMOL), [row(), row(answer=""), row("tern")])
    assert codes(audit) == ["empty-reply", "text-injected"]
    assert audit.rows["codes"].tolist() == [[], ["empty-reply"], []]


def test_a_repeat_is_placed_by_its_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jsonl").write_text('\n\n{"text": "a b"}\n')
    pd.DataFrame({"text": ["c", "a b"]}).to_parquet("b.parquet")
    repeat = finding(audit_dataset(load("demo"), ["a.jsonl", "b.parquet"]), "duplicate-row")
    assert (repeat.where, "as a.jsonl:3," in repeat.problem) == ("b.parquet, row 2", True)


def test_the_nulls_that_parquet_adds(tmp_path):
    given = reported_fault("arrow-nulls-in-tools")["input"]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(given["rows"]), tmp_path / "a.parquet")
    before, after = (
        audit_dataset(load(SMOL), data, template=given["template"])
        for data in (given["rows"], tmp_path / "a.parquet")
    )
    assert (before.ok, set(codes(after, "warning"))) == (True, {"null-in-tools"})


@pytest.mark.parametrize("form", ["row", "same_row_as_strings"])
def test_a_preference_prompt_that_ends_in_a_space(form):
    given = reported_fault("dpo-prompt-boundary")["input"]
    audit = audit_dataset(load(SMOL), [given[form]], template=given["template"])
    assert set(codes(audit, "warning")) == {"boundary-merge"}


def test_both_answers_are_audited():
    pair = {"prompt": "Is ice cold?", "chosen": " Yes", "rejected": " No"}
    assert audit_dataset(load(SMOL), [pair]).findings == []
    assert codes(audit_dataset(load(SMOL), [pair | {"rejected": " Yes"}])) == ["chosen-is-rejected"]
    marked = audit_dataset(load(SMOL), [pair | {"rejected": " No [/INST]"}])
    assert finding(marked, "foreign-marker").where == "row 1, rejected, character 17"


def test_with_no_length_given_rows_that_trl_would_cut_are_not_checked(run, tmp_path, monkeypatch):
    rows = [{"text": "tide " * 1500}, {"text": "tide"}]
    audit = tokviz.audit_dataset(load(SMOL), rows)
    (gap,) = (each for each in audit.not_checked if "1,024" in each)
    assert ("1 of 2 rows" in gap, "max_length=" in gap, audit.ok) == (True, True, True)
    assert "1,024" not in " ".join(tokviz.audit_dataset(load(SMOL), rows[1:]).not_checked)
    assert "1,024" not in " ".join(
        tokviz.audit_dataset(load(SMOL), rows, max_length=2048).not_checked
    )
    assert not tokviz.audit_dataset(load(SMOL), rows, max_length=1024).ok


def test_an_audit_asks_for_its_tokenizer(run, monkeypatch):
    monkeypatch.delenv("DEFAULT_TOKENIZER_NAME", raising=False)
    status, _, errors = run("audit", "-", stdin=b'{"text": "a"}')
    assert (status, "with -t" in errors) == (2, True)
    monkeypatch.setenv("DEFAULT_TOKENIZER_NAME", "demo")
    assert run("audit", "-", stdin=b'{"text": "a"}')[0] == 0


def test_an_audit_without_the_weights_is_not_green():
    audit = tokviz.audit_dataset(load(SMOL), [{"text": "tide"}])
    assert audit.verdict.startswith("Only partly checked")
    assert f"hf download {SMOL}" in audit.not_checked[0]


def test_the_library_ignores_codes_and_allows_cut_rows_as_the_command_does():
    rows = [{"text": "a"}, {"text": ""}, {"text": "b " * 50}, {"text": "c"}]
    strict = audit_dataset(load(GPT2), rows, max_length=8)
    assert set(codes(strict, "warning")) == {"empty-reply", "over-max-length"}
    options = {"max_length": 8, "ignore": ["empty-reply"]}
    assert not audit_dataset(load(GPT2), rows, max_cut=0.2, **options).ok
    lenient = audit_dataset(load(GPT2), rows, max_cut=0.25, **options)
    assert (lenient.ok, lenient.verdict.startswith("Within the tolerance")) == (True, True)
