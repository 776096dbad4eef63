"""Each model's complete set of files gives transformers' IDs, whichever way it comes in."""

from contextlib import suppress

import pytest
from huggingface_hub.errors import EntryNotFoundError
from sentencepiece import SentencePieceProcessor

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.sources.kinds.test_uploaded import load_uploaded, zipped
from tests.support import (
    GPT2,
    RUST_BACKED,
    WAV2VEC2,
    configured,
    folder_with,
    hub_file,
    mistral_file,
    reference,
)
from tokviz.sources.resolve import resolve

TEXT = "tok.model_max_length = 512, HELLO  Zażółć"
EXTRAS = {
    "README.md": b"Use {% for m in messages %}",
    "sentence_bert_config.json": b'{"max_seq_length": 256, "do_lower_case": false}',
    "training_args.bin": zipped({"data.pkl": b"\x80"}),
    "model.safetensors": b"\x08\0\0\0\0\0\0\0{}      ",
}


def ids(tokenizer):
    return tokviz.tokenize(tokenizer, TEXT).ids


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RUST_BACKED, WAV2VEC2, "openai/whisper-tiny"])
def test_every_way_in(name, tmp_path):
    files, expected = resolve(name).read().files | EXTRAS, reference(name)(TEXT)["input_ids"]
    with suppress(EntryNotFoundError):
        files["preprocessor_config.json"] = hub_file(name, "preprocessor_config.json")
    uploaded = load_uploaded(files.items())
    assert (ids(uploaded), uploaded.vocab_size) == (expected, len(reference(name)))
    assert "Skipped" in uploaded.notices[0]
    if len(reference(name)) < 100_000:  # a large one takes the same ways, for a minute
        assert ids(load_uploaded([("all.zip", zipped(files))])) == expected
        folder = folder_with(tmp_path, files)
        for path in {"", "tokenizer.json", "vocab.json", "vocab.txt"} & {"", *files}:
            assert ids(tokviz.load(folder / path)) == expected, path


def test_a_config_of_one_number_is_no_list_of_added_tokens():
    names = ("vocab.json", "merges.txt", "tokenizer_config.json")
    tokenizer = load_uploaded((name, hub_file(GPT2, name)) for name in names)
    assert (ids(tokenizer), tokenizer.max_length) == (reference(GPT2)(TEXT)["input_ids"], 1024)
    assert "we took tokenizer_class=GPT2Tokenizer" in tokenizer.notices[0]


def test_wav2vec2_without_the_models_config():
    names = ("vocab.json", "tokenizer_config.json", "special_tokens_map.json")
    tokenizer = load_uploaded((name, hub_file(WAV2VEC2, name)) for name in names)
    assert ids(tokenizer) == reference(WAV2VEC2)(TEXT)["input_ids"]


def test_a_folder_with_only_mistrals_versioned_file(tmp_path):
    data = mistral_file("mistral_instruct_tokenizer_240323.model.v3")
    folder_with(tmp_path, {"tokenizer.model.v3": data})
    with pytest.warns(UserWarning, match="was read as tokenizer.model|gives other IDs"):
        tok = tokviz.load(tmp_path)
    ids = tokviz.tokenize(tok, "Low  tide", add_special_tokens=False).ids
    assert ids == SentencePieceProcessor(model_proto=data).encode("Low  tide")


@pytest.mark.parametrize("engine", [None, "tokenizer.json"])
def test_the_format_of_tokenizers_1_is_named(engine, tmp_path):
    folder_with(tmp_path, configured(DEMO_FILES, "tokenizer.json", version="2.0"))
    with pytest.raises(tokviz.TokvizError, match=r"format 2\.0, which tokenizers 1\.0 writes"):
        tokviz.load(tmp_path, engine=engine)
