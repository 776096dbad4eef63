import json
import re

import pytest

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import (
    CONFIG,
    GENERATION,
    demo_id,
    demo_model,
    edited,
    mended,
    safetensors,
    smol_files,
)
from tests.support import (
    RUST_BACKED,
    SMOL,
    WAV2VEC2,
    codes,
    configured,
    finding,
    folder_with,
    mistral_file,
    reference,
    reported_fault,
    trl_templates,
)


@pytest.fixture
def check(tmp_path_factory):
    return lambda files: tokviz.check_model(folder_with(tmp_path_factory.mktemp("model"), files))


def reported(name):
    return edited(smol_files(), reported_fault(name)["input"]["edits"])


def test_a_generation_config_that_lacks_the_end_of_turn(check):
    files = reported("generation-config-lacks-end-of-turn")
    found = finding(check(files), "never-stops")
    assert (found.place.file, found.place.key) == (GENERATION, "eos_token_id")
    after = check(mended(files, found))
    assert (after.stop_ids, codes(after, "warning")) == ([0, 2], [])


def test_a_pad_token_with_no_row(check):
    files = reported("pad-id-beyond-embeddings")
    message = finding(check(files), "id-beyond-embeddings").message
    assert "resize_token_embeddings(49153)" in message
    assert "id-beyond-embeddings" not in codes(check(configured(files, CONFIG, vocab_size=49153)))


def test_two_templates(check):
    files = reported("two-templates-differ")
    found = finding(check(files), "templates-differ")
    assert (found.level, found.place.file) == ("warning", "tokenizer_config.json")
    assert "templates-differ" not in codes(check(configured(files, chat_template=None)))


def test_a_space_after_a_special_token(check):
    config = reported_fault("legacy-space-after-special")["input"]["tokenizer_config.json"]
    files = configured({"tokenizer.model": mistral_file("tokenizer.model.v1")}, **config)
    found = finding(check(files), "space-after-special")
    assert found.level == "note"
    assert "space-after-special" not in codes(check(mended(files, found)))


@pytest.mark.parametrize(
    "edits",
    [
        {CONFIG: {"pad_token_id": 5000}},
        {CONFIG: {"pad_token_id": 500}},
        {"special_tokens_map.json": {"eos_token": "<|endoftext|>"}},
    ],
)
def test_special_ids_that_disagree_and_their_fix(check, edits):
    files = edited(demo_model(), edits)
    found = finding(check(files), "special-ids-disagree")
    assert "special-ids-disagree" not in codes(check(mended(files, found)))


def test_an_added_token_that_moves_gets_the_id_of_transformers(tmp_path):
    files = configured(demo_model(), added_tokens_decoder={"1270": {"content": "<gap>"}})
    folder = folder_with(tmp_path, files)
    loaded = reference(str(folder)).convert_tokens_to_ids("<gap>")
    message = finding(tokviz.check_model(folder), "added-id-moves").message
    assert f"the ID 1270, and loading gives it {loaded}" in message


@pytest.mark.parametrize("ids", [[1200], range(1200, 1204)], ids=["corrected", "filled"])
def test_both_fixes_of_an_added_token_that_moves(check, ids):
    def declaring(ids):
        tokens = {str(at): {"content": f"<spare{at}>"} for at in ids}
        return check(configured(demo_model(), added_tokens_decoder=tokens))

    assert "change that ID to “1200”" in finding(declaring([1203]), "added-id-moves").message
    assert codes(declaring(ids), "warning") == []


def test_a_split_marker_and_its_fix(tmp_path):
    from transformers import AutoTokenizer

    template = "<|start_header_id|>" + DEMO_FILES["chat_template.jinja"].decode()
    folder = folder_with(tmp_path, demo_model() | {"chat_template.jinja": template})
    message = finding(tokviz.check_model(folder), "marker-not-a-token").message
    tokenizer = AutoTokenizer.from_pretrained(folder)
    exec(re.search(r"run “(.*?)”", message)[1], {"tokenizer": tokenizer})
    tokenizer.save_pretrained(folder)
    assert codes(tokviz.check_model(folder), "warning") == []


TURNS = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"


def test_a_generation_prompt_that_does_nothing_and_its_fix(check):
    found = finding(check(demo_model() | {"chat_template.jinja": TURNS}), "template-broken")
    ending = found.message.rpartition("“")[2].removesuffix("”.")
    assert codes(check(demo_model() | {"chat_template.jinja": TURNS + ending}), "warning") == []


def test_a_generation_prompt_for_another_role_and_its_fix(check):
    wrong = TURNS + "{{ '<|im_start|>Assistant\\n' if add_generation_prompt }}"
    found = finding(check(demo_model() | {"chat_template.jinja": wrong}), "template-broken")
    ending = found.message.rpartition("“")[2].removesuffix("”.")
    assert check(demo_model() | {"chat_template.jinja": TURNS + ending}).ok


def test_a_named_template_with_a_syntax_error(tmp_path):
    named = folder_with(tmp_path, demo_model()) / "additional_chat_templates"
    for source, is_ok in (("{{ documents[0].text }}", True), ("{% if %}", False)):
        folder_with(named, {"rag.jinja": source})
        assert tokviz.check_model(tmp_path).ok == is_ok


CRASHES_LATER = "{{ a.b.c if messages | length > 2 }}" + DEMO_FILES["chat_template.jinja"].decode()


@pytest.mark.parametrize(
    "template",
    ["{% for %}", "{{ messages[0].content }}", "{{ a.b.c }}", CRASHES_LATER],
    ids=range(4),
)
def test_a_template_that_cannot_render_an_exchange(check, template):
    assert "template-broken" in codes(check(demo_model() | {"chat_template.jinja": template}))


def test_what_has_no_file_is_not_checked(check):
    result = check(DEMO_FILES)
    assert [each.partition(":")[0] for each in result.not_checked] == [
        "Where generation stops",
        "Whether every token has an embedding",
        "Whether the tokens that it needs were trained",
    ]
    assert "3 checks could not be made" in repr(result)
    assert check(demo_model() | {"model.safetensors": safetensors(1280)}).not_checked == []


def test_the_weights_outrank_the_config_and_are_never_fetched(hub):
    index = {"weight_map": {"model.embed_tokens.weight": "model-1.safetensors"}}
    hub.repos["acme/tuned", "main"] = demo_model() | {
        "model.safetensors.index.json": json.dumps(index).encode(),
        "model-1.safetensors": safetensors(1000),
    }
    found = finding(tokviz.check_model("acme/tuned"), "id-beyond-embeddings")
    assert found.place.file == "model-1.safetensors"
    assert 0 < hub.bytes_sent["model-1.safetensors"] < 200


def test_an_adapter_is_checked_on_its_base(hub, tmp_path):
    def adapter(base):
        return configured(DEMO_FILES, "adapter_config.json", base_model_name_or_path=str(base))

    base = demo_model(eos_token_id=demo_id("<|endoftext|>"))
    hub.repos["acme/base", "main"] = base
    hub.repos["acme/lora", "main"] = adapter("acme/base")
    assert "never-stops" in codes(tokviz.check_model("acme/lora"))

    hub.repos["acme/nosy", "main"] = adapter(folder_with(tmp_path / "private", base))
    result = tokviz.check_model("acme/nosy")
    assert result.stop_ids == []
    assert "was not read" in " ".join(result.notices)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [*RUST_BACKED, WAV2VEC2, "openai/whisper-tiny", "facebook/bart-large-cnn"]
)
def test_no_false_warning_on_a_hub_model(name):
    assert codes(tokviz.check_model(name), "warning") == []


# Each family's template, its special tokens, and which of them each file names.
FAMILIES = {
    "llama3": (
        "<|begin_of_text|> <|end_of_text|> <|start_header_id|> <|end_header_id|> <|eot_id|>",
        {"bos_token": 0, "eos_token": 4},
        {"bos_token_id": 0, "eos_token_id": 1},
        {"bos_token_id": 0, "eos_token_id": [1, 4]},
    ),
    "qwen2_5": (
        "<|endoftext|> <|im_start|> <|im_end|>",
        {"eos_token": 2, "pad_token": 0},
        {"bos_token_id": 0, "eos_token_id": 2},
        {"bos_token_id": 0, "pad_token_id": 0, "eos_token_id": [2, 0]},
    ),
    "gemma": (
        "<pad> <eos> <bos> <start_of_turn> <end_of_turn>",
        {"pad_token": 0, "eos_token": 1, "bos_token": 2},
        {"pad_token_id": 0, "eos_token_id": [1, 4], "bos_token_id": 2},
        {"pad_token_id": 0, "eos_token_id": [1, 4], "bos_token_id": 2},
    ),
    "mistral": (
        "<s> </s> [INST] [/INST]",
        {"bos_token": 0, "eos_token": 1},
        {"bos_token_id": 0, "eos_token_id": 1},
        {"bos_token_id": 0, "eos_token_id": 1},
    ),
}
MISTRAL = (
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }}[/INST]"
    "{% else %} {{ m.content }}{{ eos_token }}{% endif %}{% endfor %}"
)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_look_alike_is_quiet_until_it_stops_on_another_token(check, family):
    import tokenizers

    spelled, roles, config, generation = FAMILIES[family]
    tokens = spelled.split()
    pipeline = tokenizers.Tokenizer.from_str(DEMO_FILES["tokenizer.json"].decode())
    pipeline.add_special_tokens(tokens)
    ids = list(map(pipeline.token_to_id, tokens))

    def with_ids(settings):
        return {
            key: [ids[each] for each in at] if isinstance(at, list) else ids[at]
            for key, at in settings.items()
        }

    files = edited(
        {"tokenizer.json": pipeline.to_str()},
        {
            "chat_template.jinja": MISTRAL if family == "mistral" else trl_templates()[family],
            "tokenizer_config.json": {role: tokens[at] for role, at in roles.items()},
            CONFIG: with_ids(config) | {"vocab_size": 1280, "architectures": ["LlamaForCausalLM"]},
            GENERATION: with_ids(generation),
        },
    )
    assert codes(check(files), "warning") == []
    assert "never-stops" in codes(check(configured(files, GENERATION, eos_token_id=ids[0])))


def test_the_command_gives_its_verdict_as_its_status(run, tmp_path):
    folder = folder_with(tmp_path, reported("generation-config-lacks-end-of-turn"))
    status, out, err = run("check", folder, "--base", SMOL)
    assert (status, "never-stops" in err) == (1, True)
    assert "The IDs are the same" in out
    assert out.splitlines()[-1].startswith(f"The model will not stop: 1 problem in {folder}")
    assert run("check", folder, "--ignore", "never-stops")[0] == 0
