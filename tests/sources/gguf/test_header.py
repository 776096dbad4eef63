import random
import struct

import gguf
import pytest

import tokviz
from tests.sources.gguf.writing import write_gguf
from tests.support import folder_with
from tokviz import TokvizError
from tokviz.core.pieces import BYTE_OF_LETTER
from tokviz.sources.gguf.header import read_header, read_tensors

TOKENS = [*BYTE_OF_LETTER, "ab"]


@pytest.fixture
def small(tmp_path):
    return write_gguf(tmp_path / "small.gguf", TOKENS, ["a b"], pre="gpt-2", rows=len(TOKENS))


def header_of(data):
    return read_header(lambda start, size: data[start : start + size], "x.gguf")


def test_it_reads_what_the_gguf_package_reads(small):
    ours, fields = header_of(small.read_bytes()), gguf.GGUFReader(small).fields
    theirs = {key: each.contents() for key, each in fields.items() if not key.startswith("GGUF.")}
    plain = {
        key: getattr(each, "tolist", lambda v=each: v)() for key, each in ours.metadata.items()
    }
    assert plain == theirs
    data, (tensor,) = small.read_bytes(), gguf.GGUFReader(small).tensors
    listed = read_tensors(lambda start, size: data[start : start + size], ours)
    assert listed == {tensor.name: (tensor.data.shape, tensor.tensor_type, tensor.data_offset)}


def entry(value, version=3):
    return b"GGUF" + struct.pack("<IQQQ", version, 0, 1, 1) + b"k" + value + bytes(40)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (b"<!DOCTYPE html><html><body>Not found", "not a GGUF file"),
        (entry(b"", version=9), "version 9"),
        (entry(struct.pack("<IQ", 8, 2**60)), "past the limit"),
        (entry(struct.pack("<IIQ", 9, 8, 2**60)), "claims a list"),
        (entry(struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 5000), "nested arrays"),
        (entry(struct.pack("<IQ", 8, 1) + b"\xff"), "not valid UTF-8"),
        (entry(struct.pack("<IQ", 8, 500)), "cut short"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_gets_its_cause(data, cause):
    with pytest.raises(TokvizError, match=cause):
        header_of(data)


def test_a_duplicate_token(tmp_path):
    with pytest.raises(TokvizError, match="“ab” twice"):
        tokviz.load(write_gguf(tmp_path / "x.gguf", [*TOKENS, "ab"], ["a b"]))


def test_a_mutated_header_loads_or_gets_a_clear_error(small):
    chance, whole, refused = random.Random(0), small.read_bytes()[:4500], 0
    for _ in range(300):
        data = bytearray(whole[: chance.choice([None, None, chance.randrange(len(whole))])])
        for _ in range(chance.randint(1, 3)):
            at = chance.choice([chance.randrange(200), chance.randrange(len(whole))])
            data[at : at + 1] = [chance.choice([0, 1, 9, 255, chance.randrange(256)])]
        small.write_bytes(data)
        try:
            tokviz.tokenize(tokviz.load(small), "ab é")
            tokviz.check_model(small)
        except TokvizError:
            refused += 1
    assert 0 < refused < 300


def test_the_start_of_a_file_is_enough(small, tmp_path):
    cut = folder_with(tmp_path / "cut", {"start.gguf": small.read_bytes()[:6000]}) / "start.gguf"
    assert tokviz.tokenize(tokviz.load(cut), "ab").ids == [256]


@pytest.mark.parametrize(
    "source",
    [
        "acme/quants",
        "acme/quants/q4-00002-of-00002.gguf",
        "https://huggingface.co/acme/quants/blob/main/q4-00001-of-00002.gguf",
    ],
)
@pytest.mark.filterwarnings("ignore:This is the GGUF file", "ignore:This is its first part")
def test_no_tensor_is_fetched_from_the_hub(hub, small, source):
    data, first = small.read_bytes(), "q4-00001-of-00002.gguf"
    hub.repos["acme/quants", "main"] = {first: data, "q4-00002-of-00002.gguf": b"", "q8.gguf": data}
    tokenizer = tokviz.load(source)
    assert tokviz.tokenize(tokenizer, "ab").ids == [256]
    assert first in " ".join([tokenizer.name, *tokenizer.notices])
    assert (
        hub.bytes_sent.total() - hub.bytes_sent["quants"] - hub.bytes_sent["main"]
        <= gguf.GGUFReader(small).data_offset
    )


def test_a_gated_gguf_has_the_usual_error(hub, small):
    hub.repos["acme/gated", "main"] = {"m.gguf": small.read_bytes()}
    with pytest.raises(TokvizError, match="gated"):
        tokviz.load("acme/gated")
