"""tokviz with the real datasets library."""

import re

import pytest

import tokviz
from tests.support import ROOT, load
from tests.training.trainers import turns

datasets = pytest.importorskip("datasets")

ROWS = [{"messages": turns(f"Why {number}", "So")} for number in range(6)]


def test_the_example_in_the_docs_after_a_render_in_the_parent(caplog):
    section = (ROOT / "docs/datasets.md").read_text().partition("## In your own pipeline")[2]
    (code,) = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    tokviz.render_chat(load("demo"), ROWS[0]["messages"])
    exec(code, names := {})
    own = tokviz.render_chat(load("demo"), names["messages"])
    assert list(names["data"]["input_ids"]) == [own.ids] * 4
    assert "couldn't be hashed" not in caplog.text


def test_what_it_saves(tmp_path):
    data = datasets.Dataset.from_list(ROWS)
    data.save_to_disk(tmp_path / "one", num_shards=2)
    datasets.DatasetDict(train=data, few=data.select([0])).save_to_disk(tmp_path / "two")
    data.to_csv(tmp_path / "a.csv")

    def audit(given, **options):
        return tokviz.audit_dataset(load("demo"), given, **options)

    assert audit(tmp_path / "one").totals == audit(tmp_path / "two").totals == audit(ROWS).totals
    assert audit(tmp_path / "two", split="few").totals == audit(ROWS[:1]).totals
    assert "to_csv" in audit(tmp_path / "a.csv").findings[0].message
