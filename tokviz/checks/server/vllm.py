"""vLLM."""

from contextlib import suppress
from typing import Any

from tokviz.checks.server.connection import NoRouteError, checked, checked_ids
from tokviz.checks.server.server import WHERE_THE_FILE_IS, Served, Server
from tokviz.core.tokenizer import Tokenizer
from tokviz.inputs.conversations import Conversation


class Vllm(Server):
    name = "vLLM"

    def serve(self, conversation: Conversation) -> Served:
        ids = self._tokenize(request := self.request(conversation))
        if conversation.tools:  # /tokenize takes them even where a chat does not
            self._try_a_chat(request | {"max_tokens": 1})
        body = {"model": self.model, "tokens": ids}
        return Served(
            len(ids), self.ask("/detokenize", body, lambda it: checked(it["prompt"], str)), ids
        )

    def _try_a_chat(self, body: dict[str, Any]) -> None:
        """A server that only renders has the first route, and an older one the second."""
        for route in ("/v1/chat/completions/render", "/v1/chat/completions"):
            with suppress(NoRouteError):
                self.ask(route, body, dict)
                break

    def embed(self, text: str) -> Served:
        ids = self._tokenize({"model": self.model, "prompt": text})
        return Served(len(ids), None, ids)

    def _tokenize(self, body: dict[str, Any]) -> list[int]:
        return self.ask("/tokenize", body, lambda it: checked_ids(it["tokens"]))

    def id_of(self, token: str) -> int | None:
        ids = self._tokenize({"model": self.model, "prompt": token, "add_special_tokens": False})
        return ids[0] if len(ids) == 1 else None

    def _forced(self, token_id: int, key: str) -> str:
        body = {
            "model": self.model,
            "prompt": "a",
            "max_tokens": 2,
            "allowed_token_ids": [token_id],
        }
        return self.ask("/v1/completions", body, lambda it: checked(it["choices"][0][key], str))

    def stops_on(self, token: str, token_id: int | None) -> bool:
        return token_id is not None and self._forced(token_id, "finish_reason") == "stop"

    def hides(self, token: str) -> bool:
        token_id = self.id_of(token)
        return token_id is not None and token not in self._forced(token_id, "text")

    def to_use_the_template(self, base: Tokenizer) -> str:
        return f"Start it with “--chat-template BASE/chat_template.jinja”. {WHERE_THE_FILE_IS}"

    def to_pass_strings(self) -> str:
        return "Start it with “--chat-template-content-format string”."

    def to_take_tools(self) -> str:
        flags = "--enable-auto-tool-choice --tool-call-parser hermes"
        return f"Start it with “{flags}”, or with the parser for your model's calls."

    def to_stop_on(self, token: str, token_id: int | None) -> str:
        if token_id is None:
            return self.to_use_the_tokenizer()
        return f"Add {token_id} to eos_token_id in generation_config.json, and start it again."

    def to_show_special_tokens(self) -> str:
        return 'Pass “"skip_special_tokens": false” in each request.'

    def to_use_the_tokenizer(self) -> str:
        return "Start it with “--tokenizer BASE”."
