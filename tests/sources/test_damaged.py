"""A damaged or incomplete file gets a message that names the cause, and never a traceback."""

import json
import zipfile

import pytest

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import CONFIG, GENERATION, demo_model
from tests.support import BERT, T5, WAV2VEC2, configured, folder_with, hub_file, load, reference
from tokviz import TokvizError
from tokviz.sources.background import in_background

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
PULL = "only a Git LFS pointer.*git lfs pull"
WITHOUT_TEMPLATE = {name: data for name, data in demo_model().items() if "jinja" not in name}


@pytest.mark.parametrize("setting", [["a"], {"a": 1}, [{"name": 1}], 5])
@pytest.mark.parametrize("files", [demo_model(), WITHOUT_TEMPLATE], ids=["beside a file", "alone"])
def test_a_chat_template_of_the_wrong_type(tmp_path, files, setting):
    folder = folder_with(tmp_path, configured(files, chat_template=setting))
    with pytest.raises(TokvizError, match="chat_template holds no template"):
        tokviz.check_model(folder)


def test_named_templates_as_an_object(tmp_path):
    named = {"default": DEMO_FILES["chat_template.jinja"].decode()}
    assert tokviz.check_model(
        folder_with(tmp_path, configured(WITHOUT_TEMPLATE, chat_template=named))
    ).ok


@pytest.mark.parametrize("column", ["input_ids", "labels", "position_ids"])
def test_a_number_that_is_too_long_for_an_id(column):
    row = {"input_ids": [5]} | {column: [-(10**30) if column == "labels" else 10**30]}
    with pytest.raises(TokvizError, match="too long for an ID"):
        tokviz.check_batch(load("demo"), row)
    assert "too long for an ID" in tokviz.audit_dataset(load("demo"), [row]).findings[0].message


def test_a_panic_in_the_background_is_passed_on():
    class PanicException(BaseException):
        pass

    def panic():
        raise PanicException

    assert isinstance(in_background(panic).exception(timeout=60), PanicException)


@pytest.mark.parametrize("name", [*demo_model(), GENERATION, "merges.txt"])
def test_a_pointer_among_a_models_files(tmp_path, name):
    folder = folder_with(tmp_path / "model", demo_model() | {name: POINTER})
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        for path in folder.iterdir():
            archive.write(path, path.name)
    for source in (folder, folder / "tokenizer.json", tmp_path / "model.zip"):
        with pytest.raises(TokvizError, match=f"{name}.* {PULL}"):
            tokviz.check_model(source)


@pytest.mark.parametrize("name", ["tokenizer.model", "vocab.txt", "model.gguf"])
def test_a_pointer_as_the_vocabulary(tmp_path, name):
    for source in (folder_with(tmp_path, {name: POINTER}), tmp_path / name):
        with pytest.raises(TokvizError, match=PULL):
            tokviz.load(source)


def test_pointers_that_tokenizing_does_not_need(tmp_path):
    pointers = dict.fromkeys(["tokenizer.model", "model.safetensors"], POINTER)
    result = tokviz.check_model(folder_with(tmp_path, demo_model() | pointers))
    assert all("git lfs pull" in each for each in (result.notices[0], result.not_checked[0]))


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "parquet", "jsonl.gz", "txt"])
def test_a_pointer_as_data(tmp_path, suffix):
    file = folder_with(tmp_path, {f"data.{suffix}": POINTER}) / f"data.{suffix}"
    for read in (tokviz.audit_dataset, tokviz.measure_corpus):
        with pytest.raises(TokvizError, match=PULL):
            read(load("demo"), file)


@pytest.mark.parametrize("config", [{"vocab_size": 30522}, {"model_type": "my-own"}])
def test_a_vocabulary_whose_config_names_no_class(tmp_path, config):
    files = {"vocab.txt": hub_file(BERT, "vocab.txt"), CONFIG: json.dumps(config)}
    with pytest.warns(UserWarning, match="we took tokenizer_class=BertTokenizer"):
        tokenizer = tokviz.load(folder_with(tmp_path, files))
    assert tokviz.tokenize(tokenizer, "The ferry").ids == reference(BERT)("The ferry").input_ids


@pytest.mark.parametrize("spell", [str.upper, str.lower])
def test_a_vocabulary_of_characters_that_lacks_its_unknown_token(tmp_path, spell):
    listed = json.loads(hub_file(WAV2VEC2, "vocab.json"))
    vocabulary = {spell(key) if len(key) == 1 else key: at for key, at in listed.items()}
    files = {CONFIG: hub_file(WAV2VEC2, CONFIG), "vocab.json": json.dumps(vocabulary)}
    assert tokviz.tokenize(tokviz.load(folder_with(tmp_path, files)), "é").lost_chars == 1
    del vocabulary["<unk>"]
    folder_with(tmp_path, {"vocab.json": json.dumps(vocabulary)})
    with pytest.raises(TokvizError, match=r"lacks its unknown token.*Add “<unk>”"):
        tokviz.tokenize(tokviz.load(tmp_path), "é")


def test_advice_names_an_engine_that_works(tmp_path):
    code = {"auto_map": {"AutoTokenizer": ["tokenization_chatglm.ChatGLMTokenizer", None]}}
    files = configured(
        {"tokenizer.model": hub_file(T5, "spiece.model")},
        tokenizer_class="ChatGLMTokenizer",
        **code,
    )
    folder = folder_with(tmp_path / "glm", files)
    with pytest.raises(TokvizError, match="Choose the sentencepiece engine"):
        tokviz.load(folder)
    assert tokviz.tokenize(tokviz.load(folder, engine="sentencepiece"), "tide").ids
    meta = folder_with(
        tmp_path / "meta", {"tokenizer.model": "IQ== 0\nIg== 1\n", "params.json": "{}"}
    )
    with pytest.raises(TokvizError, match="is a tiktoken file"):
        tokviz.load(meta)
