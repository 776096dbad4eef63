import json
import tracemalloc
import unicodedata

import pandas as pd
import pytest
from click.testing import CliRunner
from tokenizers import AddedToken

from tests.support import ALBERT, BERT, GPT2, SMOL, T5, XLMR, data_file, load, reference
from tokviz import TokvizError, add_tokens, measure_corpus, tokenize
from tokviz.cli.corpus import corpus
from tokviz.display.tables.premiums import heat_map
from tokviz.explore.corpus.measure import measure
from tokviz.explore.corpus.ranking import ranked, table_of, with_premium
from tokviz.inputs.documents import Documents, distinct_names
from tokviz.ui.examples.texts import PARALLEL

TEXTS = ["NA", " Café, “hot”\x04", "船は 🙂", "007"]

# Petrov, La Malfa, Torr and Bibi (2023), arXiv:2305.15425: characters, GPT-2 and XLM-RoBERTa.
PUBLISHED = {
    "eng_Latn": (259170, 52567, 59656),
    "pol_Latn": (274970, 141182, 70891),
    "jpn_Jpan": (113611, 157858, 66414),
    "hin_Deva": (258472, 392092, 74861),
}


@pytest.mark.slow
@pytest.mark.parametrize("language", PUBLISHED)
def test_the_published_table(language, tmp_path):
    parts = (
        data_file(f"flores/{language}.{part}").read_text(encoding="utf-8")
        for part in ("dev", "devtest")
    )
    (tmp_path / "all.txt").write_text(" ".join(parts).replace("\n", " "), encoding="utf-8")
    table = measure_corpus([load(GPT2), load(XLMR)], [tmp_path / "all.txt"])
    assert (table["characters"][0], *table["tokens"]) == PUBLISHED[language]


WRITERS = {
    "a.txt": lambda path: path.write_bytes("\r\n\r\n".join(TEXTS).encode("utf-16")),
    "a.csv": lambda path: pd.DataFrame({"n": 1, "body": TEXTS}).to_csv(
        path, sep=";", encoding="utf-8-sig"
    ),
    "a.tsv": lambda path: pd.DataFrame({"body": TEXTS, "n": 1}).to_csv(path, sep="\t", index=False),
    "a.jsonl": lambda path: path.write_text(
        "\n".join(json.dumps({"n": 1, "body": each}) for each in [*TEXTS, None])
    ),
    "a.parquet": lambda path: pd.DataFrame({"n": 1, "body": TEXTS}).to_parquet(path),
}


@pytest.mark.filterwarnings("ignore:These files are read as plain text", "ignore:Skipped in")
@pytest.mark.filterwarnings("ignore:.* was read as UTF-16")
@pytest.mark.parametrize("file", WRITERS)
def test_every_format_counts_as_tokenize_does(file, tmp_path):
    WRITERS[file](tmp_path / file)
    tokenizers = [load(BERT), load(SMOL), load(T5)]
    table = measure_corpus(tokenizers, [tmp_path / file], lines=True, column="body")
    for tokenizer, row in zip(tokenizers, table.itertuples(), strict=True):
        results = [tokenize(tokenizer, text, add_special_tokens=False) for text in TEXTS]
        lengths = sorted(map(len, results))
        assert (row.documents, row.bytes, row.tokens) == (
            4,
            len("".join(TEXTS).encode()),
            sum(lengths),
        )
        assert row.lost_chars == sum(result.lost_chars for result in results) > 0
        assert (row.tokens_p50, row.tokens_p100) == (lengths[1], lengths[3])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y\n1,2", "several columns. Choose one of “x” and “y”"),
        ("a.jsonl", '{"text": "a"}\n{"text": 5}', "no text under “text” at line 2"),
        ("a.jsonl", '{"text": "a"}\n{oops', "Line 2 of .* is not valid JSON"),
        ("a.parquet", "oops", "cannot be read as Parquet"),
        ("a.txt", "a" * 16_000_001, "a document to a line"),
        ("a.txt", None, "cannot be read"),
    ],
    ids=range(6),
)
def test_refusals(name, content, message, tmp_path):
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(TokvizError, match=message):
        measure_corpus([load("demo")], [tmp_path / name])


def sample():
    return [Documents(*each) for each in PARALLEL.items()]


def test_a_tokenizer_that_loses_text_never_wins():
    table = with_premium(measure([load(T5), load(GPT2)], sample()), "English")
    japanese = ranked(table).query("file == 'Japanese'")
    assert list(japanese["tokenizer"]) == [GPT2, T5]
    assert japanese["tokens"].iloc[0] > japanese["tokens"].iloc[1]
    assert japanese["premium"].iloc[0] == japanese["tokens"].iloc[0] / table["tokens"][1]


def accents(text):
    return sum(unicodedata.combining(each) > 0 for each in unicodedata.normalize("NFD", text))


@pytest.mark.parametrize("name", [GPT2, BERT, ALBERT])
@pytest.mark.parametrize("text", ["Sąd i sad, śnieg", "Cafe\u0301 näive", "Plain  Words"])
def test_changed_characters_are_those_whose_accent_does_not_decode(name, text):
    wrapper = reference(name)
    decoded = wrapper.decode(wrapper(text, add_special_tokens=False)["input_ids"])
    row = measure([load(name)], [Documents("a", [text, text])]).iloc[0]
    assert row["changed_chars"] == 2 * (accents(text) - accents(decoded))
    assert ("case" in row["changes"]) == (name != GPT2)
    alone = table_of([tokenize(load(name), text, add_special_tokens=False)]).iloc[0]
    assert (2 * alone["changed_chars"], alone["changes"]) == (row["changed_chars"], row["changes"])


@pytest.mark.parametrize("text", ["Sąd wydał wyrok.", "バスとパス", "Sąd wydał\x04\x04 wyrok."])
def test_a_tokenizer_that_strips_accents_never_ranks_above_one_that_keeps_them(text):
    tokenizers = [load(BERT), load(SMOL)]
    one_text = table_of([tokenize(each, text, add_special_tokens=False) for each in tokenizers])
    for table in (measure(tokenizers, [Documents("a", [text])]), one_text):
        assert table["tokens"][0] < table["tokens"][1]
        assert list(ranked(table)["tokenizer"]) == [SMOL, BERT]


def test_losing_the_accented_letters_is_not_keeping_them_and_case_does_not_count():
    table = ranked(measure([load(T5), load(BERT), load(GPT2)], sample()))
    assert list(table.query("file == 'Japanese'")["tokenizer"]) == [GPT2, BERT, T5]
    table = ranked(measure([load(GPT2), load(BERT)], [Documents("a", ["HELLO WORLD"])]))
    assert table[["tokenizer", "changed_chars", "changes"]].iloc[0].tolist() == [BERT, 0, "case"]


def test_an_extended_tokenizer_has_its_own_name_and_may_keep_an_accent():
    extended = add_tokens(load(BERT), [AddedToken("sąd", normalized=False)])
    table = measure([load(BERT), extended], [Documents("a", ["sąd są"])])
    assert table[["tokenizer", "changed_chars"]].to_numpy().tolist() == [
        [BERT, 2],
        [f"{BERT} + 1 added token", 1],
    ]


def test_the_heat_map_names_the_harm():
    cells, styles = heat_map(with_premium(measure([load(BERT), load(GPT2)], sample()), "English"))
    assert list(cells.columns) == ["bert-base-uncased", "gpt2"]
    assert list(cells.loc["English"]) == ["1.00×", "1.00×"]
    assert cells.loc["Polish", "bert-base-uncased"].endswith("% changed")
    assert ["#d3d5dc" in each for each in styles.loc["Polish"]] == [True, False]


@pytest.mark.parametrize(
    ("name", "content", "column", "documents", "skipped"),
    [
        ("a.csv", "id,sentence\nq1,The ferry leaves.\nq2,It is late.", "sentence", 2, 0),
        ("a.csv", "ID,TEXT,title\n1,a,Two words", "TEXT", 1, 0),
        ("a.csv", "id,文\nq1,船は朝に出ます", "文", 1, 0),
        ("a.jsonl", '{"id": "a"}\n{"id": "b", "text": "Hi"}', "text", 1, 1),
        ("a.csv", "sentence\nI came; I saw\nRain; wind", "sentence", 2, 0),
    ],
)
def test_the_column_of_prose_is_taken_and_named(
    name, content, column, documents, skipped, tmp_path
):
    (tmp_path / name).write_text(content, encoding="utf-8")
    notices = []
    row = measure_corpus(["demo"], [tmp_path / name], on_notice=notices.append).iloc[0]
    assert (row["column"], row["documents"], row["skipped"]) == (column, documents, skipped)
    assert f"its column “{column}”" in notices[0] or "read as one column" in notices[0]
    assert ("1 row with nothing under" in notices[-1]) == bool(skipped)


def test_two_columns_of_prose_are_not_guessed_between(tmp_path):
    (tmp_path / "a.csv").write_text("question,answer\nIs it late?,It is not.")
    with pytest.raises(TokvizError, match="Choose one of “question” and “answer”"):
        measure_corpus(["demo"], [tmp_path / "a.csv"])


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.txt", "ok\nLONG\nok", "line 2"),
        ("a.csv", "text\nok\nLONG\nok", "line 3"),
        ("a.jsonl", '{"text": "ok"}\n{"text": "LONG"}\n{"text": "ok"}', "line 2"),
        ("a.json", '[\n{"text": "ok"},\n{"text": "LONG"},\n{"text": "ok"}\n]', "line 3"),
    ],
)
def test_an_oversized_document_is_named_and_the_run_goes_on(
    name, content, place, tmp_path, monkeypatch
):
    monkeypatch.setenv("TOKVIZ_MAX_TEXT_BYTES", "1000")
    (tmp_path / name).write_text(content.replace("LONG", "x" * 20_000_000))
    tokenizer, notices = load("demo"), []
    tracemalloc.start()
    table = measure_corpus([tokenizer], [tmp_path / name], lines=True, on_notice=notices.append)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (table["documents"][0], place in notices[0], peak < 15_000_000) == (2, True, True)


def measured(path, content, **options):
    path.write_text(content, encoding="utf-8")
    notices = []
    row = measure_corpus(["demo"], [path], on_notice=notices.append, **options).iloc[0]
    return row, " ".join(notices)


def test_a_table_with_no_header_keeps_its_first_row(tmp_path):
    path = tmp_path / "a.csv"
    for options in ({}, {"column": "column 2"}):
        row, said = measured(path, "1,The ferry leaves.\n2,It is late.", **options)
        assert (row["documents"], row["column"], "no header" in said) == (2, "column 2", True)
    row, said = measured(path, "Hello\nworld")
    assert (row["documents"], "taken as its header" in said) == (1, True)
    assert measured(path, "Hello\nworld", header=False)[0]["documents"] == 2
    assert measured(path, "Your view?\nIt is late.", column="Your view?")[0]["documents"] == 1
    result = CliRunner().invoke(corpus, ["-t", "demo", "--json", "--no-header", str(path)])
    assert json.loads(result.stdout)[0]["documents"] == 2


CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello there"}]
PARTS = [{"type": "image"}, {"type": "text", "text": "Hi"}]
SHAREGPT = [("human", "Hi"), ("function_call", "{}"), ("gpt", "Hello there")]


@pytest.mark.parametrize(
    "chat",
    [
        CHAT,
        {"prompt": "The first question.", "messages": CHAT},
        {"messages": [{"role": "user", "content": PARTS}, {"role": "assistant"}, CHAT[1]]},
        {"messages": json.dumps(CHAT)},
        {"conversations": [{"from": who, "value": text} for who, text in SHAREGPT]},
    ],
)
def test_a_conversation_is_measured_on_the_text_of_its_messages(chat, tmp_path):
    row, said = measured(tmp_path / "a.jsonl", f"{json.dumps(chat)}\n" * 2)
    alone = tokenize(load("demo"), "Hi\nHello there", add_special_tokens=False)
    assert (row["documents"], row["characters"], row["tokens"]) == (2, 28, 2 * len(alone))
    assert f"the text of the messages under “{row['column']}”" in said


def test_files_of_one_name_are_told_apart(tmp_path):
    names = ["a.txt", "a.txt", "a (2).txt", "b.v1.csv.gz", "b.v1.csv.gz", "c", "c"]
    assert distinct_names(names)[1::3] == ["a (3).txt", "b.v1 (2).csv.gz"]
    assert distinct_names(names)[-1] == "c (2)"
    paths = [tmp_path / folder / "train.txt" for folder in ("en", "pl")]
    for path in paths:
        path.parent.mkdir()
        path.write_text("Hello")
    assert measure_corpus(["demo"], paths)["file"].tolist() == list(map(str, paths))


def test_an_empty_file_has_no_premium():
    table = pd.DataFrame(
        {"file": ["a", "b"], "tokenizer": "t", "tokens": [8, 0], "characters": [9, 0]}
    )
    assert with_premium(table, "a")["premium"].fillna(-1).tolist() == [1, -1]
