"""A setting is followed as transformers follows it, or a finding says that it is not."""

import errno

import pytest

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.sources.kinds.test_uploaded import load_uploaded
from tests.support import (
    BERT,
    GPT2,
    T5,
    WAV2VEC2,
    codes,
    configured,
    finding,
    folder_with,
    hub_file,
    load,
    mistral_file,
    run_snippet,
)
from tokviz import TokvizError, render_chat, tokenize
from tokviz.display import snippets
from tokviz.sources.resolve import resolve

HI = [{"role": "user", "content": "Hi"}]


def auto(folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(
    ("name", "text"),
    [(GPT2, "a<|endoftext|>"), (BERT, "a[SEP]b"), (T5, "a</s>b"), (WAV2VEC2, "A<pad>")],
)
def test_split_special_tokens_in_the_config(name, text, tmp_path):
    folder_with(tmp_path, configured(resolve(name).read().files, split_special_tokens=True))
    tokenizer, makers = tokviz.load(tmp_path), auto(tmp_path)
    for options in ({}, {"split_special_tokens": False}):
        result = tokenize(tokenizer, text, **options)
        assert result.ids == makers(text, **options)["input_ids"]
        assert run_snippet(snippets.tokenizing(result))["ids"] == result.ids
        typed = makers.convert_tokens_to_ids(text.strip("aAb"))
        is_spelled = typed not in makers(text, add_special_tokens=False, **options)["input_ids"]
        assert ("special-token-spelled" in codes(result)) == is_spelled
    template = "{{ messages[0].content }}" + text
    expected = makers.apply_chat_template(HI, chat_template=template)["input_ids"]
    assert render_chat(tokenizer, HI, template=template).ids == expected


def test_sentencepiece_spells_a_typed_eos(tmp_path):
    folder_with(tmp_path, {"tokenizer.model": mistral_file("tokenizer.model.v1")})
    native = tokviz.load(tmp_path, engine="sentencepiece")
    result = tokenize(native, "All done.</s>")
    assert result.ids == [1682, 2203, 4698, 28713, 28767]
    assert "not the ID 2" in finding(result, "special-token-spelled").message
    assert codes(tokenize(native, "All done.")) == []


def test_infilling_is_named_where_it_would_apply(tmp_path):
    files = {"tokenizer.model": mistral_file("tokenizer.model.v1")}
    tokenizer = tokviz.load(
        folder_with(tmp_path, configured(files, tokenizer_class="CodeLlamaTokenizer"))
    )
    assert finding(tokenize(tokenizer, "f(<FILL_ME>)"), "setting-ignored").place.key == "fill_token"
    assert "setting-ignored" not in codes(tokenize(tokenizer, "f()"))


def test_remote_code_that_a_generic_class_replaces(tmp_path):
    files = configured(DEMO_FILES, auto_map={"AutoTokenizer": ["own.Own", None]})
    result = tokenize(tokviz.load(folder_with(tmp_path, files)), "a")
    assert "trust_remote_code" in finding(result, "setting-ignored").message


def test_mecab_option_is_followed_in_ones_own_folder_alone(tmp_path):
    files = configured(
        {"vocab.txt": "[PAD] [UNK] [CLS] [SEP] [MASK] 船".replace(" ", "\n").encode()},
        tokenizer_class="BertJapaneseTokenizer",
        word_tokenizer_type="mecab",
        mecab_kwargs={"mecab_dic": "unidic_lite", "mecab_option": "--max-grouping-size=1"},
    )
    own = tokviz.load(folder_with(tmp_path, files))
    assert tokenize(own, "abcdef").ids == auto(tmp_path)("abcdef")["input_ids"]
    uploaded = tokenize(load_uploaded(files.items()), "abcdef")
    assert uploaded.ids != tokenize(own, "abcdef").ids
    assert finding(uploaded, "setting-ignored").place.key == "mecab_option"
    assert own.ignored == ()


def test_a_value_that_happens_to_name_a_file_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(folder_with(tmp_path, {"left": ""}))
    tokenizer = load_uploaded(
        configured(DEMO_FILES, padding_side="left", name_or_path="/x/y").items()
    )
    assert (tokenizer.saved_settings["padding_side"], tokenizer.ignored) == ("left", ())


def test_a_processors_template(tmp_path):
    files = {name: data for name, data in DEMO_FILES.items() if name != "chat_template.jinja"}
    folder_with(tmp_path, files | {"chat_template.json": '{"chat_template": "P{{ 1 }}"}'})
    with pytest.warns(UserWarning, match="the processor's"):
        chat = render_chat(tokviz.load(tmp_path), HI)
    assert (chat.text, run_snippet(snippets.rendering(chat.rendering))["ids"]) == ("P1", chat.ids)


@pytest.mark.parametrize(
    ("name", "needs"), [("LayoutLMv2Tokenizer", "boxes"), ("TapasTokenizer", "table")]
)
def test_a_tokenizer_that_takes_no_plain_text_is_not_damaged(name, needs):
    files = configured({"vocab.txt": hub_file(BERT, "vocab.txt")}, tokenizer_class=name)
    with pytest.raises(TokvizError, match=f"takes no text without its {needs}"):
        load_uploaded(files.items())


def test_a_full_disk_is_not_a_damaged_file(monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "Full")

    load("demo")
    monkeypatch.setattr("pathlib.Path.write_bytes", fail)
    with pytest.raises(TokvizError, match="disk is full"):
        load_uploaded(DEMO_FILES.items())
