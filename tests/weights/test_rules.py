"""Tokens that were never trained, and models that will not load."""

import json

import numpy as np
import pytest
from safetensors.numpy import save

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import CONFIG, demo_model, mended, smol_files, trained_rows
from tests.sources.gguf.writing import of_demo
from tests.support import (
    BERT,
    SMOL,
    T5,
    codes,
    configured,
    finding,
    folder_with,
    load,
    reference,
    reported_fault,
)
from tests.weights.saving import (
    END,
    INPUT,
    OUTPUT,
    ROWS,
    START,
    adapter,
    in_shards,
    model,
    with_twins,
    with_zeros,
)

EXCHANGE = [{"role": "user", "content": "Any wind?"}, {"role": "assistant", "content": "Some."}]
ONLY_INPUT, TIED = {"modules_to_save": ["embed_tokens"]}, {"ensure_weight_tying": True}
BOTH = {"modules_to_save": ["embed_tokens", "lm_head"]} | TIED


@pytest.fixture
def saved(tmp_path_factory):
    return lambda files: folder_with(tmp_path_factory.mktemp("model"), files)


def extended(name, *tokens):
    return tokviz.add_tokens(load(name), tokens)


def resized(table, more):
    """As resize_token_embeddings does it."""
    return np.concatenate([table, np.repeat(table.mean(axis=0, keepdims=True), more, axis=0)])


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (model(with_twins(END)), "nearly the same as 60 others. The model will often write"),
        (model(with_zeros(END)), "is almost zero"),
        (model(with_zeros(START)), "cannot tell “<|im_start|>” from other unused tokens"),
        (model(trained_rows(ROWS), with_twins(END)), "and not stop"),
    ],
)
def test_a_token_that_the_template_needs(files, said, saved):
    found = finding(tokviz.check_model(saved(files)), "untrained-token")
    assert (found.level, said in found.message) == ("warning", True)
    is_tied = OUTPUT.encode() not in files["model.safetensors"]
    assert ("ensure_weight_tying=True" in found.message) == is_tied


@pytest.mark.parametrize("value", [np.nan, 0])
def test_ruined_embeddings(value, saved):
    table = trained_rows(ROWS)
    table[100:] = value
    assert "ruined" in finding(tokviz.check_model(saved(model(table))), "untrained-token").message


def test_a_tied_table_that_is_stored_twice(saved):
    base = saved(model(with_twins(END), with_twins(END), tie_word_embeddings=True))
    assert tokviz.check_model(saved(adapter(base, trainable_token_indices=[END]))).ok


def test_an_adapter_beside_a_copy_of_its_bases_config(saved):
    files = model(with_twins(END))
    folder = saved(adapter(saved(files)) | {CONFIG: files[CONFIG]})
    assert codes(tokviz.check_model(folder)) == ["untrained-token"]


def test_a_classifiers_adapter_writes_no_token(saved):
    files = adapter(saved(model(with_twins(END))), task_type="SEQ_CLS", **ONLY_INPUT)
    assert tokviz.check_model(saved(files)).ok


def test_the_shared_table_of_an_encoder_decoder_is_trained_under_another_name(saved):
    base = saved(demo_model() | {"model.safetensors": save({"shared.weight": with_twins(END)})})
    check = tokviz.check_model(saved(adapter(base, modules_to_save=["shared"], **TIED)))
    assert '“modules_to_save=["embed_tokens", "lm_head"]”' in check.findings[0].message


def test_untrained_tokens_that_nothing_uses_raise_nothing(saved):
    check = tokviz.check_model(saved(model(with_twins(700, 701))))
    assert (check.findings, "untrained-token" in check.checked) == ([], True)


@pytest.mark.parametrize("name", ["demo", BERT, T5])
def test_a_token_that_was_added_since_the_base(name, tmp_path):
    tokenizer = extended(name, "<tide>")
    tokenizer.save(tmp_path)
    table = trained_rows(max(tokenizer.backend.added)) + np.float32(0.3)
    for rows, is_found in ((resized(table, 1), True), (trained_rows(len(table) + 1), False)):
        folder_with(tmp_path, {"model.safetensors": save({INPUT: rows}), CONFIG: "{}"})
        check = tokviz.check_model(tmp_path, base=name)
        found = [each.message for each in check.findings if each.code == "untrained-token"]
        assert ["“<tide>”" in each and "the mean" in each for each in found] == [True] * is_found


@pytest.mark.parametrize(
    ("config", "tensors", "is_trained"),
    [
        ({}, {}, False),
        ({}, {"model.embed_tokens.base_layer.weight": with_twins(END)}, False),
        ({"modules_to_save": ["embed_tokens"]}, {}, False),
        ({"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}, {}, True),
        (BOTH, {}, True),
        ({"trainable_token_indices": [START]}, {}, False),
        ({"trainable_token_indices": [END]}, {}, True),
        ({"trainable_token_indices": {"embed_tokens": [END]}}, {}, True),
        ({}, {"lm_head.lora_B.weight": trained_rows(ROWS, 8)}, True),
    ],
)
def test_an_adapter_must_train_the_rows_that_its_base_lacks(config, tensors, is_trained, saved):
    check = tokviz.check_model(saved(adapter(saved(model(with_twins(END))), tensors, **config)))
    assert codes(check, "warning") == ([] if is_trained else ["untrained-token"])
    assert check.not_checked == []


def test_an_adapter_with_new_tokens(saved):
    tokenizer = extended("demo", "<tide>")
    new = max(tokenizer.backend.added)
    base = saved(model(trained_rows(new), vocab_size=new))
    whole = {"model.embed_tokens.base_layer.weight": resized(trained_rows(new), 1)}

    def check(tensors, **config):
        tokenizer.save(folder := saved(adapter(base, tensors, **config)))
        return tokviz.check_model(folder)

    assert codes(check(whole), "warning") == ["will-not-load", "untrained-token"]
    assert codes(check(whole, **BOTH), "warning") == ["will-not-load"]
    initialised = {"model.embed_tokens.base_layer.weight": trained_rows(new + 1)}
    assert codes(check(initialised), "warning") == ["will-not-load"]
    chosen = check({}, trainable_token_indices=[new])
    assert (chosen.ok, codes(chosen)) == (True, ["will-not-load"])
    assert f"resize_token_embeddings({new + 1})" in chosen.findings[0].message


@pytest.mark.parametrize("form", ["input", "healthy_twin"])
def test_the_reported_adapter_that_is_larger_than_its_base(form, saved):
    fault = reported_fault("adapter-larger-than-base")
    tokenizer = extended(fault[form]["base"], *fault[form]["added_tokens"])
    rows = trained_rows(49152 + len(fault[form]["added_tokens"]), 8)
    folder = saved(adapter(SMOL, {"model.embed_tokens.base_layer.weight": rows}))
    tokenizer.save(folder)
    check = tokviz.check_model(folder)
    if form == "input":
        assert "49,155 rows and its base 49,152" in finding(check, fault["finding"]).message
    else:
        assert codes(check, "warning") == []


@pytest.mark.parametrize("form", ["input", "healthy_twin"])
def test_the_reported_markers_with_empty_rows(form, saved):
    fault, table = reported_fault("untrained-marker-rows"), trained_rows(49152, 18)
    table[fault[form]["zero_rows"]] = 0
    folder = saved(smol_files() | {"model.safetensors": save({INPUT: table})})
    audit = tokviz.audit_dataset(tokviz.load(folder), [{"messages": fault[form]["messages"]}])
    for result in (tokviz.check_model(folder), audit):
        assert codes(result, "warning") == ([fault["finding"]] if form == "input" else [])


@pytest.mark.slow
def test_the_base_model_of_smollm2_never_learnt_the_markers_of_its_instruct_model(saved):
    base = "HuggingFaceTB/SmolLM2-135M"
    folder = saved(adapter(base))
    reference(SMOL).save_pretrained(folder)
    found = finding(tokviz.check_model(folder, weights=True), "untrained-token")
    assert (found.level, "“<|im_end|>” (2)" in found.message) == ("warning", True)
    for healthy in (base, SMOL):
        check = tokviz.check_model(healthy, weights=True)
        assert (codes(check, "warning"), "untrained-token" in check.checked) == ([], True)


SHARDED = in_shards({INPUT: trained_rows(ROWS)}, {"model.norm.weight": np.ones(64, np.float32)})
LAST = "model-00002-of-00002.safetensors"
UNTIED = {"tie_word_embeddings": False, "architectures": ["LlamaForCausalLM"]}
WHOLE = model(trained_rows(ROWS))


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (WHOLE | {"model.safetensors": WHOLE["model.safetensors"][:-1]}, "its header says"),
        (WHOLE | {"model.safetensors": WHOLE["model.safetensors"][:20]}, "inside its header"),
        (WHOLE | {"model.safetensors": b""}, "inside its header"),
        (WHOLE | {"model.safetensors": b"<html>Not found</html>"}, "not a safetensors file"),
        (SHARDED | {LAST: SHARDED[LAST][:-4]}, f"{LAST} has"),
        ({name: data for name, data in SHARDED.items() if name != LAST}, "is missing"),
        ({name: data for name, data in SHARDED.items() if "index" not in name}, "lists them"),
        (WHOLE | {"model.safetensors": WHOLE["model.safetensors"] + b"x"}, "its header says"),
        (WHOLE | {"model.safetensors": save({})}, "holds no tensor"),
        (model(trained_rows(ROWS), trained_rows(ROWS - 9)), "lm_head.weight has 1,271 rows"),
        (model(trained_rows(ROWS), **UNTIED), "no output table"),
    ],
)
def test_a_damaged_file_will_not_load(files, said, saved):
    found = finding(tokviz.check_model(saved(files)), "will-not-load")
    assert (found.level, said in found.message) == ("warning", True)


def test_a_vocab_size_that_is_not_the_tensors(saved):
    files = model(trained_rows(ROWS), vocab_size=1250)
    found = finding(tokviz.check_model(saved(files)), "will-not-load")
    assert tokviz.check_model(saved(mended(files, found))).findings == []


def test_a_gguf_that_was_cut_on_purpose_is_a_note(tmp_path):
    file = of_demo(tmp_path / "m.gguf", trained_rows(ROWS))
    file.write_bytes(file.read_bytes()[:-5000])
    check = tokviz.check_model(file)
    assert (check.ok, finding(check, "will-not-load").level) == (True, "note")
    assert "ends before its embeddings do" in check.not_checked[0]


@pytest.mark.parametrize(("rows", "levels"), [(1283, ["warning"]), (2048, ["note"]), (ROWS, [])])
def test_a_resized_model_with_its_old_tokenizer(rows, levels, saved):
    check = tokviz.check_model(saved(model(trained_rows(rows), vocab_size=rows)), base=saved(WHOLE))
    assert [each.level for each in check.findings if each.code == "rows-without-tokens"] == levels


def test_an_audit_warns_of_the_untrained_tokens_that_its_rows_use(saved, run, tmp_path):
    (rare,) = load("demo").backend.encode(["~"])[0]
    folder = saved(model(with_twins(rare)))
    rows = [{"messages": EXCHANGE}, {"prompt": "a", "completion": "~"}]
    assert tokviz.audit_dataset(tokviz.load(folder), rows[:1]).ok
    found = finding(tokviz.audit_dataset(tokviz.load(folder), rows), "untrained-token")
    assert (found.level, found.place.row) == ("warning", 2)
    file = folder_with(tmp_path, {"d.jsonl": "\n".join(map(json.dumps, rows))}) / "d.jsonl"
    assert "untrained-token" in "".join(run("audit", file, "-t", folder)[1:])


def test_an_audit_says_when_it_has_no_weights(saved):
    without = tokviz.audit_dataset(tokviz.load(saved(DEMO_FILES)), [{"messages": EXCHANGE}])
    assert "weights were not read" in without.not_checked[0]
    pickled = demo_model() | {"pytorch_model.bin": b"weights"}
    audit = tokviz.audit_dataset(tokviz.load(saved(pickled)), [{"text": "a"}])
    assert "is a pickle" in audit.not_checked[0]


LORA = "model.layers.0.self_attn.{}_proj.lora_{}.weight".format
PAIR = {LORA("q", "B"): trained_rows(8)}


@pytest.mark.parametrize(
    ("tensors", "config", "level", "words"),
    [
        (PAIR, {}, None, ""),
        ({LORA("q", "B"): np.zeros(0, np.float32)}, {}, "warning", "no numbers"),
        ({LORA("q", "B"): trained_rows(8) * np.nan}, {}, "warning", "NaN"),
        ({LORA("q", "B"): trained_rows(8) * 0}, {}, "note", "still zero"),
        (PAIR | {LORA("k", "A"): trained_rows(8)}, {}, "warning", "only one of"),
        (PAIR | {f"_orig_mod.{LORA('k', 'A')}": trained_rows(8)}, {}, "warning", "_orig_mod."),
        (PAIR, {"modules_to_save": ["classifier", "score"]}, "warning", "does not hold it"),
        (
            PAIR | {"score.weight": trained_rows(2)},
            {"modules_to_save": ["classifier", "score"]},
            None,
            "",
        ),
    ],
)
def test_an_adapter_that_loads_as_another(tensors, config, level, words, saved):
    files = configured(
        adapter(saved(model(trained_rows(ROWS))), tensors), "adapter_config.json", **config
    )
    found = [f for f in tokviz.check_model(saved(files)).findings if f.code == "will-not-load"]
    assert [(f.level, words in f.problem) for f in found] == [(level, True)] * bool(level)
