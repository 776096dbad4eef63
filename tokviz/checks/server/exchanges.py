"""The conversations that are sent to a server, and what it and the base make of each."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from tokviz.chat import trials
from tokviz.chat.render import Chat, Request, render
from tokviz.checks.server.connection import RefusedError
from tokviz.checks.server.server import Served, Server
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.inputs.conversations import Conversation
from tokviz.models.differences import PROBES
from tokviz.wording import quote

MOST_OWN, OWN = 12, "your conversation"
SCRIPTS = "several scripts, digits and white space"

Expected = Chat | Tokenization


class Exchange(NamedTuple):
    name: str
    conversation: Conversation
    served: Served
    expected: Expected | None
    """None if there is no base."""


def conversations(own: list[Conversation]) -> dict[str, Conversation]:
    """Each ends where a reply is asked for."""
    names = (trials.QUESTION, trials.SYSTEM, trials.SEVERAL_TURNS, trials.TOOL_USE)
    found = {name: trials.conversation(name, is_short=True) for name in names}
    found[SCRIPTS] = Conversation([{"role": "user", "content": " ".join(["Text1", *PROBES])}])
    found |= {f"{OWN} {number}": conversation for number, conversation in enumerate(own, 1)}
    return {name: _as_a_prompt(conversation) for name, conversation in found.items()}


def _as_a_prompt(conversation: Conversation) -> Conversation:
    messages = list(conversation.messages)
    while messages[1:] and messages[-1]["role"] == "assistant":
        messages.pop()
    return replace(conversation, messages=messages, prompt_messages=0)


class Refusals(NamedTuple):
    by_the_base: list[str]
    by_the_server: list[tuple[str, str]]
    """Each conversation's name, and the reason."""


def exchanges(
    server: Server, base: Tokenizer | None, own: list[Conversation], refusals: Refusals
) -> Iterator[Exchange]:
    for name, conversation in conversations(own).items():
        expected = _rendered(base, conversation) if base else None
        if base and expected is None:
            refusals.by_the_base.append(name)
            continue
        try:
            yield Exchange(name, conversation, server.serve(conversation), expected)
        except RefusedError as error:
            if name == trials.QUESTION:
                raise TokvizError(
                    f"The server refuses a plain question. {error}",
                    "If it embeds texts, give its model as the base.",
                ) from error
            refusals.by_the_server.append((name, str(error)))


def _rendered(base: Tokenizer, conversation: Conversation) -> Chat | None:
    """None if its template was not written for this."""
    with suppress(TokvizError):
        chat = render(base, Request(conversation, add_generation_prompt=True))
        return None if chat.layout.ignored else chat
    return None


def embedded(server: Server, base: Tokenizer) -> Iterator[Exchange]:
    """An embedding model gets texts as they are, with the tokens that its tokenizer adds."""
    for text in PROBES:
        expected = tokenize(base, text)
        try:
            yield Exchange(
                f"the text {quote(text, 24)}",
                Conversation([{"role": "user", "content": text}]),
                server.embed(text),
                expected,
            )
        except RefusedError as error:
            raise TokvizError(
                f"The base is an embedding model, and the server embeds no text. {error}"
            ) from error
