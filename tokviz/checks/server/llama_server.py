"""llama.cpp's server."""

from typing import Any

from tokviz.checks.server.connection import checked, checked_ids
from tokviz.checks.server.server import WHERE_THE_FILE_IS, Served, Server
from tokviz.core.tokenizer import Tokenizer
from tokviz.inputs.conversations import Conversation
from tokviz.sources.gguf.vocabulary import PREFIX

FROM_THE_BASE = (
    "Run “tokviz fix MODEL.gguf --base BASE”, which names the cause in the GGUF, and gives the "
    "edit if there is one."
)


class LlamaServer(Server):
    name = "llama-server"

    def serve(self, conversation: Conversation) -> Served:
        body = self.request(conversation)
        text = self.ask("/apply-template", body, lambda it: checked(it["prompt"], str))
        ids = self._tokenize(text, add_special=True)  # as it does for a chat
        return Served(len(ids), text, ids)

    def embed(self, text: str) -> Served:
        ids = self._tokenize(text, add_special=True)
        return Served(len(ids), None, ids)

    def to_take_tools(self) -> str:
        return "If you use tools, start it with “--jinja”."

    def _tokenize(self, text: str, *, add_special: bool) -> list[int]:
        body = {"model": self.model, "content": text, "add_special": add_special}
        return self.ask("/tokenize", body, lambda it: checked_ids(it["tokens"]))

    def id_of(self, token: str) -> int | None:
        ids = self._tokenize(token, add_special=False)
        return ids[0] if len(ids) == 1 else None

    def _forced(self, token_id: int, key: str) -> str:
        """One field of a reply in which the model has to write this token."""
        body: dict[str, Any] = {"model": self.model, "prompt": "a", "n_predict": 2}
        body |= {"logit_bias": [[token_id, 1000]], "temperature": 0}
        return self.ask("/completion", body, lambda it: checked(it[key], str))

    def stops_on(self, token: str, token_id: int | None) -> bool:
        return token_id is not None and self._forced(token_id, "stop_type") != "limit"

    def hides(self, token: str) -> bool:
        token_id = self.id_of(token)
        return token_id is not None and token not in self._forced(token_id, "content")

    def to_use_the_template(self, base: Tokenizer) -> str:
        flags = "--jinja --chat-template-file BASE/chat_template.jinja"
        return f"Start it with “{flags}”. {WHERE_THE_FILE_IS}"

    def to_think(self, is_on: bool) -> str:
        return f"Start it with “--reasoning {'on' if is_on else 'off'}”."

    def to_set_the_bos(self, is_on: bool, base: Tokenizer) -> str:
        return f"Start it with “--override-kv {PREFIX}add_bos_token=bool:{str(is_on).lower()}”."

    def to_stop_on(self, token: str, token_id: int | None) -> str:
        if token_id is None:
            return FROM_THE_BASE
        return f"Start it with “--override-kv {PREFIX}eot_token_id=int:{token_id}”."

    def to_show_special_tokens(self) -> str:
        return "Start it with “--special”."

    def to_add_no_space(self) -> str:
        return f"Start it with “--override-kv {PREFIX}add_space_prefix=bool:false”."

    def to_use_the_tokenizer(self) -> str:
        return FROM_THE_BASE
