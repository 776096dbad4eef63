import base64
import io
import json
import tempfile
import zipfile

import pytest
from hypothesis import strategies as st

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.sources.gguf.writing import every_pair_merges
from tests.support import GPT2, given_any, hub_file, load, mistral_file
from tokviz import TokvizError, add_tokens, tokenize
from tokviz.explore.added.export import export_zip
from tokviz.inputs.uploads import Upload
from tokviz.sources.kinds.uploaded import Uploaded
from tokviz.sources.loose_files import recognize
from tokviz.ui.screens.fix_model import _zipped

PIPELINE = DEMO_FILES["tokenizer.json"]


def load_uploaded(files):
    return Uploaded([Upload.of(*file) for file in files]).load()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def ids(tokenizer):
    return tokenize(tokenizer, "Low tide <n><|im_end|>").ids


@pytest.mark.parametrize(
    "uploads",
    [
        list(DEMO_FILES.items()),
        [(f"download ({at}).txt", data) for at, data in enumerate(DEMO_FILES.values())],
        [
            (name, data.decode().replace("\n", "\r\n").encode("utf-16"))
            for name, data in DEMO_FILES.items()
        ],
        [
            (
                "a.zip",
                zipped(
                    {
                        f"{top}/{name}": data
                        for top in ("run", "run/checkpoint-1")
                        for name, data in DEMO_FILES.items()
                    }
                ),
            )
        ],
        [
            (
                "a.zip",
                zipped(
                    {f"../../{name}": data for name, data in DEMO_FILES.items()}
                    | {"args.bin": b"\x80"}
                ),
            )
        ],
    ],
    ids=["named", "misnamed", "windows", "zip", "zip that climbs"],
)
def test_an_upload_loads_and_leaves_nothing_on_disk(uploads, tmp_path, monkeypatch):
    expected = load("demo")
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "a/b"))
    tokenizer = load_uploaded(uploads)
    assert (ids(tokenizer), tokenizer.chat_templates, tokenizer.roles) == (
        ids(expected),
        expected.chat_templates,
        expected.roles,
    )
    assert [path.name for path in tmp_path.rglob("*")] == ["a", "b"]


def test_misnamed_vocabulary_and_merges():
    tokenizer = load_uploaded(
        [
            ("vocab.bpe", hub_file(GPT2, "merges.txt")),
            ("encoder.json", hub_file(GPT2, "vocab.json")),
        ]
    )
    assert ids(tokenizer) == ids(load(GPT2))


def test_an_export_opens_again():
    extended = add_tokens(load("demo"), ["<n>"])
    again = load_uploaded([("tokenizer.zip", export_zip(extended))])
    assert (ids(again), again.chat_templates, again.max_length) == (
        ids(extended),
        extended.chat_templates,
        4096,
    )


def with_normalizer(charsmap):
    normalizer = {
        "type": "Precompiled",
        "precompiled_charsmap": base64.b64encode(charsmap).decode(),
    }
    return json.dumps(json.loads(PIPELINE) | {"normalizer": normalizer}).encode()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", lambda: b"", "is empty"),
        ("tokenizer.json", lambda: PIPELINE[:999], "not valid JSON"),
        ("tokenizer.json", lambda: b"version https://git-lfs.github.com/spec/v1\n", "LFS pointer"),
        ("tokenizer.json", lambda: with_normalizer(b""), "could not be loaded"),
        (
            "tokenizer.json",
            lambda: with_normalizer(b"\4\0\0\0\xff\xff\xff\xff"),
            "could not be loaded",
        ),
        ("tokenizer.model", lambda: mistral_file("tokenizer.model.v1")[:99_999], "cut short"),
        ("tokenizer.model", lambda: b"IQ== 0\nIg== 1\n", "tiktoken file"),
        ("args.bin", lambda: b"\x80\x04\x95\0\0cos\nsystem\n", "no tokenizer file"),
        ("vocab.json", lambda: b'{"a": 0}', r"merges\.txt"),
        ("vocab.txt", lambda: b"a\nb\n", r"no \[UNK\]"),
        ("vocab.txt", lambda: b"[UNK]\ra\r", "CR alone"),
        (
            "tokenizer_config.json",
            lambda: DEMO_FILES["tokenizer_config.json"],
            "no vocabulary file",
        ),
        ("a.zip", lambda: zipped(DEMO_FILES)[:999], "cannot be unpacked"),
        ("a.zip", lambda: zipped({"readme.md": b"a"}), "no vocabulary file"),
        ("a.zip", lambda: zipped({"a/vocab.txt": b"a", "b/vocab.txt": b"a"}), "several tokenizers"),
        ("a.zip", lambda: zipped({"tokenizer.json": bytes(100_000_001)}), "limit of 100 MB"),
    ],
)
def test_bad_files(name, content, message):
    with pytest.raises(TokvizError, match=message):
        load_uploaded([(name, content())])
    assert ids(load("demo"))


def test_merges_that_would_be_read_as_one_line_are_refused():
    files = [("vocab.json", b'{"a": 0, "b": 1, "ab": 2}'), ("merges.txt", b"#version: 0.2\ra b\r")]
    with pytest.raises(TokvizError, match=r"merges\.txt ends its lines with CR alone"):
        load_uploaded(files)


def test_paths_that_are_missing_or_hold_nothing(tmp_path):
    with pytest.raises(TokvizError, match="no file or folder"):
        tokviz.load("./no-such-checkpoint")
    with pytest.raises(TokvizError, match="no vocabulary file"):
        tokviz.load(tmp_path)


@given_any(
    st.tuples(
        st.sampled_from(["a", "a.json", "vocab.txt"]),
        st.sampled_from([b"", b"PK", b"\n", b'{"', b"#version", b"[UNK]\n", b"{% if "]),
        st.binary() | st.text().map(str.encode),
    ),
    lambda file: recognize([(file[0], file[1] + file[2])]).files,
)
def test_any_file_is_recognized_or_refused(value, files):
    assert len(files) == 1


OTHER = json.dumps(json.loads(PIPELINE) | {"normalizer": {"type": "Lowercase"}}).encode()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("tokenizer (1).json", lambda: OTHER, "“tokenizer (1).json” was skipped, because it"),
        ("vocab.txt", lambda: b"[UNK]\na\n", "tokenizer.json and vocab.txt share only 1 of"),
        ("vocab.json", lambda: hub_file(GPT2, "vocab.json"), "seem to be two tokenizers"),
        ("tokenizer.model", lambda: mistral_file("tokenizer.model.v1"), "two tokenizers"),
    ],
)
def test_a_second_tokenizers_file_is_named(name, content, said):
    notices = recognize([("tokenizer.json", PIPELINE), (name, content())]).notices
    assert said in " ".join(notices)


def test_one_tokenizer_in_two_formats_needs_no_notice():
    names = ("tokenizer.json", "vocab.json", "merges.txt")
    assert recognize((name, hub_file(GPT2, name)) for name in names).notices == ()


def test_files_beside_a_gguf_are_named(tmp_path):
    gguf = every_pair_merges(tmp_path / "a.gguf", "ab", "gpt-2").read_bytes()
    tokenizer = load_uploaded([("tokenizer.json", PIPELINE), ("a.gguf", gguf), ("b.gguf", gguf)])
    assert "tokenizer: “tokenizer.json” and “b.gguf”." in " ".join(tokenizer.notices)


def test_a_loose_config_outranks_a_zips_but_a_loose_vocabulary_is_refused():
    archive = ("a.zip", zipped(DEMO_FILES))
    fixed = recognize([archive, ("tokenizer_config.json", b"{}")])
    assert fixed.files["tokenizer_config.json"] == b"{}"
    assert "The tokenizer_config.json in “a.zip” was skipped" in fixed.notices[0]
    with pytest.raises(TokvizError, match=r"holds another tokenizer\.json"):
        recognize([archive, ("tokenizer.json", OTHER)])


@pytest.mark.parametrize("name", ["tokenizer_config.json", "tokenizer.json"])
def test_the_zip_of_fixes_is_laid_over_the_models_files(name):
    fixes = "fixed (1).zip", _zipped({name: b"{ }"})
    checkpoint = recognize([fixes, *DEMO_FILES.items()])
    assert (checkpoint.files[name], "unpacked over" in checkpoint.notices[-1]) == (b"{ }", True)
    with pytest.raises(TokvizError, match="together with the model's own"):
        recognize([fixes])
