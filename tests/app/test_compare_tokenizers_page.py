import json

from tests.app.reading import said
from tests.support import BERT, GPT2, ROBERTA, SMOL, T5
from tokviz.inputs.uploads import Upload
from tokviz.ui.server import large_inputs
from tokviz.ui.shell import links


def chart_order(app):
    (chart,) = app.get("vega_lite_chart")
    return json.loads(chart.proto.spec)["encoding"]["y"]["sort"]


def test_the_chart_follows_the_ranking(open_app):
    link = links.encode({"other_tokenizers": [BERT], "tokenizers_text": "HELLO WORLD"})
    app = open_app("compare_tokenizers", tokenizer=GPT2, share=link)
    assert chart_order(app) == ["bert-base-uncased", "gpt2"]
    app.text_area("tokenizers_text").set_value("sąd").run()
    assert chart_order(app) == ["gpt2", "⚠ bert-base-uncased"]
    assert "strips the accent from 1 character" in said(app.markdown)


def test_one_failure_in_the_sidebar_and_in_the_list_is_one_error(open_app, hub):
    link = links.encode({"other_tokenizers": ["acme/missing", "demo"]})
    app = open_app("compare_tokenizers", tokenizer="acme/missing", share=link)
    assert (len(app.error), chart_order(app)) == (1, ["demo"])


def test_the_extended_tokenizer_stands_beside_the_plain_one(open_app):
    state = {"other_tokenizers": [], "apply_added_tokens": True, "tokenizers_text": "<|node|>"}
    app = open_app("compare_tokenizers", tokenizer=GPT2, share=links.encode(state))
    assert chart_order(app) == ["gpt2 + 2 added tokens", "gpt2"]


def test_a_click_does_not_tokenize_a_large_text_again_for_the_longest_lineup(open_app, monkeypatch):
    state = {"other_tokenizers": ["demo", BERT, T5, SMOL, ROBERTA], "apply_added_tokens": True}
    app = open_app("compare_tokenizers", tokenizer=GPT2, share=links.encode(state))
    turns = []
    monkeypatch.setattr(large_inputs, "take_turn", turns.append)
    app.text_area("tokenizers_text").set_value("The ferry leaves. " * 1200).run()
    assert len(chart_order(app)) == 7
    assert turns
    turns.clear()
    app.run()
    assert not turns


def test_each_file_has_its_own_column_and_one_that_fails_is_named(open_app):
    link = links.encode({"other_tokenizers": [], "tokenizers_tab": "corpora"})
    app = open_app("compare_tokenizers", tokenizer="demo", share=link)
    files = {
        "a.csv": b"id,sentence\n1,The ferry leaves.",
        "b.csv": b"id,body\n1,It is late.",
        "c.csv": b"question,answer\nIs it?,It is.",
        "d.parquet": b"oops",
    }
    app.main.file_uploader[0].set_value([(*each, "text/plain") for each in files.items()])
    app.session_state["tokenizers_tab"] = "Languages and corpora"
    app.run()
    measured = app.dataframe[-1].value
    assert measured[["file", "column"]].to_numpy().tolist() == [
        ["a.csv", "sentence"],
        ["b.csv", "body"],
    ]
    assert ("c.csv" in said(app.info), "d.parquet" in said(app.error)) == (True, True)


def measure(open_app, *files):
    link = links.encode({"other_tokenizers": [], "tokenizers_tab": "corpora"})
    app = open_app("compare_tokenizers", tokenizer="demo", share=link)
    app.session_state["corpus_files"] = [Upload.of(*each) for each in files]
    return app


def counts(app):
    app.session_state["tokenizers_tab"] = "Languages and corpora"
    assert not app.run().exception
    return app.dataframe[-1].value[["file", "documents"]].to_numpy().tolist()


def test_two_files_of_one_name_are_both_measured(open_app):
    app = measure(open_app, ("train.txt", b"One"), ("train.txt", b"Two\nlines"))
    assert counts(app) == [["train.txt", 1], ["train (2).txt", 2]]
    assert "the one of 9 bytes" in said(app.info)


def test_chats_and_tables_with_no_header_are_measured(open_app):
    chat = b'{"messages": [{"role": "user", "content": "Hi"}]}'
    files = ("a.csv", b"It is late.\nIt rains."), ("b.csv", b"ship\nyard"), ("*c*.jsonl", chat)
    app = measure(open_app, *files)
    assert counts(app) == [["a.csv", 2], ["b.csv", 1], ["*c*.jsonl", 1]]
    for notice in ("a.csv seems to have no header", "b.csv is taken as", "text of the messages"):
        assert notice in said(app.info)
    assert app.table[0].value["file"].iloc[-1] == r"\*c\*\.jsonl"  # st.table reads Markdown
    (switch,) = (each for each in app.toggle if "b.csv" in each.label)
    switch.set_value(False)
    assert counts(app)[1] == ["b.csv", 2]


def test_a_typed_name_is_added_once_and_only_if_there_is_room(open_app, hub):
    names = ["demo", "acme/a", "acme/b", "acme/c"]
    link = links.encode({"other_tokenizers": names})
    app = open_app("compare_tokenizers", tokenizer="demo", share=link)
    for name in ("demo", " acme/d ", "acme/e"):
        app.text_input("other_tokenizers_typed").set_value(name)
        next(button for button in app.button if button.label == "Add").click().run()
    assert app.multiselect("other_tokenizers").value == [*names, "acme/d"]
    assert "the list is full" in said(app.error)
