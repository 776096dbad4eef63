"""The replies of a real Ollama, and of a real llama-server: live, or else as they were recorded.

TOKVIZ_TEST_RECORD=1 writes the recording again.
"""

import json
import os
import shutil
from pathlib import Path

import httpx2
import pytest

from tests.checks.server.programs import Ollama, llama_server, runnable
from tests.support import load
from tokviz import detokenize, read_logprobs

RECORDING = Path(__file__).with_name("llama_server_logprobs.json")
CHAT = {"messages": [{"role": "user", "content": "Hi"}], "logprobs": True, "top_logprobs": 2}
# The grammar makes random weights write whole characters.
GREEDY = {"temperature": 0, "max_tokens": 3, "grammar": "root ::= [a-z]{30}"}
ASKED = {
    "/completion": {"prompt": "Hi", "n_probs": 2},
    "/completion?after_sampling": {"prompt": "Hi", "n_probs": 2, "post_sampling_probs": True},
    "/v1/completions": {"prompt": "Hi", "logprobs": 2},
    "/v1/chat/completions": CHAT,
}


def whole_and_streamed(url, body):
    return [
        httpx2.post(url, json=body | {"stream": stream}, trust_env=False, timeout=120).text
        for stream in (False, True)
    ]


@pytest.fixture(scope="module")
def replies(tmp_path_factory):
    if not shutil.which("llama-server"):
        return json.loads(RECORDING.read_bytes())
    with llama_server(runnable(tmp_path_factory.mktemp("llama") / "m.gguf"), "-a", "m") as url:
        found = {
            route: whole_and_streamed(url + route, body | GREEDY) for route, body in ASKED.items()
        }
    if "TOKVIZ_TEST_RECORD" in os.environ:
        RECORDING.write_text(json.dumps(found, indent=1) + "\n")
    return found


@pytest.mark.parametrize("route", ASKED)
def test_llama_server(replies, route):
    whole, streamed = map(read_logprobs, replies[route])
    assert (len(whole.ids), whole.ids) == (3, streamed.ids)
    assert whole.text == detokenize(load("demo"), whole.ids).text
    assert whole.logprobs == pytest.approx(streamed.logprobs, abs=0.01)
    assert len(whole.notices) == ("sampling" in route)
    assert whole.perplexity == (1 if whole.notices else pytest.approx(1280, rel=0.5))


@pytest.mark.slow
def test_ollama(tmp_path):
    server, options = Ollama(tmp_path), {"temperature": 0, "num_predict": 12}
    with server.running():
        body = CHAT | {
            "model": server.create("m", runnable(tmp_path / "m.gguf")),
            "options": options,
        }
        routes = {"/api/chat": {}, "/api/generate": {"prompt": "Hi"}}
        found = [
            whole_and_streamed(server.url + route, body | more) for route, more in routes.items()
        ]
    for whole, streamed in found:
        said = json.loads(whole)
        scored = read_logprobs(whole)
        assert scored.logprobs == [entry["logprob"] for entry in said["logprobs"]]
        assert (said.get("response") or said["message"]["content"]) in scored.text
        assert read_logprobs(streamed).text == scored.text
