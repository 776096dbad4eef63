"""`check_model` and `diff_tokenizers` on a converted model."""

import gguf
import pytest

import tokviz
from tests.checks.server.programs import runnable
from tests.models.checkpoints import demo_model
from tests.sources.gguf.writing import converted, every_pair_merges, write_gguf
from tests.support import (
    GPT2,
    SMOL,
    codes,
    data_file,
    finding,
    folder_with,
    load,
    reference,
    reported_fault,
)
from tokviz.inputs.uploads import Upload
from tokviz.sources.kinds.uploaded import Uploaded
from tokviz.sources.resolve import resolve


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.gguf"


def test_a_right_conversion_is_quiet_and_equals_tokenizer_json(file):
    check = tokviz.check_model(converted(file, rows=49152))
    assert (check.findings, check.not_checked) == ([], [])
    result = tokviz.diff_tokenizers(load(SMOL, engine="tokenizer.json"), file)
    assert (result.same_ids, result.engines) == (True, ("tokenizer.json", "llama.cpp"))
    assert (codes(result, "warning"), result.not_checked) == ([], [])
    assert tokviz.diff_tokenizers(GPT2, converted(file, GPT2, pre="gpt-2")).same_ids


def test_a_gguf_may_follow_either_engine_of_its_base_and_must_follow_a_saved_one(file, tmp_path):
    check = tokviz.check_model(converted(file, rows=49152), base=SMOL)
    assert (check.ok, "follows tokenizer.json" in check.notices[-1]) == (True, True)
    reference(SMOL).save_pretrained(tmp_path / "run")
    check = tokviz.check_model(file, base=tmp_path / "run")
    text, in_training, served, _ = check.diff.difference
    assert codes(check, "warning") == ["ids-differ"]
    assert reference(SMOL)(text).input_ids == in_training != served
    assert tokviz.fix_model(file, tmp_path / "fixed", base=tmp_path / "run").ok
    for made in (tmp_path / "fixed" / file.name, tmp_path / "run"):
        check = tokviz.check_model(made, base=SMOL)
        assert (check.ok, "follows transformers" in check.notices[-1]) == (True, True)


def test_a_gguf_without_merges_will_not_load(file):
    check = tokviz.check_model(write_gguf(file, ["a", "b", "ab"], pre="gpt-2"))
    assert finding(check, "will-not-load").place.key == "tokenizer.ggml.merges"
    assert "will-not-load" not in codes(
        tokviz.check_model(write_gguf(file, ["a", "b", "ab"], ["a b"], pre="gpt-2"))
    )


@pytest.mark.parametrize("companion", ["imatrix.gguf", "calibration.gguf", "mmproj-f16.gguf"])
def test_a_file_that_is_no_model_is_not_picked(tmp_path, hub, companion):
    writer = gguf.GGUFWriter(tmp_path / companion, "llama")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    every_pair_merges(tmp_path / "q4-imatrix.gguf", "ab", "gpt-2")
    files = {path.name: path.read_bytes() for path in sorted(tmp_path.glob("*.gguf"))}
    hub.repos["acme/quants", "main"] = files
    uploaded = Uploaded([Upload.of(*each) for each in files.items()])
    for source in (resolve(tmp_path), resolve("acme/quants"), uploaded):
        assert "“q4-imatrix.gguf”" in source.load().notices[0]


@pytest.mark.parametrize("pre", ["default", None])
def test_the_default_pre_tokenizer(file, pre):
    fault = reported_fault("gguf-default-pre-tokenizer")
    tokenizer = tokviz.load(converted(file, pre=pre))
    ids = tokviz.tokenize(tokenizer, fault["input"]["text"]).ids
    assert ids == fault["libraries_give"]["llama-tokenize"]
    assert codes(tokviz.check_model(file), "warning") == ["pre-tokenizer-missing"]
    assert "ids-differ" in codes(tokviz.diff_tokenizers(load(SMOL), tokenizer))


OWN_ENDING = "{% for m in messages %}{{ m.content }}<issue_closed>{% endfor %}"


@pytest.mark.parametrize(
    ("code", "changes", "key"),
    [
        ("never-stops", {"template": OWN_ENDING}, "eot_token_id"),
        ("marker-not-a-token", {"normal": ["<|im_start|>"]}, "token_type"),
        ("special-ids-disagree", {"padding_token_id": 60000}, "padding_token_id"),
        ("id-beyond-embeddings", {"rows": 49216}, "tokens"),
    ],
)
def test_a_fault_is_named_in_the_terms_of_gguf(file, code, changes, key):
    found = finding(tokviz.check_model(converted(file, **changes)), code)
    assert (found.place.file, found.place.key) == (file.name, f"tokenizer.ggml.{key}")


def test_an_eot_token_makes_it_stop(file):
    (ending,) = tokviz.tokenize(load(SMOL), "<issue_closed>").ids
    converted(file, template=OWN_ENDING, eot_token_id=ending)
    assert "never-stops" not in codes(tokviz.check_model(file))


def test_what_cannot_be_tokenized_can_still_be_checked_and_compared():
    file = data_file("gguf/bert-bge.gguf")
    assert codes(tokviz.check_model(file), "warning") == []
    result = tokviz.diff_tokenizers(file, file)
    assert (result.same_ids, result.findings) == (None, [])


def test_a_number_of_the_base_that_the_gguf_lacks_and_its_fix(tmp_path):
    base = folder_with(tmp_path / "base", demo_model(rope_theta=100_000, hidden_size=32))
    file = runnable(tmp_path / "m.gguf")
    found = finding(tokviz.check_model(file, base=base), "will-not-load")
    assert found.problem == "The base has 100000 for rope_theta, and the GGUF lacks it."
    fixed = tokviz.fix_model(file, tmp_path / "fixed", base=base)
    assert (fixed.ok, str(tmp_path / "fixed" / "m.gguf") in fixed.verdict) == (True, True)
    assert (
        gguf.GGUFReader(tmp_path / "fixed" / "m.gguf").fields["llama.rope.freq_base"].contents()
        == 100_000
    )
