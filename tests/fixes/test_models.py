"""`tokviz fix` and `fix_model`."""

import json
import os
import shutil

import gguf
import pytest

import tokviz
from tests.models.checkpoints import CONFIG, GENERATION, WITH_BOS, edited, trained_rows
from tests.sources.gguf.writing import converted, of_demo
from tests.support import SMOL, codes, configured, finding, folder_with
from tests.weights.saving import adapter, model
from tokviz import TokvizError, fix_model
from tokviz.findings import Edit
from tokviz.ui.examples.chats import STARTER

STOPS = '{\r\n\t"zeta": "é",\r\n\t"eos_token_id": 500,\r\n\t"alpha": 1\r\n}\r\n'
BROKEN = edited(
    model(trained_rows(1280), vocab_size=1250) | {GENERATION: STOPS, "README.md": "Mine"},
    {"tokenizer_config.json": {"chat_template": STARTER.replace("im_start", "start")}},
)


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}


@pytest.fixture
def broken(tmp_path):
    return folder_with(tmp_path / "broken", BROKEN)


def test_with_no_folder_it_prints_the_diff_and_writes_nothing(broken, run):
    before = contents(broken)
    status, out, err = run("fix", broken)
    assert (status, contents(broken), "Nothing was written" in err) == (0, before, True)
    assert "--- a/generation_config.json" in out
    assert out.splitlines()[-1].startswith("No fault was found in the tokenizer, the template")
    assert out.splitlines()[-1].endswith(f" of {broken}, after 3 edits.")


def test_a_new_folder_is_whole_and_keeps_each_files_style(broken, tmp_path):
    before, result = contents(broken), fix_model(broken, fixed := tmp_path / "fixed")
    assert (len(result.edits), contents(broken), set(contents(fixed))) == (3, before, set(before))
    assert contents(fixed)[GENERATION].decode() == STOPS.replace(
        "500", "[\r\n\t\t500,\r\n\t\t2\r\n\t]"
    )
    assert contents(fixed)["model.safetensors"] == before["model.safetensors"]
    assert not any((fixed / name).samefile(broken / name) for name in before)
    assert (tokviz.check_model(fixed).findings, fix_model(fixed).edits) == ([], [])
    assert fix_model(broken, fixed).edits == result.edits
    (fixed / CONFIG).write_text("{}")
    with pytest.raises(TokvizError, match="holds other files"):
        fix_model(broken, fixed)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["broken", "fixed"]


def test_in_place_keeps_a_backup_and_a_second_run_changes_nothing(broken, run):
    (broken / f"{GENERATION}.bak").write_text("older")
    assert run("fix", broken, "--in-place")[0] == 0
    after = contents(broken)
    assert (after[f"{GENERATION}.bak"], after[f"{GENERATION}.2.bak"]) == (b"older", STOPS.encode())
    assert (run("fix", broken, "--in-place")[0], contents(broken)) == (0, after)
    assert tokviz.check_model(broken).ok


def test_a_full_disk_changes_nothing(broken, monkeypatch):
    def full(*_):
        raise OSError(28, os.strerror(28))

    before = contents(broken)
    monkeypatch.setattr("pathlib.Path.write_bytes", full)  # by then, a partial file is there
    with pytest.raises(TokvizError, match="the disk is full"):
        fix_model(broken, broken)
    assert contents(broken) == before


def test_a_model_on_the_hub(hub, tmp_path, run):
    hub.repos["acme/broken", "main"] = contents(folder_with(tmp_path / "own", BROKEN))
    assert len(fix_model("acme/broken", tmp_path / "fixed").edits) == 3
    assert tokviz.check_model(tmp_path / "fixed").verdict.startswith("No fault")
    assert run("fix", "acme/broken", "--in-place")[0] == 2


@pytest.mark.parametrize(
    "edits",
    [
        WITH_BOS,
        {"chat_template.json": {"chat_template": STARTER.upper()}},
        {"processor_config.json": {"chat_template": STARTER.upper()}},
    ],
)
def test_where_two_answers_could_be_right_nothing_changes(edits, tmp_path):
    result = fix_model(folder_with(tmp_path, edited(model(trained_rows(1280)), edits)))
    (left,) = (each for each in result.findings if each.level == "warning")
    assert (result.edits, left.edit.is_safe, " If the model was" in left.message) == (
        [],
        False,
        True,
    )


def test_an_adapter_is_given_no_file_that_loading_ignores(tmp_path):
    base = folder_with(
        tmp_path / "base", configured(model(trained_rows(1280)), GENERATION, eos_token_id=500)
    )
    found = finding(fix_model(folder_with(tmp_path / "adapter", adapter(base))), "never-stops")
    assert (found.edit, "generation_config.eos_token_id = [500, 2]" in found.message) == (
        None,
        True,
    )


def tensors(file):
    return [
        (each.name, each.tensor_type, each.data.tobytes()) for each in gguf.GGUFReader(file).tensors
    ]


def test_a_gguf_is_fixed_in_a_copy_from_its_base(tmp_path):
    faults = {
        "pre": None,
        "eos_token_id": 0,
        "template": None,
        "add_bos_token": True,
        "types": None,
    }
    file = of_demo(tmp_path / "m.gguf", trained_rows(1280), "Q8_0", **faults)
    original, result = file.read_bytes(), fix_model(file, tmp_path / "fixed", base="demo")
    copy = tmp_path / "fixed" / "m.gguf"
    assert (file.read_bytes(), tensors(copy)) == (original, tensors(file))
    assert "+tokenizer.ggml.pre = gpt-2" in result.diff
    assert (tokviz.check_model(copy, base="demo").findings, result.ok) == ([], True)
    assert fix_model(copy, base="demo").edits == []
    keys = [list(gguf.GGUFReader(each).fields) for each in (file, copy)]
    assert keys[1][: len(keys[0])] == keys[0]


def test_the_name_of_a_pre_tokenizer_comes_from_the_bases_file(tmp_path):
    (edit,) = fix_model(converted(tmp_path / "m.gguf", pre=None), base=SMOL).edits[:1]
    fixed = converted(tmp_path / "fixed.gguf", pre=edit.value)
    assert tokviz.diff_tokenizers(fixed, converted(tmp_path / "right.gguf")).same_ids


def test_a_gguf_with_fewer_tokens_than_rows(tmp_path):
    file = of_demo(tmp_path / "m.gguf", trained_rows(1280), padded=False)
    assert codes(tokviz.check_model(file)) == ["id-beyond-embeddings"]
    assert fix_model(file, tmp_path).findings == tokviz.check_model(file).findings == []


def test_a_gguf_that_was_cut_is_not_written(tmp_path):
    file = of_demo(tmp_path / "m.gguf", trained_rows(1280), pre=None)
    file.write_bytes(file.read_bytes()[:-5000])
    with pytest.raises(TokvizError, match="cut short"):
        fix_model(file, tmp_path / "fixed", base="demo")
    assert list(tmp_path.iterdir()) == [file]


def test_the_json_has_the_edits(broken, run):
    edits = json.loads(run("fix", broken, "--json")[1])["edits"]
    assert {"file": CONFIG, "key": "vocab_size", "value": 1280}.items() <= edits[-1].items()


def test_a_token_that_is_not_special_stays_in_the_replies(tmp_path):
    base = tokviz.add_tokens(tokviz.load("demo"), ["<think>"])
    file = of_demo(tmp_path / "m.gguf", trained_rows(1280), added=["<think>"], types=None)
    fix_model(file, tmp_path, base=base)
    types = gguf.GGUFReader(file).fields["tokenizer.ggml.token_type"].contents()
    assert (types[1], types[1200]) == (3, 4)


def test_no_edit_is_taken_from_a_base_that_the_gguf_was_not_converted_from(tmp_path):
    file = converted(tmp_path / "m.gguf")
    for base in ("demo", "HuggingFaceTB/SmolLM2-135M"):
        result = fix_model(file, base=base)
        assert (result.edits, "No edit is taken from the base" in str(result.report.details)) == (
            [],
            True,
        )


def test_a_bos_that_the_template_writes_is_left_on(tmp_path):
    files = edited(
        model(trained_rows(1280)), {"tokenizer_config.json": {"bos_token": "<|endoftext|>"}}
    )
    template = "{{ bos_token }}" + STARTER
    base = folder_with(tmp_path / "base", files | {"chat_template.jinja": template})
    file = of_demo(
        tmp_path / "m.gguf",
        trained_rows(1280),
        template=template,
        add_bos_token=True,
        bos_token_id=0,
    )
    assert fix_model(file, base=base).edits == []


def test_robertas_pad_id_is_part_of_what_it_learnt(tmp_path):
    files = model(
        trained_rows(1280), architectures=["RobertaModel"], model_type=None, pad_token_id=1
    )
    assert not finding(fix_model(folder_with(tmp_path, files)), "special-ids-disagree").edit.is_safe


def test_an_edit_can_be_declined_and_the_own_folder_needs_in_place(broken, run):
    assert run("fix", broken, "-o", broken)[0] == 2
    run("fix", broken, "--in-place", "--ignore", "never-stops")
    assert contents(broken)[GENERATION] == STOPS.encode()


def test_a_new_folder_has_only_the_models_files(broken, tmp_path):
    config = json.loads((broken / CONFIG).read_bytes()) | {"auto_map": {"AutoModel": "tide.Tide"}}
    own = {CONFIG: json.dumps(config), "tide.py": "from .layers import X", "layers.py": ""}
    own |= {"preprocessor_config.json": "{}", "LICENSE": "MIT", "mm_projector.bin": ""}
    before = set(contents(folder_with(broken, own)))
    others = [".env", "train.py", "train.jsonl", "optimizer.pt", "training_args.bin", "keys.json"]
    result = fix_model(folder_with(broken, dict.fromkeys(others, "secret")), tmp_path / "fixed")
    assert set(contents(tmp_path / "fixed")) == before
    assert all(f"“{name}”" in result.notices[-1] for name in others)


def test_neither_the_download_cache_nor_the_model_is_changed_by_another_name(
    broken, tmp_path, monkeypatch, run
):
    snapshot = tmp_path / "models--acme--m/snapshots/abc"
    shutil.copytree(broken, snapshot)
    before = contents(broken)
    monkeypatch.setenv("HOME", str(broken.parent))
    assert "download cache" in run("fix", snapshot, "--in-place")[2]
    assert "own folder" in run("fix", broken, "-o", f"~/{broken.name}")[2]
    with pytest.raises(TokvizError, match="download cache"):
        tokviz.load("demo").save(snapshot / "new")
    assert contents(snapshot) == contents(broken) == before


def test_an_edit_names_a_deep_key_under_its_sections():
    edit = Edit("config.json", "text_config.rope_parameters.rope_theta", 5)
    assert edit.sentence.endswith('set “"rope_theta": 5” under text_config.rope_parameters.')
