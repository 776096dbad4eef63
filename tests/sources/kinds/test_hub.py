import errno
import json

import pytest

import tokviz
from tests.mock_hub import DEMO_FILES, DEMO_FOLDER, TOKEN
from tests.support import load, run_snippet
from tokviz import TokvizError
from tokviz.display import snippets
from tokviz.sources.hub.repository import PROGRESS, Progress
from tokviz.sources.kinds.hub import HubModel, parse
from tokviz.sources.resolve import resolve, resolve_name


def ids(tokenizer):
    return tokviz.tokenize(tokenizer, "Low tide<|im_end|>").ids


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" gpt2 ", HubModel("gpt2")),
        ("acme/m-1.5_b", HubModel("acme/m-1.5_b")),
        ("https://huggingface.co/acme/m", HubModel("acme/m")),
        ("huggingface.co/acme/m/?library=transformers#use", HubModel("acme/m")),
        ("https://hf.co/acme/m/tree/v2", HubModel("acme/m", "v2")),
        ("https://huggingface.co/gpt2/tree/main", HubModel("gpt2", "main")),
        ("https://huggingface.co/acme/m/blob/abc1/tokenizer.json", HubModel("acme/m", "abc1")),
        ("https://huggingface.co/acme/m/tree/refs%2Fpr%2F3", HubModel("acme/m", "refs/pr/3")),
        ("https://huggingface.co/acme/m/tree/refs/pr/3", HubModel("acme/m", "refs/pr/3")),
        ("hf.co/acme/m/tree/main/checkpoint-500", HubModel("acme/m", "main", "checkpoint-500")),
        ("hf.co/acme/m/blob/v2/a/b/tokenizer.json", HubModel("acme/m", "v2", "a/b")),
        ("https://huggingface.co/acme/m/discussions/4", HubModel("acme/m")),
    ],
)
def test_ids_and_urls(typed, expected):
    assert parse(typed) == expected


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "a b",
        "a/b/c",
        "../x",
        "/etc",
        "https://example.org/a/b",
        "hf.co/datasets/a/b",
        "a" * 300,
    ],
)
def test_a_malformed_name_is_refused_before_any_request(hub, typed):
    with pytest.raises(TokvizError, match=r"not a Hub ID.*owner/model"):
        resolve_name(typed).load()
    assert hub.requests == []


def test_a_typed_name_never_reads_the_disk(hub, monkeypatch):
    monkeypatch.chdir(DEMO_FOLDER.parent.parent)
    assert ids(tokviz.load("tokviz/demo")) == ids(load("demo"))
    with pytest.raises(TokvizError, match="not found on the Hub"):
        resolve("tokviz/demo", may_read_disk=False).load()


@pytest.mark.parametrize("form", ['"{}"', " '{}/' ", "“{}”", "{}/"])
def test_quotes_and_a_slash_at_the_end_are_no_part_of_a_name(form, monkeypatch):
    monkeypatch.chdir(DEMO_FOLDER.parent.parent)
    for folder in (DEMO_FOLDER, "tokviz/demo"):
        assert ids(tokviz.load(form.format(folder))) == ids(load("demo"))
    for may_read_disk in (True, False):
        assert resolve(form.format("acme/m"), may_read_disk=may_read_disk) == HubModel("acme/m")


PATHS = ["out/run/checkpoint-5", "checkpoint-5/", r"out\run", "my models/a", '"out/run/a"', "demo/"]


@pytest.mark.parametrize("typed", [*PATHS, "out/checkpoint-5"])
def test_a_missing_relative_path_says_where_it_was_looked_for(hub, typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TokvizError, match=f"no file or folder .* in “.*{tmp_path.name}”"):
        tokviz.load(typed)
    assert bool(hub.requests) == (typed not in PATHS)


@pytest.mark.parametrize("typed", [*PATHS, f'"{DEMO_FOLDER}"', "' ~/a '", "out/checkpoint-5"])
def test_a_hosted_app_neither_looks_at_its_disk_nor_names_it(hub, typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(TokvizError) as refusal:  # noqa: PT012
        patch.setattr("os.stat", None)
        source = resolve(typed, may_read_disk=False)
        patch.undo()
        source.load()
    expected = "not found on the Hub" if typed == "out/checkpoint-5" else "does not read its own"
    assert expected in str(refusal.value)
    assert tmp_path.name not in str(refusal.value)


def test_only_tokenizer_files_are_downloaded(hub):
    named = {
        "additional_chat_templates/tools.jinja": b"T",
        "model.safetensors": b"",
        "code.py": b"",
    }
    hub.repos["acme/full", "main"] = DEMO_FILES | named
    tokenizer = tokviz.load("acme/full")
    assert ids(tokenizer) == ids(load("demo"))
    assert set(tokenizer.chat_templates) == {"default", "tools"}
    assert not [path for path in hub.requests if path.endswith((".safetensors", ".py"))]


def test_a_revision(hub):
    hub.repos["acme/plain", "v2"] = DEMO_FILES | {"chat_template.jinja": b"new"}
    assert tokviz.load("acme/plain", revision="v2").chat_templates == {"default": "new"}
    with pytest.raises(TokvizError, match="has no revision v3"):
        tokviz.load("acme/plain", revision="v3")
    with pytest.raises(TokvizError, match="not a revision"):
        tokviz.load("acme/plain", revision="../x")


def test_a_gated_model_opens_with_hf_token(hub, monkeypatch):
    with pytest.raises(TokvizError, match=r"is gated.*HF_TOKEN"):
        tokviz.load("acme/gated")
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert ids(tokviz.load("acme/gated")) == ids(load("demo"))


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"api_status": 429}, "rate limit"),
        ({"file_status": 429}, "rate limit"),
        ({"api_status": 503}, r"cannot be reached \(it answered 503\)"),
        ({"api_status": 403, "file_status": 403}, "refused to serve"),
        ({"api_status": 200}, "cannot be reached"),
        ({"is_silent": True}, "cannot be reached"),
    ],
)
def test_a_hub_that_does_not_serve(hub, state, message, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 2)
    vars(hub).update(state)
    with pytest.raises(TokvizError, match=message):
        tokviz.load("acme/plain")
    assert len(hub.requests) < 40


def test_a_mirror_without_the_api(hub):
    hub.api_status = 404
    assert ids(tokviz.load("acme/plain")) == ids(load("demo"))


def test_what_was_downloaded_works_offline(hub, monkeypatch):
    tokviz.load("acme/plain")
    hub.stop()
    with pytest.warns(UserWarning, match="cached copy"):
        offline = tokviz.load("acme/plain")
    assert (ids(offline), offline.max_length) == (ids(load("demo")), 4096)
    with pytest.raises(TokvizError, match=r"cannot be reached.*Check the network"):
        tokviz.load("acme/other")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert ids(resolve("acme/plain").load()) == ids(offline)
    with pytest.raises(TokvizError, match="Unset HF_HUB_OFFLINE"):
        tokviz.load("acme/other")


@pytest.mark.parametrize("vocabulary", [{}, {"vocab.txt": b"a"}])
def test_remote_code_never_runs(hub, tmp_path, vocabulary):
    witness = tmp_path / "ran"
    config = {"tokenizer_class": "Own", "auto_map": {"AutoTokenizer": ["own.Own", None]}}
    hub.repos["acme/code", "main"] = vocabulary | {
        "tokenizer_config.json": json.dumps(config).encode(),
        "own.py": f"open({str(witness)!r}, 'w')".encode(),
    }
    with pytest.raises(TokvizError, match="needs remote code"):
        tokviz.load("acme/code")
    assert not witness.exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (DEMO_FILES | {"tokenizer.json": DEMO_FILES["tokenizer.json"][:500]}, "not valid JSON"),
        (DEMO_FILES | {"tokenizer.json": b'{"model": {}}'}, "could not be loaded"),
        (DEMO_FILES | {"tokenizer_config.json": b"[]"}, "JSON object"),
        ({"config.json": b'{"model_type": "bert"}'}, "no vocabulary file"),
    ],
)
def test_a_malformed_model(hub, files, message):
    hub.repos["acme/broken", "main"] = files
    with pytest.raises(TokvizError, match=message):
        tokviz.load("acme/broken")


def test_a_huge_tokenizer_is_not_downloaded(hub, monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_TOKENIZER_BYTES", "1000")
    with pytest.raises(TokvizError, match="limit of 1,000 bytes"):
        tokviz.load("acme/plain")
    assert not [path for path in hub.requests if "/resolve/" in path]


@pytest.mark.parametrize("setting", ["vocab", "vocab_file", "init_inputs", "tokenizer.json"])
def test_a_config_cannot_point_to_a_file_on_the_server(hub, tmp_path, setting):
    private = tmp_path / "private.txt"
    private.write_text("[UNK]\nprivate\n")
    config = {"tokenizer_class": "BertTokenizer"}
    files = {"vocab.txt": b"[UNK]\npublic\n"}
    if setting == "tokenizer.json":
        pipeline = json.loads(DEMO_FILES[setting])
        files[setting] = json.dumps(
            pipeline | {"model": pipeline["model"] | {"vocab": str(private)}}
        ).encode()
    else:
        config[setting] = [str(private)] if setting == "init_inputs" else str(private)
    hub.repos["acme/nosy", "main"] = files | {"tokenizer_config.json": json.dumps(config).encode()}
    if setting == "tokenizer.json":
        with pytest.raises(TokvizError, match="does not hold its vocabulary"):
            tokviz.load("acme/nosy")
    else:
        assert tokviz.load("acme/nosy").piece(1) == "public"


def test_a_checkpoint_keeps_its_configs_as_they_are(hub):
    config = {"model_type": "llama", "eos_token_id": [2, 7], "vocab_file": "elsewhere.txt"}
    hub.repos["acme/raw", "main"] = DEMO_FILES | {"config.json": json.dumps(config).encode()}
    assert resolve("acme/raw").read().config("config.json") == config


def test_a_subfolder(hub):
    inner = DEMO_FILES | {"chat_template.jinja": b"inner"}
    nested = {f"checkpoint-500/{name}": data for name, data in inner.items()}
    hub.repos["acme/run", "main"], hub.repos["acme/bare", "main"] = DEMO_FILES | nested, nested
    by_url = tokviz.load("https://huggingface.co/acme/run/tree/main/checkpoint-500")
    by_option = tokviz.load("acme/run", subfolder="checkpoint-500")
    assert by_url.chat_templates == by_option.chat_templates == {"default": "inner"}
    assert by_option.name == "acme/run/checkpoint-500"
    assert run_snippet(snippets.loading(by_option))["tokenizer"].chat_template == "inner"
    with pytest.raises(TokvizError, match="Choose the subfolder “checkpoint-500”"):
        tokviz.load("acme/bare")


def test_only_a_complete_download_stands_in_for_the_hub(hub):
    from huggingface_hub import hf_hub_download
    from transformers import AutoTokenizer

    hub.repos["acme/whole", "main"] = DEMO_FILES
    hf_hub_download("acme/plain", "tokenizer.json")
    AutoTokenizer.from_pretrained("acme/whole")
    hub.api_status = 429
    with pytest.raises(TokvizError, match="rate limit"):
        tokviz.load("acme/plain")
    with pytest.warns(UserWarning, match="cached copy"):
        assert tokviz.load("acme/whole").chat_templates


@pytest.mark.slow
@pytest.mark.parametrize("place", ["plain", "tokenizer.json"])
@pytest.mark.parametrize("hiccup", [503, 4.5])
def test_one_bad_answer_does_not_end_a_download(hub, place, hiccup):
    hub.hiccups[place] = hiccup
    assert (ids(tokviz.load("acme/plain")), hub.hiccups) == (ids(load("demo")), {})


def test_a_download_reports_its_progress(hub):
    entered = PROGRESS.set(progress := Progress())
    tokviz.load("acme/plain")
    PROGRESS.reset(entered)
    assert progress.done == progress.total == sum(map(len, DEMO_FILES.values()))


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (RuntimeError("CAS service error"), "HF_HUB_DISABLE_XET"),
        (RuntimeError("IO Error: No space left on device"), "disk is full"),
        (OSError(errno.ENOSPC, "Full"), "disk is full"),
        (ImportError("Using SOCKS proxy, but 'socksio' is not installed"), "socksio.*Install it"),
    ],
)
def test_a_failed_download_names_its_cause(hub, monkeypatch, error, message):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    with pytest.raises(TokvizError, match=message):
        tokviz.load("acme/plain")


def test_an_expired_token_is_not_a_misspelt_name(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    with pytest.raises(TokvizError, match="expired or invalid"):
        tokviz.load("acme/plain")
