"""The rules for a running server. One cause is one finding."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tokviz.chat import stops, trials
from tokviz.chat.render import Chat
from tokviz.chat.sandbox.turns import MARKER
from tokviz.checks.server.causes import DATE, cause_and_fix, has_the_same_text, ids_of_its_text
from tokviz.checks.server.connection import RefusedError
from tokviz.checks.server.exchanges import OWN, Exchange, Expected
from tokviz.checks.server.server import AS_ITS_END, Server
from tokviz.core.characters import shared_ends, shared_start
from tokviz.core.rules import shown_ids
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.rules import rendering as chat_rules
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet
from tokviz.inputs.conversations import Conversation
from tokviz.models import diff_rules
from tokviz.models import rules as model_rules
from tokviz.weights.reference import is_reserved
from tokviz.wording import listing, quote

_MOST_SHOWN, _MOST_TRIED = 10, 8
_TO_EMBED = (
    "If the server has this model, and your texts may be like this one, send it token IDs, or use "
    "a server that runs tokenizer.json."
)
_GIVE_A_BASE = "Check it again with the checkpoint as the base, for the template to use."


class Session(NamedTuple):
    server: Server
    base: Tokenizer | None
    exchanges: list[Exchange]
    refused: list[tuple[str, str]]
    own: list[Conversation]

    def pairs(self) -> Iterator[tuple[Exchange, Expected]]:
        if self.base is None:
            raise NotChecked("The prompts of training: there is no base. Give the checkpoint.")
        return ((exchange, exchange.expected) for exchange in self.exchanges if exchange.expected)


RULES = RuleSet("session", "A server", "These come from a check of a [running server](servers.md).")


def _compared(tokenizer: Tokenizer, *rows: list[int], side: str = "training has") -> str:
    head, tail = shared_ends(*(np.array(ids, np.int64) for ids in rows))
    parts = (ids[max(head - 1, 0) : len(ids) - max(tail - 1, 0)] for ids in rows)
    ours, theirs = (shown_ids(tokenizer, part, _MOST_SHOWN) for part in parts)
    return f"At token {head:,}, {side} {ours}, and the server has {theirs}."


def _is_cut(server: Server, ids: list[int]) -> bool:
    return server.context is not None and len(ids) > server.context


@RULES.also(
    diff_rules.prompts_differ,
    headline="The server writes another prompt",
    note_if="the prompt holds a date, or the server refuses a conversation that is none of yours",
    cause="The server's prompt for a conversation is not the one that the base's template gives in "
    "transformers. Without a base: the server uses no chat template at all.",
    fix="Use the flag or the Modelfile line that the finding gives.",
)
def prompts_differ(session: Session) -> Faults:
    server, first = session.server, session.exchanges[0]
    if session.base is None and first.served.text == first.conversation.messages[0]["content"]:
        problem = "It gives the model the bare question, with no chat template."
        yield Fault(problem, Place(first.name), _GIVE_A_BASE)
    if session.base and session.refused:
        name, reason = min(session.refused, key=lambda refused: not refused[0].startswith(OWN))
        has_tools = "tool" in f"{name} {reason}"
        fix = server.to_take_tools() if has_tools else server.to_use_the_template(session.base)
        problem = f"The base's template takes it, and the server does not: {reason}"
        yield Fault(problem, Place(name), fix, is_note=not name.startswith(OWN))
    if first.served.text is None:
        session.pairs()
        raise NotChecked(f"The server's prompts: {server.name} tells only their length.")
    for exchange, chat in session.pairs():
        if isinstance(chat, Chat) and not (
            has_the_same_text(exchange, chat) or _is_cut(server, chat.ids)
        ):
            difference = _compared(chat.tokenizer, chat.ids, ids_of_its_text(exchange, chat))
            cause, fix = cause_and_fix(server, exchange, chat)
            yield Fault(f"{difference} {cause}", Place(exchange.name), fix)
            break
    if date := DATE.search(first.served.text):
        problem = f"The prompt holds the date {quote(date[0])}, which need not be that of training."
        yield Fault(
            problem, Place(first.name), "To avoid that, write a fixed date into the template.", True
        )
    for name, reason in session.refused[:1]:
        yield NotChecked(f"The server's prompt for {name}. {reason}")


@RULES.also(
    diff_rules.ids_differ,
    headline="The server gives other IDs",
    cause="It adds a BOS that training did not have, or lacks one, or it splits the same text "
    "differently. Some servers tell only the number of tokens.",
    fix="Use the flag that the finding gives, or fix the GGUF.",
)
def ids_differ(session: Session) -> Faults:
    faults: dict[str, Fault] = {}
    for exchange, chat in session.pairs():
        for cause, problem, fix in _other_ids(session.server, exchange, chat):
            fix = fix if isinstance(chat, Chat) else _TO_EMBED
            faults.setdefault(cause, Fault(problem, Place(exchange.name), fix))
    yield from faults.values()
    if any(exchange.served.ids is None for exchange in session.exchanges):
        yield NotChecked("The server's IDs: it tells only how many there are.")


def _other_ids(
    server: Server, exchange: Exchange, chat: Expected
) -> Iterator[tuple[str, str, str]]:
    """The server's own text is tokenized, so that another template is not found again here."""
    base, (count, text, theirs) = chat.tokenizer, exchange.served
    if text is None or has_the_same_text(exchange, chat, but_for_dates=False):
        ours, side = chat.ids, "training has"
    else:
        ours, side = ids_of_its_text(exchange, chat), "the base's tokenizer splits its prompt into"
    if _is_cut(server, chat.ids):
        problem = (
            f"It cuts a prompt of {len(chat.ids):,} tokens at its context length, "
            f"{server.context:,}."
        )
        yield "cut", problem, server.to_lengthen_the_context(len(chat.ids))
        return
    if theirs is None:
        if count != len(ours):
            is_bos = count == len(ours) + 1
            cause, fix = "another template or tokenizer", server.to_use_the_template(base)
            if not isinstance(chat, Chat):
                cause = "another tokenizer"
            elif is_bos:
                cause, fix = "a BOS that it adds", server.to_set_the_bos(False, base)
            counts = f"{side.capitalize()} {len(ours):,} tokens, and the server counts {count:,}."
            yield "count", f"{counts} The likely cause is {cause}.", fix
        return
    difference = _compared(base, ours, theirs, side=side)
    if ours[:3] != theirs[:3] and theirs[1:4] == ours[:3]:
        yield "bos", f"{difference} It adds a BOS.", server.to_set_the_bos(False, base)
        theirs = theirs[1:]
    elif ours[:3] != theirs[:3] and ours[1:4] == theirs[:3] and ours[0] in base.special_ids:
        yield "bos", f"{difference} It leaves out the BOS.", server.to_set_the_bos(True, base)
        ours = ours[1:]
    if ours != theirs:
        at = shared_start(np.array(ours), np.array(theirs))
        mine, its = (b"".join(base.token_bytes(ids[at : at + 1])) for ids in (ours, theirs))
        if (
            at
            and ours[at - 1] in base.special_ids
            and its.startswith(b" ")
            and not mine.startswith(b" ")
        ):
            cause, fix = "It puts a space after each special token.", server.to_add_no_space()
        else:
            cause, fix = "It tokenizes the text differently.", server.to_use_the_tokenizer()
        yield "split", f"{_compared(base, ours, theirs, side=side)} {cause}", fix


def reply_endings(session: Session) -> list[str]:
    """The base's, or else the markers that the server's own prompt has after a reply."""
    if session.base and (ending := stops.template_ending(session.base)):
        return [session.base.piece(ending[0])]
    for exchange in [] if session.base else session.exchanges:
        text = exchange.served.text or ""
        # With channels, as in gpt-oss, an earlier reply ends differently from a new one.
        if exchange.name == trials.SEVERAL_TURNS and "<|channel|>" not in text:
            after = text.partition(exchange.conversation.messages[1]["content"])[2].lstrip()
            if markers := re.match(f"({MARKER.pattern}){{1,3}}", after):
                return MARKER.findall(markers[0])
    raise NotChecked("Whether the server stops: no token was found that ends a reply.")


@RULES.also(
    model_rules.never_stops,
    note_if="it stops by a default that a request can replace",
    cause="The server goes on after the token that ends a reply.",
    fix="Use the flag or the Modelfile line that the finding gives.",
)
def never_stops(session: Session) -> Faults:
    server, tokens = session.server, reply_endings(session)
    try:
        ids = {token: server.id_of(token) for token in tokens}
        if not any(server.stops_on(*pair) for pair in ids.items()):
            token = tokens[0]
            problem = f"A reply ends with {quote(token)}, and the server does not stop on it."
            yield Fault(problem, Place("the stop token"), server.to_stop_on(token, ids[token]))
        elif all(server.stops_only_by_text(*pair) for pair in ids.items()):
            problem = (
                f"Only the Modelfile stops a reply at {quote(tokens[0])}, and a request's own "
                "stops replace those."
            )
            fix = f"{AS_ITS_END} Or repeat it among each request's stops."
            yield Fault(problem, Place("the stop token"), fix, is_note=True)
    except RefusedError as error:
        raise NotChecked(f"Whether the server stops: {error}") from error


@RULES.also(
    chat_rules.message_dropped,
    headline="The server leaves something out",
    note_if="it is a special token that none of your replies has",
    cause="A special token that was added to the tokenizer vanishes from the replies. Without a "
    "base: a message does not reach the prompt.",
    fix="Use the flag that the finding gives, or a template that writes each message.",
)
def message_dropped(session: Session) -> Faults:
    if session.base is None:
        yield from _missing_messages(session)
        return
    replies = " ".join(
        str(message.get("content"))
        for conversation in session.own
        for message in conversation.messages
        if message["role"] == "assistant"
    )
    added = sorted(
        _own_special_tokens(session.base, replies), key=lambda token: token not in replies
    )
    try:
        hidden = list(filter(session.server.hides, added[:_MOST_TRIED]))
    except RefusedError as error:
        raise NotChecked(f"Whether special tokens reach the replies: {error}") from error
    if hidden:
        problem = (
            f"When the model writes {listing(map(quote, hidden))}, the reply does not show it."
        )
        fix = session.server.to_show_special_tokens()
        yield Fault(problem, Place("the replies"), fix, is_note=hidden[0] not in replies)
    if added[_MOST_TRIED:]:
        session.server.remarks.append(
            f"Of {len(added):,} added special tokens, {_MOST_TRIED} were tried."
        )


def _own_special_tokens(base: Tokenizer, replies: str) -> Iterator[str]:
    """From the last one added. A template's markers are for the server to read."""
    templates = "".join(base.chat_templates.values())
    for at, token in sorted(base.backend.added.items(), reverse=True):
        is_the_users = at >= base.backend.base_size and not is_reserved(token.content)
        has_a_job = at in {*base.role_ids.values(), *base.stop_ids} or token.content in templates
        if token.special and not has_a_job and (is_the_users or token.content in replies):
            yield token.content


def _missing_messages(session: Session) -> Faults:
    for exchange in session.exchanges:
        if (text := exchange.served.text) is None:
            raise NotChecked(
                f"The server's prompts: {session.server.name} tells only their length."
            )
        for message in [] if exchange.conversation.tools else exchange.conversation.messages:
            tag = trials.TAG.match(str(message.get("content")))
            if tag and tag[0] not in text:
                problem = f"A message of the role {message['role']} does not reach the prompt."
                yield Fault(problem, Place(exchange.name), _GIVE_A_BASE)
                return
