"""Against a real llama-server where it is on the PATH, and else against its recorded answers.

TOKVIZ_TEST_RECORD=1 writes the recording again.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path

import httpx2
import pytest

import tokviz
from tests.checks.server.following import (
    CHATML,
    ENDS_OTHERWISE,
    base,
    flags_in,
    with_a_system_prompt,
)
from tests.checks.server.mocks import serving
from tests.checks.server.programs import llama_server, runnable
from tests.models.checkpoints import WITH_BOS, edited
from tests.support import codes, finding, folder_with, load

RECORDING = Path(__file__).with_name("llama_server_answers.json")
_READ = ("data", "build_info", "prompt", "tokens", "stop_type", "content", "error")


@pytest.fixture(scope="module")
def answers():
    recorded = {} if "TOKVIZ_TEST_RECORD" in os.environ else json.loads(RECORDING.read_bytes())
    yield recorded
    if "TOKVIZ_TEST_RECORD" in os.environ:
        lines = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in sorted(recorded.items()))
        RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")


@pytest.fixture
def check(answers, tmp_path):
    def check(file, flags=(), **options):
        setup = [
            hashlib.sha256(file.read_bytes()).hexdigest(),
            [Path(each).name for each in flags],
        ]

        def key(route, body):
            return hashlib.sha256(json.dumps([setup, file.name, route, body]).encode()).hexdigest()[
                :16
            ]

        def recording(url):
            def answer(route, body):
                reply = httpx2.request(
                    "POST" if body else "GET", url + route, json=body, trust_env=False
                )
                kept = {name: each for name, each in reply.json().items() if name in _READ}
                answers[key(route, body)] = reply.status_code, kept
                return answers[key(route, body)]

            return answer

        if not shutil.which("llama-server"):
            with serving(lambda route, body: answers[key(route, body)]) as mock:
                return tokviz.check_model(mock.url, **options)
        with llama_server(file, *flags) as url, serving(recording(url)) as mock:
            return tokviz.check_model(
                mock.url if "TOKVIZ_TEST_RECORD" in os.environ else url, **options
            )

    return check


def test_a_healthy_model_is_quiet(check, tmp_path):
    file = runnable(tmp_path / "healthy.gguf")
    result = check(file, base=base(tmp_path))
    assert (result.findings, result.not_checked, result.stop_ids) == ([], [], [2])
    assert "on llama-server b" in result.verdict
    alone = check(file)
    assert (alone.findings, alone.checked) == ([], ["never-stops", "message-dropped"])


THINKING = CHATML.replace(
    "assistant\\n' }}",
    "assistant\\n' }}{{- '<think>\\n' if enable_thinking else '<think>\\n\\n</think>\\n\\n' }}",
)
FAULTS = {
    # The template, what the GGUF has, the flags, and the finding.
    "swapped": (
        CHATML,
        {"template": CHATML.replace("im_start", "endoftext")},
        [],
        "another template",
    ),
    "no-jinja": (None, {}, ["--no-jinja"], "own system prompt"),
    "thinking": (THINKING, {}, [], "turns thinking on"),
    "bos": (CHATML, {"add_bos_token": True, "bos_token_id": 0}, [], "It adds a BOS"),
    "stop": (ENDS_OTHERWISE, {}, [], "does not stop on it"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_one_finding_and_its_fix_clears_it(fault, check, tmp_path):
    template, changes, flags, said = FAULTS[fault]
    template = template or with_a_system_prompt()
    file = runnable(tmp_path / f"{fault}.gguf", **{"template": template} | changes)
    folder = base(tmp_path, template)
    (found,) = check(file, flags, base=folder).findings
    assert said in found.message
    assert check(file, [*flags, *flags_in(found, folder)], base=folder).findings == []


def test_a_bos_that_the_template_writes_is_not_doubled(check, tmp_path):
    template = "{{ bos_token }}" + CHATML
    folder = base(tmp_path, template)
    folder_with(
        folder, edited({each.name: each.read_bytes() for each in folder.iterdir()}, WITH_BOS)
    )
    file = runnable(
        tmp_path / "own-bos.gguf", template=template, add_bos_token=True, bos_token_id=0
    )
    assert check(file, base=folder).findings == []


def test_another_pre_tokenizer_gives_other_ids(check, tmp_path):
    result = check(runnable(tmp_path / "pre.gguf", pre="qwen2"), base=base(tmp_path))
    assert (codes(result), result.pictures[0].tokens.ids == result.pictures[1].tokens.ids) == (
        ["ids-differ"],
        False,
    )
    tokviz.fix_model(tmp_path / "pre.gguf", tmp_path / "fixed", base=tmp_path / "base")
    assert check(tmp_path / "fixed" / "pre.gguf", base=tmp_path / "base").findings == []


def test_an_added_special_token_vanishes(check, tmp_path):
    from tokenizers import AddedToken

    tokenizer = tokviz.add_tokens(load("demo"), [AddedToken("<|tide|>", special=True)])
    file = runnable(tmp_path / "added.gguf", added=["<|tide|>"])
    own = [[{"role": "user", "content": "a"}, {"role": "assistant", "content": "<|tide|>"}]]
    assert codes(check(file, base=tokenizer), "note") == ["message-dropped"]
    found = finding(check(file, base=tokenizer, conversations=own), "message-dropped")
    assert (found.level, "“<|tide|>”" in found.message) == ("warning", True)
    assert check(file, flags_in(found, ""), base=tokenizer, conversations=own).findings == []
