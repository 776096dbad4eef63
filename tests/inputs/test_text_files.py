import codecs
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokviz import TokvizError
from tokviz.inputs.text_files import decode, open_text, read
from tokviz.settings import Limit

TEXT = " Café “naïve” – €5\r\n\r\nlast line \n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_usual_encoding_gives_the_same_text(encoding):
    text, notice = decode(TEXT.encode(encoding), "a.txt")
    assert text == TEXT
    assert bool(notice) == (not encoding.startswith("utf-8"))


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("Лодка отходит утром", "cp1251", "Windows-1251"),
        ("船は朝に出ます", "shift_jis", "Shift-JIS"),
        ("Zażółć gęślą jaźń, prom odpływa", "cp1250", "Windows-1250"),
    ],
)
def test_another_encoding_is_named_and_can_be_overruled(text, encoding, name):
    found, notice = decode(text.encode(encoding), "a.txt")
    assert (found, f"read as {name}" in notice) == (text, True)
    overruled = decode(text.encode(encoding), "a.txt", "latin-1")
    assert overruled == (text.encode(encoding).decode("latin-1"), None)


@given(st.text() | st.text("\0a\x1b+-é"))
def test_valid_utf8_always_reads_as_utf8(text):
    expected = text.removeprefix("\ufeff")
    assert decode(text.encode(), "a.txt").text == expected
    if not text.startswith("PK"):
        assert open_text(io.BytesIO(text.encode()), "a.txt", newline="")[0].read() == expected


def test_an_unknown_encoding_is_refused():
    with pytest.raises(TokvizError, match="“zip” is not an encoding"):
        decode(b"a", "a.txt", "zip")


@pytest.mark.parametrize(
    "data",
    [
        "Café ".encode() + "Café".encode("cp1252"),
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff",
        codecs.BOM_UTF16_LE + b"a",
    ],
)
def test_what_would_be_misread_is_refused(data):
    with pytest.raises(TokvizError, match=r"a\.txt is not text.*Save it"):
        decode(data, "a.txt")


def test_the_limit_is_on_the_text_not_on_its_encoding():
    limit = Limit("TOKVIZ_EXAMPLE", 4, "bytes")
    assert read(io.BytesIO("four".encode("utf-32")), "a.txt", limit).text == "four"
    for data in (b"fiver", b"\xff" * 100):
        with pytest.raises(TokvizError, match="limit of 4 bytes"):
            read(io.BytesIO(data), "a.txt", limit)
