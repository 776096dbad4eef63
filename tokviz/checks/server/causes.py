"""Why a server's prompt is not that of training, going by what wrote the characters that differ."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tokviz.chat import trials
from tokviz.chat.render import Chat, render
from tokviz.chat.sandbox.traced import INPUT
from tokviz.checks.server.exchanges import Exchange, Expected
from tokviz.checks.server.server import Server, with_arguments_as_json
from tokviz.core.characters import code_points, shared_ends, without_spaces
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.inputs.conversations import Conversation
from tokviz.wording import quote

DATE = re.compile(r"\d{1,2} [A-Z][a-z]+ \d{4}|\d{4}-\d\d-\d\d|[A-Z][a-z]+ \d{1,2}, \d{4}")

_IN_ITS_FORM = (
    "Train on prompts in the server's form, or have your program apply the template and send the "
    "text."
)


def _without_bos(base: Tokenizer, text: str) -> str:
    """A server that adds a BOS by its ID takes it out of the text."""
    return text.removeprefix(base.roles.get("bos_token", ""))


def ids_of_its_text(exchange: Exchange, chat: Expected) -> list[int]:
    """The base's IDs for the server's prompt, with a BOS if training has one.

    SmolLM2 calls the marker that opens every turn its BOS. That is part of a template's text.
    """
    base, text = chat.tokenizer, exchange.served.text or ""
    bos = base.roles.get("bos_token", "")
    if chat.text.startswith(bos) and chat.text.count(bos) == 1:
        text = bos + _without_bos(base, text)
    elif not chat.text.startswith(bos):
        text = _without_bos(base, text)
    return base.backend.encode([text])[0]


def has_the_same_text(exchange: Exchange, chat: Expected, *, but_for_dates: bool = True) -> bool:
    base, served = chat.tokenizer, exchange.served
    if served.ids == chat.ids:
        return True
    decoded = base.backend.decode(chat.ids)  # which is all that vLLM can tell
    texts = [_without_bos(base, text) for text in (served.text or "", chat.text, decoded)]
    theirs, *ours = (DATE.sub("", text) for text in texts) if but_for_dates else texts
    return theirs in ours or _without_bos(base, theirs) in ours


def cause_and_fix(server: Server, exchange: Exchange, chat: Chat) -> tuple[str, str]:
    for conversation, cause, fix in _other_readings(server, exchange.conversation, chat):
        with suppress(TokvizError):
            if has_the_same_text(
                exchange, render(chat.tokenizer, replace(chat.request, conversation=conversation))
            ):
                return cause, fix
    text = exchange.served.text or ""
    if server.own_system and server.own_system in text and server.own_system not in chat.text:
        return (
            "It adds a system prompt of its own.",
            "Unless that is meant, remove the SYSTEM line.",
        )
    if any(chat.text[start:end] not in text for start, end in chat.layout.injected):
        cause = "It leaves out the template's own system prompt, so it uses another template."
        return cause, server.to_use_the_template(chat.tokenizer)
    bos = chat.tokenizer.roles.get("bos_token", "")
    return _by_origin(
        server, chat, bos * chat.text.startswith(bos) + _without_bos(chat.tokenizer, text)
    )


def _other_readings(
    server: Server, given: Conversation, chat: Chat
) -> Iterator[tuple[Conversation, str, str]]:
    """What a server may hand to the same template."""
    for is_on in (True, False) if "enable_thinking" in chat.template else ():
        switched = replace(given, variables={"enable_thinking": is_on})
        yield switched, f"It turns thinking {'on' if is_on else 'off'}.", server.to_think(not is_on)
    with_parts = [
        trials.in_parts(m) if isinstance(m.get("content"), str) else m for m in given.messages
    ]
    cause = "It hands the template each text as a list of parts."
    yield replace(given, messages=with_parts), cause, server.to_pass_strings()
    with_strings = list(map(with_arguments_as_json, given.messages))
    cause = "It hands the template a call's arguments as a string."
    yield replace(given, messages=with_strings), cause, _IN_ITS_FORM


def _by_origin(server: Server, chat: Chat, text: str) -> tuple[str, str]:
    if text == f"{chat.text}\n" and chat.template.endswith("\n"):
        cause = "It keeps the newline at the end of the template's file, which transformers drops."
        return cause, "Remove that newline from the file."
    head, tail = shared_ends(*(code_points(side).astype(np.int64) for side in (chat.text, text)))
    first = chat.origins_in(min(head, len(chat.text) - 1), head + 1)
    differing = chat.origins_in(head, len(chat.text) - tail) or first
    if chat.request.conversation.tools:  # the plain conversations come first, and were the same
        return "It writes tools, or their calls, in another way.", _IN_ITS_FORM
    another = server.to_use_the_template(chat.tokenizer)
    if not first:
        return "It uses another template.", another
    if first[0].kind == INPUT and all(origin.field == first[0].field for origin in differing):
        return f"It changes the text of {first[0].field}.", another
    written = quote(chat.text[slice(*first[0].span)], 30)
    place = f"where line {first[0].line} of the template writes {written}"
    if without_spaces(text) == without_spaces(chat.text):
        fix = (
            f"{another} If it has that one, its Jinja trims differently: put dashes in those tags."
        )
        return f"Only white space differs, first {place}.", fix
    return f"It uses another template, which first differs {place}.", another
