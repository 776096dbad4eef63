import json

import pandas as pd
import pytest

from tests.support import BERT, GPT2, SMOL, T5, XLMR, data_file, load
from tokviz import TokvizError, measure_corpus, tokenize
from tokviz.analysis.corpus import measure, ranked, with_premium
from tokviz.analysis.vocabulary import by_script, search, vocabulary_table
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


@pytest.mark.filterwarnings("ignore:These files are read as plain text")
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
        ("a.txt", "a" * 2_000_001, "a document to a line"),
        ("a.txt", None, "cannot be read"),
    ],
    ids=range(6),
)
def test_refusals(name, content, message, tmp_path):
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(TokvizError, match=message):
        measure_corpus([load("demo")], [tmp_path / name])


def test_a_tokenizer_that_loses_text_never_wins():
    table = with_premium(measure([load(T5), load(GPT2)], PARALLEL.items()), "English")
    japanese = ranked(table).query("file == 'Japanese'")
    assert list(japanese["tokenizer"]) == [GPT2, T5]
    assert japanese["tokens"].iloc[0] > japanese["tokens"].iloc[1]
    assert japanese["premium"].iloc[0] == japanese["tokens"].iloc[0] / table["tokens"][1]


def test_the_vocabulary_is_searched_by_readable_text_and_by_id():
    table = vocabulary_table(load(GPT2))
    assert (len(table), by_script(table)["tokens"].sum()) == (50257, 50257)
    assert table.iloc[995].tolist() == [
        995,
        " world",
        "Ġworld",
        "20 77 6f 72 6c 64",
        6,
        "Latin",
        "regular",
    ]
    assert "Ã©" in search(table, "é")["piece"].tolist()
    assert 6894 in search(table, "world")["id"].tolist()
    assert 6894 not in search(table, " world")["id"].tolist()
    assert (
        search(table, "995")["id"].tolist()[:1]
        == search(table, "Ġworld")["id"].tolist()[:1]
        == [995]
    )
    assert search(table, "10-12")["id"].tolist() == [10, 11, 12]
    assert search(table, "", kinds=["special"])["text"].tolist() == ["<|endoftext|>"]
    assert search(table, "12520", scripts=["Parts of characters"])["text"].tolist() == [
        " \\xf0\\x9f"
    ]
    assert search(table, "の", scripts=["Hiragana"])["text"].iloc[0] == "の"


def test_a_leading_space_finds_the_start_of_a_word_in_wordpiece():
    assert search(vocabulary_table(load(BERT)), " ship")["piece"].iloc[0] == "ship"
