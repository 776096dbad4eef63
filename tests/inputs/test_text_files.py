import codecs
import io

import pytest

from tokviz import TokvizError
from tokviz.inputs.text_files import decode, read
from tokviz.settings import Limit

TEXT = " Café “naïve” – €5\r\n\r\nlast line \n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_usual_encoding_gives_the_same_text(encoding):
    text, notice = decode(TEXT.encode(encoding), "a.txt")
    assert text == TEXT
    assert bool(notice) == (encoding == "cp1252")


@pytest.mark.parametrize(
    "data",
    [
        "Лодка отходит утром".encode("cp1251"),
        "船は朝に出ます".encode("shift_jis"),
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
