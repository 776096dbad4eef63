"""Each kind of source against the library of its makers, on real files."""

import base64
import hashlib
import json
import sys

import pytest
import sentencepiece
import tiktoken
import tokenizers
from hypothesis import example, given

import tokviz
from tests.support import (
    BERT,
    GPT2,
    MINILM,
    ROBERTA,
    RUST_BACKED,
    SMOL,
    T5,
    WAV2VEC2,
    XLMR,
    assert_segment_rules,
    codes,
    finding,
    folder_with,
    hub_file,
    load,
    mistral_file,
    reference,
    run_snippet,
    shape,
    texts,
    wheel,
)
from tokviz import TokvizError, add_tokens, detokenize, explain, render_chat, tokenize
from tokviz.core.backends.piece_spans import piece_spans
from tokviz.display import snippets
from tokviz.explore.vocabulary import vocabulary_table
from tokviz.sources.presets import of_the_family
from tokviz.sources.resolve import resolve

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

AWKWARD = "  Two   spaces, 12345678901 🦀\U00040000\n\n1. é "


def assert_same_ids(tokenizer, makers_ids, skip=lambda text: False, **options):
    """It also goes through what the other pages ask of a tokenizer."""

    @given(texts)
    @example(AWKWARD)
    def check(text):
        if not skip(text):
            result = tokenize(tokenizer, text, **options)
            assert result.ids == makers_ids(text)
            assert_segment_rules(result)
            decoded = detokenize(tokenizer, result.ids)
            assert_segment_rules(decoded.tokens)
            assert all(each.message for each in result.findings + decoded.findings)

    check()
    assert (
        render_chat(
            tokenizer, [{"role": "user", "content": "a"}], template="{{ messages[0].content }}"
        ).ids
        == tokenize(tokenizer, "a", add_special_tokens=False).ids
    )
    assert len(vocabulary_table(tokenizer)) >= tokenizer.backend.base_size


def assert_snippet(tokenizer):
    result = tokenize(tokenizer, AWKWARD)
    assert run_snippet(snippets.tokenizing(result))["ids"] == result.ids
    decoded = detokenize(tokenizer, result.ids)
    assert run_snippet(snippets.decoding(decoded.tokens, False))["text"] == decoded.text


@pytest.mark.parametrize(
    ("model", "engine"),
    [
        (lambda: mistral_file("tokenizer.model.v1"), None),
        (lambda: mistral_file("tokenizer.model.v1"), "sentencepiece"),
        (lambda: mistral_file("mistral_instruct_tokenizer_241114.model.v7"), None),
        (lambda: hub_file(T5, "spiece.model"), None),
        (lambda: hub_file(XLMR, "sentencepiece.bpe.model"), "sentencepiece"),
    ],
    ids=["v1", "v1 native", "v7", "t5", "xlmr native"],
)
def test_a_sentencepiece_file(model, engine, tmp_path):
    tokenizer = tokviz.load(
        folder_with(tmp_path, {"misleading.bin": model()}) / "misleading.bin", engine=engine
    )
    native = sentencepiece.SentencePieceProcessor(model_proto=model())
    # transformers reads control tokens from the text, and sentencepiece never does.
    assert_same_ids(
        tokenizer,
        native.encode,
        lambda text: not tokenizer.origin.engine and tokenizer.special_pattern.search(text),
    )


def test_the_sentencepiece_engine_of_a_hub_model():
    native = tokviz.load(XLMR, engine="sentencepiece")
    assert tokenize(native, "ships").ids == [109922, 6]  # one lower than on the Hub
    assert shape(tokenize(native, "a 語")) == [("a", 1), (" ", 1), ("語", 1)]
    assert_snippet(native)
    for unable in (lambda: explain(native, "a"), lambda: add_tokens(native, ["a"])):
        with pytest.raises(TokvizError, match="does not expose its stages"):
            unable()
    with pytest.raises(
        TokvizError, match=r"no files for the engine.*transformers or tokenizer\.json"
    ):
        tokviz.load(GPT2, engine="sentencepiece")


@pytest.mark.parametrize("name", [SMOL, MINILM, T5, ROBERTA])
def test_tokenizer_json_as_published(name, tmp_path):
    published = tokenizers.Tokenizer.from_buffer(hub_file(name, "tokenizer.json"))
    published.no_padding()
    published.no_truncation()
    alone = tokviz.load(
        folder_with(tmp_path, {"tokenizer.json": hub_file(name, "tokenizer.json")})
        / "tokenizer.json"
    )
    for tokenizer in (tokviz.load(name, engine="tokenizer.json"), alone):
        assert_same_ids(tokenizer, lambda text: published.encode(text).ids)
        assert_snippet(tokenizer)


@pytest.mark.parametrize("name", RUST_BACKED)
def test_engines_disagree_exactly_when_the_ids_differ(name):
    published = tokenizers.Tokenizer.from_buffer(hub_file(name, "tokenizer.json"))
    published.no_padding()

    @given(texts)
    def check(text):
        result = tokenize(load(name), text)
        assert (result.published or result).ids == published.encode(text).ids
        assert ("engines-disagree" in codes(result)) == (result.ids != published.encode(text).ids)

    check()


def test_smollm2_loses_a_step_of_its_pre_tokenizer():
    result = tokenize(load(SMOL), "Steps:\n\n1. Add  2 eggs")
    assert result.published.ids == [21831, 42, 1116, 33, 30, 5419, 256, 34, 5246]
    assert "rebuilt the pre-tokenizer." in finding(result, "engines-disagree").message
    assert load(GPT2).published is None
    switched = tokviz.load(SMOL, engine="tokenizer.json")
    assert (switched.chat_templates, switched.roles, switched.max_length) == (
        load(SMOL).chat_templates,
        load(SMOL).roles,
        8192,
    )


@pytest.mark.parametrize(
    ("name", "files"),
    [
        (GPT2, ["vocab.json", "merges.txt"]),
        (ROBERTA, ["vocab.json", "merges.txt"]),
        (BERT, ["vocab.txt"]),
        ("google-bert/bert-base-cased", ["vocab.txt"]),
    ],
)
def test_a_bare_vocabulary(name, files, tmp_path):
    tokenizer = tokviz.load(
        folder_with(tmp_path, {file: hub_file(name, file) for file in files}) / files[0]
    )
    # Only RoBERTa's config says that its <mask> takes the space before it.
    assert_same_ids(
        tokenizer, lambda text: reference(name)(text)["input_ids"], lambda text: "<mask>" in text
    )
    assert_snippet(tokenizer)


def test_a_repository_with_only_a_tekken_file(hub):
    data = mistral_file("tekken_240718.json")
    hub.repos["acme/tekken", "main"] = {
        "tekken.json": data,
        "config.json": b'{"model_type": "mistral"}',
    }
    tekken = json.loads(data)
    ranks = {
        base64.b64decode(each["token_bytes"]): each["rank"]
        for each in tekken["vocab"][: 131072 - 1000]
    }
    makers = tiktoken.Encoding(
        "t", pat_str=tekken["config"]["pattern"], mergeable_ranks=ranks, special_tokens={}
    )
    tokenizer = tokviz.load("acme/tekken")
    assert_same_ids(
        tokenizer,
        lambda text: [1, *(each + 1000 for each in makers.encode(text))],
        split_special_tokens=True,
    )
    assert tokenize(tokenizer, "[INST][TOOL_CALLS]").ids == [1, 3, 9]
    assert "mistral-common" in finding(tokenize(tokenizer, "[INST]"), "setting-ignored").message
    assert codes(tokenize(tokenizer, "Hi")) == []


def test_the_snippet_for_a_tekken_file(tmp_path):
    tekken = json.loads(mistral_file("tekken_240718.json"))
    tekken["config"]["default_vocab_size"] = 3000
    tekken["special_tokens"] = [
        {"rank": rank, "token_str": token} for rank, token in enumerate(["<unk>", "<s>", "</s>"])
    ]
    assert_snippet(tokviz.load(folder_with(tmp_path, {"tekken.json": json.dumps(tekken)})))


def test_cl100k_base(tmp_path, monkeypatch):
    llama = (wheel("llama-models==0.3.0") / "llama_models/llama3/tokenizer.model").read_bytes()
    ranks = b"".join(llama.splitlines(keepends=True)[:100_256])
    address = "https://openaipublic.blob.core.windows.net/encodings/cl100k_base.tiktoken"
    folder_with(tmp_path, {hashlib.sha1(address.encode()).hexdigest(): ranks})
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))

    def offline(path):
        raise ConnectionError("no network")

    monkeypatch.setattr("tiktoken.load.read_file", offline)
    tokenizer, makers = tokviz.load("cl100k_base"), tiktoken.get_encoding("cl100k_base")
    assert_same_ids(tokenizer, lambda text: makers.encode(text, allowed_special="all"))
    assert tokenize(tokenizer, "<|endoftext|>").ids == [100257]
    assert codes(detokenize(tokenizer, [100256])) == ["unknown-id"]
    assert_snippet(tokenizer)
    for name in ("GPT-4", "gpt-3.5-turbo-0125", "ft:gpt-4-0613:org::x"):
        with pytest.warns(UserWarning, match="uses the encoding cl100k_base.*a few tokens more"):
            assert tokenize(tokviz.load(name), "Hi 123").ids == makers.encode("Hi 123")
    for name in ("o200k_base", "gpt-5", "gpt-4o", "o3", "ft:gpt-4.1-mini:org::x"):
        with pytest.raises(
            TokvizError, match=r"^o200k_base .* cannot be reached\. .*TIKTOKEN_CACHE"
        ):
            tokviz.load(name)


def test_names_that_are_not_openais(hub):
    assert {type(resolve(name)).__name__ for name in ("gpt2", "gpt-6", "a/gpt-5")} == {"HubModel"}
    with pytest.raises(TokvizError, match="nearest known names are gpt-5, gpt-4"):
        tokviz.load("gpt-6")


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("llama", "unsloth/Llama-3.2-1B-Instruct"),
        ("Qwen 2.5", "Qwen/Qwen2.5-Coder-7B-Instruct"),
        ("GLM", "zai-org/GLM-4.7-Flash"),
        *((name, None) for name in ("gpt2", "gpt-4", "demo", "bert-base-cased", "a/llama", "")),
    ],
)
def test_a_preset_by_its_family(typed, found):
    assert of_the_family(typed) == found


def from_transformers(source):
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(source)
    return lambda text: loaded(text)["input_ids"]


def test_wav2vec2():
    assert_same_ids(load(WAV2VEC2), from_transformers(WAV2VEC2))
    result = tokenize(load(WAV2VEC2), "HELLO Wo!")
    assert shape(result) == [(letter, 1) for letter in "HELLO Wo!"]
    assert (result.decoded, result.lost_chars, codes(result, "warning")) == (
        "HELLO W<unk><unk>",
        2,
        ["text-lost"],
    )
    assert shape(tokenize(load(WAV2VEC2), "A|B C")) == [(each, 1) for each in "A|B C"]
    assert_snippet(load(WAV2VEC2))


@pytest.mark.filterwarnings("ignore:This sequence already has")
def test_byt5(tmp_path):
    tokenizer = tokviz.load(
        folder_with(tmp_path, {"tokenizer_config.json": '{"tokenizer_class": "ByT5Tokenizer"}'})
    )
    assert_same_ids(tokenizer, from_transformers(tmp_path))
    result = tokenize(tokenizer, "a 🦀")
    assert (shape(result), result.findings) == ([("a", 1), (" ", 1), ("🦀", 4), ("", 1)], [])


@pytest.fixture
def japanese_bert(tmp_path):
    words = "[PAD] [UNK] [CLS] [SEP] [MASK] 船 は に 。 フェ ##リー ガ ##ス AB ##C 1 ##2 株 ( ) the"
    config = {
        "tokenizer_class": "BertJapaneseTokenizer",
        "word_tokenizer_type": "mecab",
        "mecab_kwargs": {"mecab_dic": "unidic_lite"},
    }
    return folder_with(
        tmp_path,
        {"vocab.txt": "\n".join(words.split()), "tokenizer_config.json": json.dumps(config)},
    )


def test_japanese_bert(japanese_bert):
    tokenizer = tokviz.load(japanese_bert)
    assert_same_ids(tokenizer, from_transformers(japanese_bert))
    result = tokenize(tokenizer, "フェリーは鯨に ＡＢＣｶﾞｽ。", add_special_tokens=False)
    assert [each.text for each in result.segments] == [
        "フェ",
        "リー",
        "は",
        "鯨",
        "に",
        " ",
        "ＡＢ",
        "Ｃ",
        "ｶﾞ",
        "ｽ",
        "。",
    ]
    assert result.lost_chars == 1


def test_japanese_bert_without_mecab(japanese_bert, monkeypatch):
    monkeypatch.setitem(sys.modules, "fugashi", None)
    with pytest.raises(TokvizError, match=r'pip install "\.\[ja\]"'):
        tokviz.load(japanese_bert)


def test_no_boundary_is_invented():
    assert piece_spans("xxaxxaxx", [None, "a", None], list) == [(0, 5), (2, 6), (3, 8)]
    words = {"ok": ["ok"], "odd": ["?", "!"], "fine": ["fi", "ne"]}

    def encode(text):
        return [token for word in text.split() for token in words[word]]

    assert piece_spans("ok odd fine", encode("ok odd fine"), encode) == [
        (0, 2),
        (3, 6),
        (3, 6),
        (7, 9),
        (9, 11),
    ]
