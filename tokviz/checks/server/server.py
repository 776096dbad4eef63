"""What every kind of server is asked. This class itself is any OpenAI-compatible one."""

import json
from typing import Any, NamedTuple

from tokviz.checks.server.connection import Connection, checked
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import NotChecked
from tokviz.inputs.conversations import Conversation, Message

AS_ITS_END = (
    "Make it the GGUF's EOT token with “tokviz fix MODEL.gguf --base BASE -o FOLDER”, and create "
    "the model again."
)
WHERE_THE_FILE_IS = "If BASE has no such file, its tokenizer's save_pretrained writes one."


class Served(NamedTuple):
    """What a server makes of a conversation. It may not tell the text or the IDs."""

    size: int
    text: str | None = None
    ids: list[int] | None = None


class Server:
    name = "an OpenAI-compatible server"
    own_system = ""
    """A system prompt that it gives a conversation which has none."""
    context: int | None = None
    """The number of tokens at which it is known to cut a prompt."""

    def __init__(self, connection: Connection, model: str, version: str = "") -> None:
        self.ask, self.model = connection.ask, model
        self.title = f"{self.name} {version[:40]}".strip()
        self.remarks: list[str] = []

    def serve(self, conversation: Conversation) -> Served:
        body = self.request(conversation) | {"max_tokens": 1}
        return self.ask("/v1/chat/completions", body, _usage)

    def embed(self, text: str) -> Served:
        return self.ask("/v1/embeddings", {"model": self.model, "input": text}, _usage)

    def request(self, conversation: Conversation) -> dict[str, Any]:
        optional = {"tools": conversation.tools, "chat_template_kwargs": conversation.variables}
        messages = list(map(with_arguments_as_json, conversation.messages))
        return {"model": self.model, "messages": messages} | {
            k: v for k, v in optional.items() if v
        }

    def id_of(self, token: str) -> int | None:
        """None if the server splits it."""
        raise NotChecked(f"Whether the server stops: {self.name} does not tell.")

    def stops_on(self, token: str, token_id: int | None) -> bool:
        raise NotChecked(f"Whether the server stops: {self.name} does not tell.")

    def stops_only_by_text(self, token: str, token_id: int | None) -> bool:
        """Whether a request that names stops of its own would take this one away."""
        return False

    def hides(self, token: str) -> bool:
        """Whether this special token is missing from a reply in which the model writes it."""
        raise NotChecked(f"Whether special tokens reach the replies: {self.name} does not tell.")

    # Each of these is a sentence that gives the fix.

    def to_use_the_template(self, base: Tokenizer) -> str:
        return "Serve the model with the base's chat template."

    def to_pass_strings(self) -> str:
        return "Have the template write a list of text parts as it writes a string."

    def to_take_tools(self) -> str:
        return "If you use tools, turn on the server's support for them."

    def to_lengthen_the_context(self, tokens: int) -> str:
        return f"Give it a context of more than {tokens:,} tokens."

    def to_think(self, is_on: bool) -> str:
        value = json.dumps({"enable_thinking": is_on})
        return f'Pass “"chat_template_kwargs": {value}” in each request.'

    def to_set_the_bos(self, is_on: bool, base: Tokenizer) -> str:
        return f"Have the server add {'one' if is_on else 'none'} to a chat."

    def to_stop_on(self, token: str, token_id: int | None) -> str:
        return f'Pass “"stop": {json.dumps([token], ensure_ascii=False)}” in each request.'

    def to_show_special_tokens(self) -> str:
        return "Add them to the tokenizer as tokens that are not special."

    def to_add_no_space(self) -> str:
        return self.to_use_the_tokenizer()

    def to_use_the_tokenizer(self) -> str:
        return "Serve the tokenizer.json that training saved."


def _usage(answer: Any) -> Served:
    return Served(checked(answer["usage"]["prompt_tokens"], int))


def with_arguments_as_json(message: Message) -> Message:
    """As OpenAI's clients send them."""
    copy: Message = json.loads(json.dumps(message))
    for call in copy.get("tool_calls") or []:
        if isinstance((function := call.get("function")), dict) and isinstance(
            function.get("arguments"), dict
        ):
            function["arguments"] = json.dumps(function["arguments"], ensure_ascii=False)
    return copy
