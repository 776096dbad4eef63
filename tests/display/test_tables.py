import csv
import io
import json
import weakref
from dataclasses import replace

import pandas as pd
import pytest

from tests.support import BERT, GPT2, ROBERTA, T5, load
from tokviz import tokenize
from tokviz.display import snippets
from tokviz.display.spreadsheet import to_csv
from tokviz.display.tables import tokenizers as details
from tokviz.display.tables.tokens import TokenColumns


def token_table(result):
    return TokenColumns(result).table()


def test_a_split_character_shows_its_bytes():
    table = token_table(tokenize(load(GPT2), "crab 🦀"))
    assert list(table["bytes"]) == ["63 72", "61 62", "20 f0 9f", "a6", "80"]
    assert list(table["text"]) == ["cr", "ab", " \\xf0\\x9f", "\\xa6", "\\x80"]
    assert list(table["piece"]) == ["cr", "ab", "ĠðŁ", "¦", "Ģ"]


def test_rows():
    table = token_table(tokenize(load(BERT), "Tides 🙂"))
    assert table.pop("word").fillna(-1).tolist() == [-1, 0, 1, -1]
    assert table.pop("type").tolist() == [0] * 4
    assert table.to_numpy().tolist() == [
        [0, 101, "[CLS]", "", "5b 43 4c 53 5d", 0, 0, "inserted"],
        [1, 22487, "tides", "Tides", "74 69 64 65 73", 0, 5, "regular"],
        [2, 100, "[UNK]", "🙂", "5b 55 4e 4b 5d", 6, 7, "unknown"],
        [3, 102, "[SEP]", "", "5b 53 45 50 5d", 7, 7, "inserted"],
    ]
    assert token_table(tokenize(load(GPT2), "")).empty


def test_what_a_download_button_keeps_does_not_hold_the_table():
    kept = TokenColumns(tokenize(load(GPT2), "The ferry leaves."))
    table = weakref.ref(kept.table())
    assert table() is None


def test_json_is_exact():
    result = tokenize(load(GPT2), '=1 "a"\r\n')
    document = json.loads(TokenColumns(result).to_json())
    assert "".join(token["text"] for token in document["tokens"]) == document["text"] == result.text
    assert document["ids"] == result.ids


def test_csv_holds_no_formula():
    cells = ["=1+1", " @x", "-a", "\t", "a\r\nb", "NA", "é"]
    data = to_csv(pd.DataFrame({"=cell": cells, "number": -1}))
    rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    assert [row[0] for row in rows] == [
        "'=cell",
        "'=1+1",
        "' @x",
        "'-a",
        "'\t",
        "a\r\nb",
        "NA",
        "é",
    ]
    assert rows[1][1] == "-1"


def test_details():
    facts = dict(details.facts_table(load(T5)).to_numpy())
    assert (facts["Class"], facts["Algorithm"]) == ("T5Tokenizer", "Unigram")
    assert details.special_tokens_table(load(GPT2)).to_numpy().tolist() == [
        ["<|endoftext|>", 50256, "bos, eos, unk"]
    ]
    unlimited = replace(load(GPT2), max_length=None)
    assert dict(details.facts_table(unlimited).to_numpy())["Maximum length"] == "not set"


@pytest.mark.parametrize("name", [ROBERTA, "demo"])
@pytest.mark.parametrize("text", ["", "'''\"\"\" \\n {x}\r\n<s><|im_end|>\0 🦀", "a\r\n" * 1000])
@pytest.mark.parametrize("flag", [False, True])
def test_the_snippet_gives_the_same_ids(name, text, flag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / snippets.TEXT_FILE).write_bytes(text.encode())
    result = tokenize(load(name), text, add_special_tokens=flag, split_special_tokens=not flag)
    names = {}
    exec(snippets.tokenizing(result), names)
    assert names["ids"] == result.ids


def test_the_escape_in_a_csv_can_be_undone():
    cells = ["-", "'-", "''", "'s", "a"]
    _, *rows = csv.reader(io.StringIO(to_csv(pd.DataFrame({"cell": cells})).decode("utf-8-sig")))
    assert [cell.removeprefix("'") for (cell,) in rows] == cells
