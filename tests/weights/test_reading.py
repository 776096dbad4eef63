"""Embeddings give the same scores however they are stored, or say why they were not read."""

import io
import json
import pickle
import zipfile

import gguf
import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

import tokviz
from tests.mock_hub import DEMO_FILES, TOKEN
from tests.models.checkpoints import demo_model, trained_rows
from tests.sources.gguf.writing import of_demo
from tests.support import BERT, GPT2, T5, codes, folder_with, load
from tests.weights.saving import (
    END,
    INPUT,
    OUTPUT,
    ROWS,
    TOKENS,
    as_bfloat16,
    in_shards,
    model,
    with_twins,
)
from tokviz import TokvizError
from tokviz.inputs.uploads import Upload
from tokviz.models.check import check_source
from tokviz.sources.kinds.uploaded import Uploaded
from tokviz.weights import reading

TABLE = with_twins(END)
OTHER = {"model.norm.weight": np.ones(64, np.float32)}


def expected(table):
    """Land and Bartolo's score, in plain NumPy."""
    tokenizer = load("demo")
    never = [bytes([byte]) for byte in (0xC0, 0xC1, *range(0xF5, 0x100))]
    ids = sorted(tokenizer.backend.vocabulary())
    unused = [at for at, each in zip(ids, tokenizer.token_bytes(ids), strict=True) if each in never]
    rows, mean = table[ids].astype(float), table[unused].astype(float).mean(axis=0)
    return 1 - rows @ mean / np.linalg.norm(rows, axis=1) / np.linalg.norm(mean)


def distances(source):
    return tokviz.untrained_tokens(source).sort_values("id")["distance"].to_numpy()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(f"model/{name}", data)
    return buffer.getvalue()


STORED = {
    "float32": model(TABLE),
    "float16": model(TABLE.astype(np.float16)),
    "bfloat16": demo_model() | {"model.safetensors": as_bfloat16(TABLE)},
    "untied": model(trained_rows(ROWS, seed=1), TABLE),
    "sharded": in_shards({INPUT: trained_rows(ROWS, seed=1)}, OTHER, {OUTPUT: TABLE}),
    "multimodal": in_shards(
        {"audio_tower.embed_tokens.weight": trained_rows(2000)},
        {"model.language_model.embed_tokens.weight": TABLE},
    ),
}


@pytest.mark.parametrize("form", STORED)
def test_every_form_gives_the_same_scores_and_findings(form, tmp_path):
    folder = folder_with(tmp_path, STORED[form])
    assert distances(folder) == pytest.approx(expected(TABLE), abs=0.002 if "16" in form else 1e-5)
    check = tokviz.check_model(folder)
    assert (codes(check), check.not_checked) == (["untrained-token"], [])


@pytest.mark.parametrize("form", ["float32", "sharded"])
def test_a_zip_and_an_upload(form, tmp_path):
    files = STORED[form]
    archive = folder_with(tmp_path, {"m.zip": zipped(files)}) / "m.zip"
    assert distances(archive) == pytest.approx(expected(TABLE), abs=1e-5)
    for uploaded in (files, {"m.zip": zipped(files, zipfile.ZIP_STORED)}):
        source = Uploaded([Upload.of(*each) for each in uploaded.items()])
        assert codes(check_source(source, None)) == ["untrained-token"]


@pytest.mark.parametrize("kind", ["F32", "F16", "BF16", "Q8_0"])
def test_a_gguf(kind, tmp_path):
    file = of_demo(tmp_path / "m.gguf", TABLE, kind)
    (tensor,) = gguf.GGUFReader(file).tensors
    stored = gguf.dequantize(tensor.data, tensor.tensor_type)
    assert distances(file)[:TOKENS] == pytest.approx(expected(stored), abs=1e-5)
    assert "untrained-token" in codes(tokviz.check_model(file), "warning")
    healthy = tokviz.check_model(of_demo(tmp_path / "healthy.gguf", with_twins(), kind))
    assert (codes(healthy, "warning"), healthy.not_checked) == ([], [])


class Explosive:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


UNREAD = {
    "is a pickle": demo_model() | {"pytorch_model.bin": pickle.dumps(Explosive())},
    "has the type I8": model(TABLE.astype(np.int8)),
    "no tensor is named like embeddings": demo_model() | {"model.safetensors": save(OTHER)},
    "there are no weights": demo_model(),
}


@pytest.mark.parametrize("reason", [*UNREAD, "type Q4_0", "TOKVIZ_MAX_EMBEDDING_BYTES"])
def test_what_is_not_read_is_not_checked(reason, tmp_path, monkeypatch):
    source = folder_with(tmp_path, UNREAD.get(reason, model(TABLE)))
    if reason == "type Q4_0":
        source = of_demo(tmp_path / "m.gguf", TABLE, "Q4_0")
    elif reason not in UNREAD:
        monkeypatch.setenv(reason, "1000")
    check = tokviz.check_model(source)
    assert "untrained-token" not in check.checked
    assert any(reason in each for each in check.not_checked)
    with pytest.raises(TokvizError, match=reason):
        tokviz.untrained_tokens(source)


def test_plain_embeddings_are_read_though_other_layers_are_quantized(tmp_path):
    folder = folder_with(tmp_path, model(TABLE, quantization_config={"bits": 4}))
    assert "untrained-token" in codes(tokviz.check_model(folder), "warning")


def test_weights_can_be_left_unread(run, tmp_path):
    folder = folder_with(tmp_path, model(TABLE))
    assert codes(tokviz.check_model(folder, weights=False)) == []
    assert (run("check", folder, "--no-weights")[0], run("check", folder)[0]) == (0, 1)


def test_weights_that_are_saved_again_are_read_again(tmp_path):
    assert not tokviz.check_model(folder_with(tmp_path, model(TABLE))).ok
    assert tokviz.check_model(folder_with(tmp_path, model(with_twins()))).ok


@pytest.fixture
def scores_folder(hub, tmp_path, monkeypatch):
    large = {"model.layers.0.mlp.up_proj.weight": trained_rows(20_000), INPUT: TABLE}
    files = demo_model() | {"model.safetensors": save(large)}
    hub.repos |= {("acme/tuned", "main"): files, ("acme/gated", "main"): files}
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "assets")
    reading._kept.clear()
    return tmp_path / "assets"


def test_the_hub_sends_only_the_embeddings_only_when_asked_and_only_once(hub, scores_folder):
    def sent(**options):
        hub.bytes_sent.clear()
        reading._kept.clear()
        return tokviz.check_model("acme/tuned", **options), hub.bytes_sent["model.safetensors"]

    unasked, size = sent()
    assert (codes(unasked), size < 1000) == ([], True)
    assert "weights=True" in unasked.not_checked[0]
    asked, size = sent(weights=True)
    assert codes(asked) == ["untrained-token"]
    assert TABLE.nbytes <= size < 1.1 * TABLE.nbytes
    again, size = sent(weights=True)
    assert (again.findings, size < 1000) == (asked.findings, True)
    (kept,) = scores_folder.rglob("*.npz")
    kept.write_bytes(kept.read_bytes()[:500])
    assert sent(weights=True)[0].findings == asked.findings


def test_shards_that_were_not_opened_are_not_a_pass(hub):
    shards = in_shards({INPUT: trained_rows(1280)}, OTHER)
    hub.repos["acme/sharded", "main"] = demo_model() | shards
    gaps = tokviz.check_model("acme/sharded").not_checked
    assert "Whether the shards are whole: 1 of them were not looked at." in gaps


def test_a_hub_that_fails_is_not_a_pass(hub, scores_folder):
    tokviz.load("acme/tuned")
    hub.hiccups["model.safetensors"] = 429
    check = tokviz.check_model("acme/tuned", weights=True)
    assert any("it answered 429" in each for each in check.not_checked)


def test_the_scores_of_a_visitors_own_model_stay_off_the_disk(hub, scores_folder):
    from tokviz.sources.hub.repository import Access
    from tokviz.sources.resolve import resolve

    source = resolve("acme/gated", access=Access(TOKEN, is_private=True))
    assert codes(check_source(source, None, weights=True)) == ["untrained-token"]
    assert list(scores_folder.rglob("*.npz")) == []


def test_an_index_cannot_name_a_file_outside_its_folder(tmp_path):
    (tmp_path / "secret.safetensors").write_bytes(save({INPUT: TABLE}))
    index = json.dumps({"weight_map": {INPUT: "../secret.safetensors"}})
    folder = folder_with(tmp_path / "m", DEMO_FILES | {"model.safetensors.index.json": index})
    with pytest.raises(TokvizError, match="outside its folder"):
        tokviz.untrained_tokens(folder)


@pytest.mark.slow
def test_gpt2_has_the_scores_that_land_and_bartolo_publish():
    table = tokviz.untrained_tokens(GPT2)
    assert list(table) == ["id", "token", "distance"]
    assert (len(table), table["distance"].is_monotonic_increasing) == (50257, True)
    published = {40241: 0.00144, 36173: 0.00157, 30208: 0.00764, 37574: 0.0365, 39655: 0.199}
    # The paper gives three significant digits.
    ours = {at: float(f"{each:.3g}") for at, each in table.set_index("id")["distance"].items()}
    assert {at: ours[at] for at in published} == pytest.approx(published, abs=0.0002)
    assert " RandomRedditor" in table["token"][:100].tolist()
    assert table.attrs["reference"] == "13 rows of bytes that UTF-8 never uses"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "reference"), [(BERT, "reserved"), (T5, "past the last token")])
def test_other_kinds_of_tokenizer_have_a_reference_and_no_warning(name, reference):
    assert reference in tokviz.untrained_tokens(name).attrs["reference"]
    assert codes(tokviz.check_model(name, weights=True), "warning") == []


def test_no_reference_gives_no_scores(tmp_path):
    files = {"vocab.txt": "\n".join(["[UNK]", *"abcdefgh"]), "model.safetensors": b""}
    files["model.safetensors"] = save({INPUT: trained_rows(13)[:9]})
    with pytest.raises(TokvizError, match="no rows were found that training cannot have touched"):
        tokviz.untrained_tokens(folder_with(tmp_path, files))


def test_weights_with_a_variant_in_their_name(tmp_path):
    whole, shards = model(trained_rows(1280)), in_shards({INPUT: trained_rows(1280)})
    whole["model.fp16.safetensors"] = whole.pop("model.safetensors")
    shards["model.safetensors.index.fp16.json"] = shards.pop("model.safetensors.index.json")
    for name, files in {"whole": whole, "shards": shards}.items():
        assert tokviz.check_model(folder_with(tmp_path / name, files)).not_checked == []
