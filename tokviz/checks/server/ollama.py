"""Ollama."""

import json
import re
from contextlib import suppress
from typing import Any

from tokviz.checks.server.connection import Connection, RefusedError, checked, checked_ids
from tokviz.checks.server.go_template import go_template
from tokviz.checks.server.llama_server import FROM_THE_BASE
from tokviz.checks.server.server import AS_ITS_END, Served, Server
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import NotChecked
from tokviz.inputs.conversations import Conversation
from tokviz.sources.gguf.header import Header
from tokviz.sources.gguf.vocabulary import PREFIX, Vocabulary

_CONTEXT = re.compile(r"^num_ctx\s+(\d+)", re.MULTILINE)
_STOP = re.compile(r'^stop\s+(".*")$', re.MULTILINE)


class Ollama(Server):
    name = "Ollama"

    def __init__(self, connection: Connection, model: str, version: str) -> None:
        super().__init__(connection, model, version)
        self._stops, metadata, self.own_system, self.context = self.ask(
            "/api/show", {"model": model, "verbose": True}, _shown
        )
        self._vocabulary = Vocabulary(Header(model, metadata, 0, 0))
        self._more_stop_ids = metadata.get(f"{PREFIX}eos_token_ids", [])
        self._bos_id = self._vocabulary.role_ids.get("bos")
        self._adds_bos = False
        self.remarks.append("Ollama cannot be made to write a token, so its stops were read.")

    def serve(self, conversation: Conversation) -> Served:
        body: dict[str, Any] = {"model": self.model, "stream": False}
        chat = body | {"messages": conversation.messages, "tools": conversation.tools}
        if "enable_thinking" in conversation.variables:
            chat["think"] = conversation.variables["enable_thinking"]
        # A version that ignores the debug flag must not write a whole reply.
        chat |= {"_debug_render_only": True, "options": {"num_predict": 1}}
        text = self.ask(
            "/api/chat", chat, lambda it: checked(it["_debug_info"]["rendered_template"], str)
        )
        self.context = self.context or self._context_in_use()
        if not text:
            return Served(0, text, [])
        # With an empty stop there is no reply, so the context is the prompt's IDs, but for a BOS.
        body |= {
            "prompt": text,
            "template": "{{ .Prompt }}",
            "options": {"num_predict": 1, "stop": [""]},
        }
        count, ids = self.ask("/api/generate", body, _counted)
        if count == len(ids) + 1 and self._bos_id is not None:
            ids, self._adds_bos = [self._bos_id, *ids], True
        return Served(count, text, ids if count == len(ids) else None)

    def _context_in_use(self) -> int | None:
        """Unless the Modelfile sets one, it depends on the machine. A loaded model tells it."""

        def of_this_model(answer: Any) -> int:
            loaded = {entry["name"]: entry for entry in answer["models"]}
            return checked(loaded[self.model]["context_length"], int)

        with suppress(RefusedError):
            return self.ask("/api/ps", None, of_this_model)
        return None

    def to_lengthen_the_context(self, tokens: int) -> str:
        return _in_the_modelfile(f"PARAMETER num_ctx {2 ** tokens.bit_length()}")

    def to_take_tools(self) -> str:
        return "If you use tools, give the Modelfile a TEMPLATE that writes .Tools and .ToolCalls."

    def id_of(self, token: str) -> int | None:
        return self._vocabulary.ids.get(token)

    def stops_on(self, token: str, token_id: int | None) -> bool:
        return self._ends_generation(token_id) or self.stops_only_by_text(token, token_id)

    def stops_only_by_text(self, token: str, token_id: int | None) -> bool:
        is_listed = any(stop and stop in token for stop in self._stops)
        return is_listed and not self._ends_generation(token_id)

    def _ends_generation(self, token_id: int | None) -> bool:
        return token_id in [*self._vocabulary.stop_ids, *self._more_stop_ids]

    def hides(self, token: str) -> bool:
        raise NotChecked(
            "Whether special tokens reach the replies: Ollama cannot be made to write one."
        )

    def to_use_the_template(self, base: Tokenizer) -> str:
        if (template := go_template(base, has_own_bos=self._adds_bos)) is None:
            return "Write the base's template as a TEMPLATE in the Modelfile."
        return _in_the_modelfile(f'TEMPLATE """{template}"""')

    def to_think(self, is_on: bool) -> str:
        return f'Pass “"think": {json.dumps(is_on)}” in each request.'

    def to_set_the_bos(self, is_on: bool, base: Tokenizer) -> str:
        if is_on:
            return self.to_use_the_template(base)
        return (
            "Run “tokviz fix MODEL.gguf --base BASE -o FOLDER”, and create the model again from "
            "that copy."
        )

    def to_stop_on(self, token: str, token_id: int | None) -> str:
        by_text = _in_the_modelfile(f'PARAMETER stop "{token}"')
        return (
            by_text
            if token_id is None
            else f"{AS_ITS_END} Or, for requests that name no stop: {by_text}"
        )

    def to_use_the_tokenizer(self) -> str:
        return FROM_THE_BASE


def _in_the_modelfile(line: str) -> str:
    return f"Add “{line}” to the Modelfile, and run ollama create again."


def _shown(answer: Any) -> tuple[list[str], dict[str, Any], str, int | None]:
    parameters = answer.get("parameters", "")
    stops = [checked(json.loads(quoted), str) for quoted in _STOP.findall(parameters)]
    metadata = {key: value for key, value in answer["model_info"].items() if value is not None}
    for token in metadata[f"{PREFIX}tokens"]:
        checked(token, str)
    checked_ids(metadata.get(f"{PREFIX}eos_token_ids", []))
    context = _CONTEXT.search(parameters)
    return (
        stops,
        metadata,
        checked(answer.get("system", ""), str),
        int(context[1]) if context else None,
    )


def _counted(answer: Any) -> tuple[int, list[int]]:
    return checked(answer["prompt_eval_count"], int), checked_ids(answer.get("context", []))
