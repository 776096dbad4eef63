"""vLLM, other servers, and servers that misbehave."""

import itertools
import re
import time
from types import SimpleNamespace

import pytest

import tokviz
from tests.chat.test_real_templates import TOOLS
from tests.checks.server.following import CHATML, base
from tests.checks.server.mocks import serving, vllm
from tests.checks.server.programs import free_port
from tests.support import MINILM, ROOT, SMOL, codes, finding, load, reference, reported_fault
from tokviz import TokvizError
from tokviz.checks.server.causes import ids_of_its_text

SWAPPED = CHATML.replace("im_start", "endoftext")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, []),
        ({"template": SWAPPED}, ["prompts-differ"]),
        ({"stop_ids": [0]}, ["never-stops"]),
        ({"template": "<|endoftext|>" + CHATML}, ["prompts-differ"]),
    ],
)
def test_vllm(settings, expected):
    with vllm(**settings) as server:
        result = tokviz.check_model(server.url, base="demo")
    assert (codes(result), result.not_checked, "vLLM 0.36.0" in result.verdict) == (
        expected,
        [],
        True,
    )
    assert "<b>the server</b>" in result._repr_html_()


def test_a_date_is_a_note(tmp_path):
    with vllm("Today is 26 Jul 2024.\n" + CHATML) as server:
        result = tokviz.check_model(
            server.url, base=base(tmp_path, "Today is 01 May 2023.\n" + CHATML)
        )
    assert (result.ok, codes(result)) == (True, ["prompts-differ"])


@pytest.mark.parametrize(("bos", "expected"), [((), []), ((0,), ["ids-differ"])])
def test_any_other_server_is_checked_by_its_counts(bos, expected):
    with vllm(owner="acme", bos=bos) as server:
        result = tokviz.check_model(server.url, base="demo")
    assert (codes(result), result.checked) == (expected, ["ids-differ", "message-dropped"])
    gaps = [each.partition(":")[0] for each in result.not_checked]
    assert gaps == ["The server's prompts", "The server's IDs", "Whether the server stops"]


def test_only_its_own_key_is_sent_and_the_requests_are_few(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    own = [[{"role": "user", "content": str(at)}] for at in range(100)]
    with vllm() as server:
        result = tokviz.check_model(server.url, base="demo", conversations=own)
        assert ({key for _, key in server.requests}, len(server.requests) <= 60) == ({None}, True)
        assert "Only the first 12" in result.notices[0]
        monkeypatch.setenv("TOKVIZ_SERVER_KEY", "own")
        tokviz.check_model(server.url)
        assert server.requests[-1][1] == "Bearer own"


def drip():
    for _ in range(100):
        time.sleep(0.05)
        yield b" "


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (lambda: (401, {}), "Set TOKVIZ_SERVER_KEY"),
        (
            lambda: (503, {"error": {"message": "Loading model"}}),
            "is loading or busy.*Loading model",
        ),
        (lambda: (200, [b"<html>\x1b[2J"]), r"No model server was found.*<html>\\x1b"),
        (lambda: (200, {"data": [{"id": 5}]}), "not what a model server sends"),
        (lambda: (200, {"data": []}), "has no model"),
        (lambda: (200, drip()), "did not finish its answer in 1 s"),
        (lambda: (200, itertools.repeat(b" " * 10**7)), "without end|did not finish"),
    ],
)
def test_a_server_that_misbehaves(answer, said, monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_SERVER_SECONDS", "1" if "finish" in said else "30")
    with serving(lambda *_: answer()) as server, pytest.raises(TokvizError, match=said):
        tokviz.check_model(server.url)


def test_no_redirect_and_no_proxy_is_followed(monkeypatch):
    with (
        vllm() as other,
        serving(lambda *_: (302, {}, ("Location", f"{other.url}/v1/models"))) as server,
    ):
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(TokvizError, match="redirects"):
            tokviz.check_model(server.url)
        assert other.requests == []


def test_a_server_that_is_down_and_an_address_with_a_password():
    with pytest.raises(TokvizError, match="Start the server"):
        tokviz.check_model(f"127.0.0.1:{free_port()}")
    with pytest.raises(TokvizError, match="A key goes in TOKVIZ_SERVER_KEY"):
        tokviz.check_model(f"http://me:secret@127.0.0.1:{free_port()}")


def test_the_docs_list_every_route():
    source = "".join(
        path.read_text(encoding="utf-8") for path in (ROOT / "tokviz/checks/server").glob("*.py")
    )
    page = (ROOT / "docs/servers.md").read_text(encoding="utf-8")
    routes = set(re.findall(r'"(/[a-z][\w/-]+)"', source))
    assert (len(routes), [each for each in routes if f"`{each}`" not in page]) == (16, [])


def test_a_newline_that_the_server_keeps_is_traced_to_the_end_of_the_file(tmp_path):
    template = reported_fault("server-keeps-last-newline")["input"]["template"]
    folder = base(tmp_path, template)
    with vllm(f"{template}\n") as server:
        found = finding(tokviz.check_model(server.url, base=folder), "prompts-differ")
    assert (found.level, found.fix) == ("warning", "Remove that newline from the file.")
    with vllm(template) as server:
        assert codes(tokviz.check_model(server.url, base=folder)) == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<|im_end|>\n", "<|im_end|>\n\n", "Only white space differs, first where line 3"),
        ("m.content", "m.content | upper", "It changes the text of messages[0].content"),
        ("<|im_end|>", "<|endoftext|>", "another template, which first differs where line 2"),
    ],
)
def test_the_cause_comes_from_what_wrote_the_characters_that_differ(old, new, cause, tmp_path):
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor "
        "%}<|im_start|>assistant"
    )
    with vllm(template.replace(old, new)) as server:
        check = tokviz.check_model(server.url, base=base(tmp_path, template))
    assert cause in finding(check, "prompts-differ").problem


def test_tools_that_vllm_tokenizes_and_does_not_serve(tmp_path):
    own = [{"messages": [{"role": "user", "content": "Hi"}], "tools": TOOLS}]
    with vllm(takes_tools=False) as server:
        for conversations, level in (([], "note"), (own, "warning")):
            check = tokviz.check_model(server.url, base=base(tmp_path), conversations=conversations)
            found = finding(check, "prompts-differ")
            assert (found.level, "--enable-auto-tool-choice" in found.fix) == (level, True)


@pytest.mark.parametrize(
    "route",
    ["/v1/chat/completions", "/v1/completions/", "/v1/embeddings", "/api/generate", "/tokenize"],
)
def test_an_address_may_end_in_a_route(route, tmp_path):
    with vllm() as server:
        assert tokviz.check_model(server.url + route, base=base(tmp_path)).ok


def test_a_version_at_ollamas_route_makes_no_ollama(tmp_path):
    with vllm(owner="other", more={"/api/version": lambda _: {"version": "1"}}) as server:
        assert (
            "an OpenAI-compatible server"
            in tokviz.check_model(server.url, base=base(tmp_path)).verdict
        )


@pytest.mark.parametrize("adds_special_tokens", [True, False])
def test_an_embedding_server_is_compared_by_its_count(adds_special_tokens):
    def embed(body):
        ids = reference(MINILM)(body["input"], add_special_tokens=adds_special_tokens).input_ids
        return {"usage": {"prompt_tokens": len(ids)}}

    with vllm(owner="other", more={"/v1/embeddings": embed}) as server:
        check = tokviz.check_model(server.url, base=MINILM)
    assert (codes(check), check.checked) == (
        [] if adds_special_tokens else ["ids-differ"],
        ["ids-differ"],
    )


def test_no_side_is_shown_with_a_bos_that_it_lacks():
    exchange = SimpleNamespace(served=SimpleNamespace(text="user: Hi"))
    chat = tokviz.render_chat(load(SMOL), [{"role": "user", "content": "Hi"}]).rendering
    assert ids_of_its_text(exchange, chat) == reference(SMOL)("user: Hi").input_ids
