"""Real tokenizers, outside data, and the rules that every tokenization must keep."""

import copy
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from functools import cache
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

import tokviz
from tokviz.core.backends.rust import private_view
from tokviz.examples.from_rows import from_rows, with_a_known_shape
from tokviz.inputs.rows import numbered

ROOT = Path(__file__).parent.parent

GPT2 = "openai-community/gpt2"
BERT = "google-bert/bert-base-uncased"
MBERT = "google-bert/bert-base-multilingual-cased"
ROBERTA = "FacebookAI/roberta-base"
XLMR = "FacebookAI/xlm-roberta-base"
T5 = "google-t5/t5-small"
ALBERT = "albert/albert-base-v2"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
RUST_BACKED = [GPT2, BERT, MBERT, ROBERTA, XLMR, T5, ALBERT, SMOL, MINILM]

OF_A_TRAINER = {"row-changed", "unreadable-ids"}
"""The codes that need PyTorch, whose cases are in tests/training."""

load = cache(tokviz.load)


def has(requirement):
    """CI also runs the lowest versions that we allow."""
    wanted = Requirement(requirement)
    return version(wanted.name) in wanted.specifier


def needs(requirement):
    return pytest.mark.skipif(not has(requirement), reason=f"It needs {requirement}")


@cache
def _auto_tokenizer(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def reference(name):
    """transformers' own tokenizer, without the options that an earlier test's call left in it."""
    tokenizer = _auto_tokenizer(name)
    if pipeline := getattr(tokenizer, "backend_tokenizer", None):
        pipeline.no_padding()
        pipeline.no_truncation()
        pipeline.encode_special_tokens = tokenizer.split_special_tokens
    return tokenizer


def own_reference(name):
    """A copy to change. It shares only the vocabulary and the merges, which nothing changes."""
    given = reference(name)
    shared = {id(each): each for each in map(vars(given).get, ["_vocab", "_merges"])}
    shared[id(given.backend_tokenizer)] = private_view(given.backend_tokenizer)
    return copy.deepcopy(given, shared)


def data_file(relative_path):
    folder = os.environ.get("TOKVIZ_TEST_DATA")
    if not folder:
        pytest.skip("TOKVIZ_TEST_DATA is not set")
    return Path(folder, relative_path)


def reported_fault(name):
    files = (data_file(f"reported-faults-{number}.json") for number in (2, 3, 4))
    faults = [fault for file in files for fault in json.loads(file.read_bytes())]
    return next(fault for fault in faults if fault["id"] == name)


def codes(result, level=None):
    return [finding.code for finding in result.findings if level in (None, finding.level)]


def finding(result, code):
    (found,) = (each for each in result.findings if each.code == code)
    return found


def shape(result):
    return [(segment.text, len(segment.tokens)) for segment in result.segments]


def assert_segment_rules(result):
    segments = list(result.segments)
    assert "".join(segment.text for segment in segments) == result.text
    assert [index for each in segments for index in each.tokens] == list(range(len(result.ids)))
    assert all(segment.text or segment.tokens for segment in segments)
    cluster_edges = {0, *accumulate(map(len, regex.findall(r"\X", result.text)))}
    assert {segment.start for segment in segments} <= cluster_edges


_AWKWARD = [
    *" \n\t\r\0\x01\x04\x1d\x7f\x85\xa0\xad\u200b\u200c\u200d\u2028\u202e\u3000\ufe0f\ufeff\ufffd",
    *"▁Ġ#`'.,!?ßİﬁ½㈱ﷺｶﾞ¨\u0301\u0323ǅ語한ᄒ🦀\U00040000",
    *[
        "  ",
        "\r\n",
        "##",
        "``",
        "e\u0301",
        "क्षि",
        "🇳🇴",
        "👩‍👩‍👧",
        "👍🏽",
        " the",
        "Hello",
        "1234567",
    ],
    *["<s>", "</s>", "<unk>", "<mask>", "[CLS]", "[UNK]", "[MASK]", "<|endoftext|>", "<|im_end|>"],
]

texts = st.lists(
    st.sampled_from(_AWKWARD) | st.text(st.characters(exclude_categories=["Cs"]), max_size=4),
    max_size=14,
).map("".join)
"""All of Unicode, mixed with what tokenizers are known to trip on."""


def given_any(inputs, read):
    """A property test of a reader, which may refuse its input with a `TokvizError`.

    The test gets the input and what was read. It fails unless a fifth of the inputs are read to
    something, since with fewer it would prove little.
    """

    def decorate(check):
        @pytest.mark.slow
        def test():
            reached = []

            @given(inputs)
            def one(value):
                try:
                    result = read(value)
                except tokviz.TokvizError:
                    result = None
                reached.append(bool(result))
                if result:
                    check(value, result)

            one()
            assert sum(reached) >= len(reached) / 5

        return test

    return decorate


@cache
def wheel(requirement):
    """A package's files, without installing it or what it depends on."""
    folder = Path(tempfile.gettempdir(), "tokviz-test-wheels", requirement)
    if "TOKVIZ_TEST_OFFLINE" in os.environ:
        pytest.skip("It needs the network", allow_module_level=True)
    if not list(folder.glob("*.whl")):
        with tempfile.TemporaryDirectory() as fresh:
            download = ["pip", "download", "-q", "--no-deps", "--only-binary=:all:", "-d", fresh]
            subprocess.run([sys.executable, "-m", *download, requirement], check=True)
            folder.mkdir(parents=True, exist_ok=True)
            for file in Path(fresh).iterdir():
                file.replace(folder / file.name)
    return zipfile.Path(next(folder.glob("*.whl")))


@cache
def trl_templates():
    files = (wheel("trl==1.20.0") / "trl/chat_templates").iterdir()
    return {
        file.stem: file.read_text(encoding="utf-8") for file in files if file.suffix == ".jinja"
    }


def mistral_file(name):
    return (wheel("mistral-common==1.13.1") / "mistral_common/data" / name).read_bytes()


def hub_file(repo, name):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repo, name)).read_bytes()


def folder_with(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def run_snippet(code):
    names = {}
    exec(code, names)
    return names


def configured(files, name="tokenizer_config.json", **settings):
    """The files, with these settings in one of their configs."""
    config = json.loads(files.get(name, "{}")) | settings
    return files | {name: json.dumps(config).encode()}


def record_of(setup, row):
    setup, rows = with_a_known_shape(setup, numbered([row]))
    (record,) = from_rows(setup, list(enumerate(rows, 1)))
    return record


def ids_and_masks(record):
    return [(example.ids, example.trained.astype(int).tolist()) for example in record.examples]
