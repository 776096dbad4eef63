import json

import pytest

from tests.app.reading import said
from tokviz.ui.parts import charts

GOOD = b'{"text": "a"}\n'


def audit(open_app, files):
    app = open_app("audit_data", tokenizer="demo")
    listed = [(name, content, "text/plain") for name, content in files.items()]
    assert not app.main.file_uploader[0].set_value(listed).run().exception
    return app


def test_the_histogram_counts_a_preference_pair_once(open_app, monkeypatch):
    drawn = []
    monkeypatch.setattr(charts, "length_histogram", lambda lengths, _: drawn.append(lengths))
    pair = json.dumps({"prompt": "a", "chosen": " b", "rejected": " c d"})
    audit(open_app, {"a.jsonl": f"{pair}\n".encode() * 3})
    assert len(drawn[-1]) == 3


def test_with_several_files_a_row_names_its_own(open_app):
    app = audit(open_app, {"a.jsonl": GOOD * 2, "b.jsonl": GOOD})
    assert app.dataframe[0].value["file"].tolist() == ["a.jsonl", "a.jsonl", "b.jsonl"]
    app.session_state["audit_row"] = 3
    assert "**Row 3** · b.jsonl:1" in said(app.run().markdown)


@pytest.mark.parametrize(
    ("name", "before", "bad"),
    [
        ("b.jsonl", GOOD, '{"text": oops}'),
        ("b.jsonl", GOOD, '{"messages": []}'),
        ("b.csv", b"id,text\n" + b"1,a\n" * 20, "2,too,many"),
    ],
)
def test_a_bad_row_shows_its_text(open_app, name, before, bad):
    app = audit(open_app, {"a.jsonl": GOOD, name: before + f"{bad}\n".encode()})
    assert [each.value for each in app.code] == [bad]


def test_an_unknown_shape_offers_the_choice_of_columns(open_app):
    app = open_app("audit_data", tokenizer="demo")
    app.main.file_uploader[0].set_value(("d.csv", b"id,body\n1,Low tide\n", "text/csv")).run()
    assert "no known shape" in said(app.error)
    app.main.selectbox[0].set_value("A text").run()
    (column,) = (each for each in app.selectbox if each.label == "text")
    assert "No fault was found" in said(column.set_value("body").run().markdown)
    app.main.file_uploader[0].set_value(("e.jsonl", GOOD, "text/plain")).run()
    assert (app.main.selectbox[0].value, list(app.error)) == ("What their names say", [])


def test_a_large_row_waits_for_its_turn_of_memory(open_app, monkeypatch):
    turns = []
    monkeypatch.setattr("tokviz.ui.server.large_inputs.take_turn", turns.append)
    audit(open_app, {"a.jsonl": json.dumps({"text": "a " * 20_000}).encode()})
    assert max(turns) > 40_000


def test_keeping_says_why_there_is_no_file(open_app):
    app = audit(open_app, {"a.jsonl": b'{"text": ""}'})
    app.menu_button[0].click("As they are").run()
    assert "nothing to download" in said(app.error)
    app = audit(open_app, {"a.jsonl": GOOD + b'{"text": ""}'})
    assert "Kept 1 row in kept" in said(app.menu_button[0].click("As they are").run().caption)
