import csv
import io

import pytest
from hypothesis import strategies as st

from tests.support import given_any
from tokviz import TokvizError
from tokviz.inputs.tables import read_table

ROWS = [["NA", "007"], [" x", "Café, “hot”; 5 €"], ['say "hi"\nthen go', ""], ["a", "b "]]


def saved(rows, encoding="utf-8", before="", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return (before + text.getvalue()).encode(encoding)


def read(data, **options):
    table = read_table(io.BytesIO(data), "t.csv", **options)
    return table.columns, list(table.rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "before", ["", "\r\n", "My pairs\r\n\r\n", "My pairs{0}\r\n{0}\r\n", "sep={0}\r\n"]
)
def test_every_way_of_saving_gives_the_same_cells(encoding, delimiter, before):
    rows = [["a", "b"], *ROWS[:2], [], ["", ""], *ROWS[2:]]
    data = saved(rows, encoding, before.format(delimiter), delimiter=delimiter)
    assert read(data) == (["a", "b"], [*ROWS[:2], ["", ""], *ROWS[2:]])


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'a\tb\n"Hi," she said\tx\n', (["a", "b"], [['"Hi," she said', "x"]])),
        (
            b"a;b\nwell, yes;no\nso, no;yes\n",
            (["a", "b"], [["well, yes", "no"], ["so, no", "yes"]]),
        ),
        (b",a,a\n0,x,y\n", (["column 1", "a", "a (column 3)"], [["0", "x", "y"]])),
        (
            b"text\nwell, yes\nno\nmaybe\nso\n",
            (["text"], [["well, yes"], ["no"], ["maybe"], ["so"]]),
        ),
        (b"text\na;b\nc;d\n", (["text"], [["a;b"], ["c;d"]])),
        (b"My text\nI came; I saw.\n", (["My text"], [["I came; I saw."]])),
        (b"Pairs\ngood;bad\nx;y\n", (["good", "bad"], [["x", "y"]])),
        (b"```csv\na,b\nx,y\n```\n", (["a", "b"], [["x", "y"]])),
        (b"a,b,\rx,y,\r", (["a", "b"], [["x", "y"]])),
    ],
)
def test_layouts(data, expected):
    assert read(data) == expected


def test_what_was_left_out_or_may_surprise_is_said():
    title, spaces = read_table(io.BytesIO(b"My pairs\na, b\nx, y\n"), "t.csv").notices
    assert ("“My pairs”" in title, "space after each separator" in spaces) == (True, True)


def test_no_header():
    assert read(b"x,y\n", has_header=False) == (["column 1", "column 2"], [["x", "y"]])
    (spaces,) = read_table(io.BytesIO(b"x, y\n"), "t.csv", has_header=False).notices
    assert "space after each separator" in spaces


@pytest.mark.parametrize(
    ("data", "has_header", "is_said"),
    [
        ("He runs.,He run.\nI am.,I is.", False, True),
        ("Is it late?\nIt is", False, True),
        ("船は朝に出ます。\n雨です。", False, True),
        ("1;nurse;doctor\n2;king;queen", False, True),
        ("n/a,It is late.\n2,It rains.", False, True),
        ("good film,pos\nbad film,neg\nfine,pos", False, True),
        ("nurse,doctor\nking,queen", True, True),
        ("Hello\nThe ferry leaves.", True, True),
        (",0,1\n0,He runs.,He run.", True, True),
        ("Nr.,Satz\n1,Es regnet.", True, True),
        ("n,Satz\n1,Es regnet.", True, False),
        ("word_a,word_b\nking,queen", True, False),
        ("Text\nThe ferry leaves.", True, False),
    ],
)
def test_a_header_is_guessed_and_any_doubt_is_said(data, has_header, is_said):
    table = read_table(io.BytesIO(data.encode()), "t.csv", has_header=None)
    assert len(list(table.rows)) == len(data.splitlines()) - has_header
    assert (table.has_header, bool(table.notices)) == (has_header, is_said)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"a,b;c\nd,e;f\n", "ambiguous: commas and semicolons.*sep=;"),
        (b"a,b\nx,y\nwell, yes,no\n", "Line 3 .* has 3 cells"),
        (b'a,b\nx,y\n"open,z\nq,r\n', "line 3 .* quote that is not closed"),
        (b"PK\x03\x04....", "workbook"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(TokvizError, match=message):
        read(data)


cells = st.text("ab ", min_size=1, max_size=3) | st.just('"a;b"')
tables = st.lists(st.lists(cells, min_size=2, max_size=3).map(";".join), min_size=1, max_size=4)


@given_any(
    st.binary()
    | st.text('ab,;\t"\r\n |').map(str.encode)
    | tables.map(lambda lines: "\n".join(["x;y;z", *lines]).encode())
    | tables.map(lambda lines: "\r\n".join(["x;y;z", *lines]).replace(";", "\t").encode()),
    lambda data: read(data)[1],
)
def test_any_file_gives_even_rows_or_a_message(data, rows):
    assert {len(row) for row in rows} == {len(read(data)[0])}
