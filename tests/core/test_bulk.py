"""fastokens against tokenizers, on every pipeline for which it is used."""

import json
import random
from functools import cache
from itertools import compress, product

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.support import BERT, GPT2, ROBERTA, SMOL, T5, data_file, load, reference, texts
from tokviz import settings
from tokviz.core import published
from tokviz.core.backends import bulk
from tokviz.core.backends.rust import RustBackend
from tokviz.core.backends.steps import DIGITS

NAMES = ["GPT-2", "SmolLM2", "Llama 3", "Qwen 2"]
LANGUAGES = ("eng_Latn", "pol_Latn", "jpn_Jpan", "hin_Deva")


@pytest.fixture(autouse=True)
def _from_the_first_text_on(monkeypatch):
    monkeypatch.setattr(bulk, "_WORTH_BUILDING", 1)


def built(saved, name):
    steps = [step | {"trim_offsets": True} for step in bulk.PRE_TOKENIZERS[NAMES.index(name)]]
    saved["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    saved["normalizer"] = {"type": "NFC"} if name == "Qwen 2" else None
    saved["model"]["ignore_merges"] = name == "Llama 3"
    return RustBackend(tokenizers.Tokenizer.from_str(json.dumps(saved)))


@cache
def backend(name):
    """SmolLM2's vocabulary lacks some bytes. The others have GPT-2's."""
    return built(
        json.loads(load(SMOL if name == "SmolLM2" else GPT2).backend.pipeline.to_str()), name
    )


def share_taken(backend, samples):
    """Of the texts, by fastokens. All must get the IDs of tokenizers."""
    expected = backend.pipeline.encode_batch_fast(samples, add_special_tokens=False)
    with bulk.in_bulk():
        rows, own = backend.encode(samples), backend._bulk.encode(samples)
    assert [
        text for text, ids, e in zip(samples, rows, expected, strict=True) if ids != e.ids
    ] == []
    return sum(ids is not None for ids in own) / len(samples)


@pytest.mark.parametrize("name", NAMES)
def test_flores_the_emoji_and_llama_cpps_vectors(name):
    files = [*(f"flores/{language}.dev" for language in LANGUAGES), "emoji/emoji-test.txt"]
    whole = [data_file(file).read_text(encoding="utf-8") for file in files]
    vectors = data_file("llamacpp/ggml-vocab-gpt-2.gguf.inp").read_text(encoding="utf-8")
    samples = [line for text in whole for line in text.splitlines()]
    samples += vectors.split("\n__ggml_vocab_test__\n") + [text[: bulk._LONGEST] for text in whole]
    assert share_taken(backend(name), samples) > 0.9


@pytest.mark.parametrize("name", NAMES)
@given(samples=st.lists(texts | st.text(" \n\r\t'1sStTſ.a"), min_size=1, max_size=20))
def test_any_text(name, samples):
    assert share_taken(backend(name), [*samples, "plain"]) > 0


@pytest.mark.sweep
@pytest.mark.parametrize("name", NAMES)
def test_every_character(name):
    """The other planes are empty, or for private use."""
    points = [*range(0xD800), *range(0xE000, 0x40000), *range(0xE0000, 0xE1000)]
    samples = [f"a{c}'s 1{c}1  {c} !{c}'t '{c}\n" for c in map(chr, points)]
    assert share_taken(backend(name), samples) > 0.9


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", range(3))
def test_merges_in_any_order_and_added_tokens_that_overlap(name, seed):
    pick, words, merges = random.Random(seed), [*"abcĠ"], set()
    while len(merges) < 60:
        left, right = pick.choices(words, k=2)
        if len(left + right) < 7:
            merges.add((left, right))
            words = list(dict.fromkeys([*words, left + right]))
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {word: at for at, word in enumerate(dict.fromkeys([*alphabet, *words]))}
    pipeline = tokenizers.Tokenizer(
        tokenizers.models.BPE(vocabulary, pick.sample(sorted(merges), len(merges)))
    )
    pipeline.decoder = tokenizers.decoders.ByteLevel()
    pipeline.add_tokens(["<a", "<ab>", "b><", "  "])
    samples = ["".join(pick.choices("aaabbbccc <>", k=pick.randint(0, 30))) for _ in range(2000)]
    samples += [word.replace("Ġ", " ") for word in words]
    assert share_taken(built(json.loads(pipeline.to_str()), name), samples) == 1


@pytest.mark.parametrize("source", [BERT, T5, ROBERTA])
def test_other_pipelines_are_left_to_tokenizers(source):
    assert share_taken(RustBackend(load(source).backend.pipeline), ["a <mask> b"]) == 0


def test_so_is_a_text_on_which_the_two_differ_and_all_in_the_app():
    assert share_taken(backend("Llama 3"), ["a \u180e's", "a"]) == 0.5
    with settings.on_server({}):
        assert share_taken(backend("GPT-2"), ["a"]) == 0


def test_a_corpus_is_counted_by_it(tmp_path):
    (file := tmp_path / "a.txt").write_text("Żółw 🦀\nHello world\n", encoding="utf-8")
    tokenizer = tokviz.load(GPT2)
    (count,) = tokviz.measure_corpus([tokenizer], [file], lines=True)["tokens"]
    assert tokenizer.backend._bulk._engine
    assert count == len(tokviz.tokenize(tokenizer, "Żółw 🦀").ids) + 2


@given(samples=st.lists(texts | st.text(" \n\u180e\xa0\x1c12²٣a's.")))
def test_a_text_that_is_not_in_doubt_gets_the_same_ids_from_both_engines(samples):
    ours, samples = load(SMOL), [*samples, "a  b 12\n3", "a  1"]
    in_doubt = published.may_differ_on(ours, samples)
    certain = [text for text, doubt in zip(samples, in_doubt, strict=True) if not doubt]
    assert ours.backend.encode(certain) == ours.published.tokenizer.backend.encode(certain)
    assert in_doubt[-2:] == [False, True]


def test_every_short_text_that_is_not_in_doubt_gets_the_same_ids():
    ours, letters = load(SMOL), " \n\xa0\u180e12²'s."
    samples = ["".join(text) for text in product(letters, repeat=4)]
    in_doubt = published.may_differ_on(ours, samples)
    rows = (side.backend.encode(samples) for side in (ours, ours.published.tokenizer))
    differing = [one != other for one, other in zip(*rows, strict=True)]
    assert any(differing)
    assert all(compress(in_doubt, differing))


def test_where_digits_merge_every_text_is_in_doubt(tmp_path):
    reference(GPT2).save_pretrained(tmp_path)
    saved = json.loads((file := tmp_path / "tokenizer.json").read_text(encoding="utf-8"))
    steps = [DIGITS, saved["pre_tokenizer"]]
    file.write_text(
        json.dumps(saved | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}})
    )
    ours = tokviz.load(tmp_path)
    assert ours.published.stages == ("pre-tokenizer",)
    assert published.may_differ_on(ours, ["12"]) == [True]
