"""Against a real Ollama."""

import json

import pytest

import tokviz
from tests.checks.server.following import CHATML, base, modelfile_line_in, with_a_system_prompt
from tests.checks.server.programs import Ollama, runnable
from tests.support import codes, finding, folder_with, reported_fault, trl_templates

pytestmark = pytest.mark.slow

HEALTHY = (
    'TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}'
    '<|im_start|>assistant\n"""'
)
PLAIN = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    server = Ollama(tmp_path_factory.mktemp("ollama"))
    with server.running():
        yield server


@pytest.fixture
def check(ollama, tmp_path):
    def check(file, lines="", **options):
        return tokviz.check_model(
            ollama.url, model=ollama.create(tmp_path.name, file, lines), **options
        )

    return check


def test_a_healthy_model_is_quiet(check, tmp_path):
    result = check(runnable(tmp_path / "m.gguf", template=PLAIN), base=base(tmp_path, PLAIN))
    assert (result.findings, result.not_checked, result.stop_ids) == ([], [], [2])
    assert "on Ollama 0." in result.verdict


@pytest.mark.parametrize("family", ["smollm2", "demo", "qwen3_5_think"])
def test_a_swapped_template_and_its_fix(family, check, tmp_path):
    template = {"smollm2": with_a_system_prompt(), "demo": CHATML, **trl_templates()}[family]
    file, folder = runnable(tmp_path / "m.gguf", template=template), base(tmp_path, template)
    found, *notes = check(file, base=folder).findings
    assert [note.where for note in notes] == ["a tool call and its result"] * (family != "smollm2")
    assert found.code == "prompts-differ"
    assert ("own system prompt" in found.message) == (family == "smollm2")
    fixed = check(file, modelfile_line_in(found), base=folder)
    assert (fixed.ok, len(fixed.findings)) == (True, len(notes))


def test_an_extra_bos(check, tmp_path):
    file = runnable(tmp_path / "m.gguf", template=PLAIN, add_bos_token=True, bos_token_id=0)
    (found,) = check(file, base=base(tmp_path, PLAIN)).findings
    assert (found.code, "It adds a BOS" in found.message) == ("ids-differ", True)
    tokviz.fix_model(file, tmp_path / "fixed", base=tmp_path / "base")
    assert check(tmp_path / "fixed" / "m.gguf", base=tmp_path / "base").findings == []


def test_it_loads_a_fixed_gguf_and_gives_the_bases_ids(check, tmp_path):
    file = runnable(tmp_path / "m.gguf", pre=None, types=None, template=None, padded=False)
    assert tokviz.fix_model(file, tmp_path / "fixed", base=(folder := base(tmp_path, PLAIN))).ok
    assert check(tmp_path / "fixed" / "m.gguf", base=folder).verdict.startswith("No fault")


def test_a_missing_stop_and_its_fix(check, tmp_path):
    template, lines = (each.replace("<|im_end|>", "<|im_start|>") for each in (PLAIN, HEALTHY))
    file, folder = runnable(tmp_path / "m.gguf", template=None), base(tmp_path, template)
    (found,) = check(file, lines, base=folder).findings
    assert (found.code, codes(check(file, lines))) == ("never-stops", ["never-stops"])
    (left,) = check(file, f"{lines}\n{modelfile_line_in(found)}", base=folder).findings
    assert (left.level, "a request's own stops replace" in left.problem) == ("note", True)
    tokviz.fix_model(runnable(file, template=template), tmp_path / "fixed", base=folder)
    assert check(tmp_path / "fixed" / "m.gguf", lines, base=folder).findings == []


def test_a_conversation_past_the_default_context_and_its_fix(check, tmp_path):
    file, folder = runnable(tmp_path / "m.gguf", template=PLAIN), base(tmp_path, PLAIN)
    long = [[{"role": role, "content": "a " * 700} for role in ["user", "assistant"] * 4]]
    (found,) = check(file, base=folder, conversations=long).findings
    assert "at its context length" in found.problem


def test_without_a_base(check, tmp_path):
    file = runnable(tmp_path / "m.gguf")
    assert "no chat template" in finding(check(file), "prompts-differ").message
    healthy = check(file, HEALTHY)
    assert (healthy.findings, "there is no base" in healthy.not_checked[0]) == ([], True)


def test_the_reported_modelfile(check, run, tmp_path):
    fault = reported_fault("ollama-bare-modelfile")
    file = runnable(tmp_path / "model.gguf", template=with_a_system_prompt())
    assert codes(check(file, base=base(tmp_path, with_a_system_prompt()))) == ["prompts-differ"]
    assert check(file, fault["healthy_twin"]["Modelfile"].partition("\n")[2]).findings == []
    folder_with(tmp_path, {"Modelfile": fault["input"]["Modelfile"]})
    status, _, err = run("check", tmp_path / "Modelfile")
    assert (status, "tokviz check http://127.0.0.1:11434 --model NAME" in err) == (2, True)


def test_the_command_lists_the_models_and_sends_the_users_conversations(ollama, run, tmp_path):
    file, folder = runnable(tmp_path / "m.gguf", template=PLAIN), base(tmp_path, PLAIN)
    for name in ("first", "second"):
        ollama.create(name, file)
    status, _, err = run("check", ollama.url)
    assert (status, "“first:latest”" in err and "“second:latest”" in err) == (2, True)
    # Ollama joins two messages of one role.
    twice = [{"role": "user", "content": "a"}] * 2
    own = folder_with(tmp_path, {"own.jsonl": json.dumps({"messages": twice})}) / "own.jsonl"
    flags = ["--model", "first", "--base", folder, "--conversations", own, "--json"]
    status, out, _ = run("check", f"{ollama.url}/v1", *flags)
    assert (status, json.loads(out)["findings"][0]["where"]) == (1, "your conversation 1")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('SYSTEM "Be brief."', "remove the SYSTEM line"),
        ("PARAMETER num_ctx 256", "PARAMETER num_ctx"),
    ],
)
def test_a_setting_of_the_modelfile_is_named_as_the_cause(line, said, check, tmp_path):
    (found,) = check(
        runnable(tmp_path / "m.gguf", template=PLAIN), line, base=base(tmp_path, PLAIN)
    ).findings
    assert said in found.message
