"""Servers on loopback that answer as they are told."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.mock_hub import DEMO_FOLDER
from tests.support import reference


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status, content, *headers = self.server.answer(self.path, body)
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        with suppress(OSError):
            for part in [json.dumps(content).encode()] if isinstance(content, dict) else content:
                self.wfile.write(part)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(answer):
    """`answer` takes the route and the body. It gives a status, a dict or parts, and headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.daemon_threads = answer, [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def vllm(template=None, stop_ids=(2,), owner="vllm", bos=(), takes_tools=True, more=None):
    """As vLLM 0.36 answers. With another `owner`, it is any OpenAI-compatible server."""
    tokenizer = reference(str(DEMO_FOLDER))

    def prompt_ids(body):
        if "prompt" in body:
            return tokenizer(
                body["prompt"], add_special_tokens=body["add_special_tokens"]
            ).input_ids
        for call in (
            each for message in body["messages"] for each in message.get("tool_calls", [])
        ):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        options = {"tools": body.get("tools"), "add_generation_prompt": True}
        return [
            *bos,
            *tokenizer.apply_chat_template(
                body["messages"], chat_template=template, **options
            ).input_ids,
        ]

    def completion(body):
        (forced,) = body["allowed_token_ids"]
        text = tokenizer.decode([forced] * body["max_tokens"], skip_special_tokens=True)
        return {
            "choices": [{"text": text, "finish_reason": "stop" if forced in stop_ids else "length"}]
        }

    routes = {
        "/v1/models": lambda _: {"data": [{"id": "tuned", "owned_by": owner}]},
        "/v1/chat/completions": lambda body: {"usage": {"prompt_tokens": len(prompt_ids(body))}},
    }
    if owner == "vllm":
        routes |= {
            "/version": lambda _: {"version": "0.36.0"},
            "/tokenize": lambda body: {"tokens": prompt_ids(body)},
            "/detokenize": lambda body: {"prompt": tokenizer.decode(body["tokens"])},
            "/v1/completions": completion,
        }
    routes |= more or {}

    def answer(route, body):
        if route == "/v1/chat/completions" and body.get("tools") and not takes_tools:
            return 400, {"message": "auto tool choice requires --enable-auto-tool-choice"}
        return (200, routes[route](body)) if route in routes else (404, {})

    return serving(answer)
