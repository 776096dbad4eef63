"""The check of a running server."""

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

from tokviz.chat import stops, trials
from tokviz.checks.server.connection import Connection
from tokviz.checks.server.detect import server_at
from tokviz.checks.server.exchanges import MOST_OWN, Exchange, Refusals, embedded, exchanges
from tokviz.checks.server.rules import RULES, Session, ids_differ
from tokviz.core.decoding import decode
from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Checked, Picture, View, side_by_side
from tokviz.errors import TokvizError, check_type
from tokviz.findings import Report, run
from tokviz.inputs.conversations import (
    Conversation,
    conversation_of,
    parse_conversation,
    read_conversations,
)
from tokviz.inputs.text_files import open_path
from tokviz.wording import listing, plural, quote


@dataclass(frozen=True, repr=False)
class ServerCheck(Checked):
    report: Report
    stop_ids: list[int]
    """The base's token that ends a reply, if the server stops on it."""
    prompt: str | None
    """The server's, for the first conversation that differs, or else for the first of all."""
    pictures: list[Picture]
    """That prompt in training, and in the server."""

    def view(self) -> View:
        return View.of(self.report, self.pictures)


def check_server(
    address: str,
    base: Tokenizer | None,
    model: str | None = None,
    given: Any = (),
    on_request: Callable[[int], object] = lambda count: None,
) -> ServerCheck:
    """`given` holds the user's own conversations, or is the path of a file of them."""
    check_type(model, str | None, "The model", "Give its name on the server")
    own, notices = _own_conversations(given)
    embeds = base is not None and (base.is_for_embedding or base.kind == ModelKind.ENCODER)
    if base and not (base.can_encode and (embeds or base.chat_templates)):
        raise TokvizError(
            f"{base.name} has no chat template, or cannot be tokenized here. Give the checkpoint "
            "that training saved as the base."
        )
    if base and not embeds:
        trials.plain_exchange(base)  # it raises if the template is broken
    with closing(Connection(address, on_request)) as connection:
        server, refusals = server_at(connection, model), Refusals([], [])
        sent = list(
            embedded(server, base) if base and embeds else exchanges(server, base, own, refusals)
        )
        if not sent:
            raise TokvizError("The base's template takes no plain question. Check the base alone.")
        rules = [ids_differ] if embeds else RULES
        outcomes = run(rules, Session(server, base, sent, refusals.by_the_server, own))
    if refusals.by_the_base:
        notices.append(
            f"Not sent, as the base's template is not for it: {listing(refusals.by_the_base)}."
        )
    compared = f", compared with {base.name}" if base else ""
    report = Report(
        f"{quote(server.model, 80)} on {server.title} at {connection.url}{compared}",
        outcomes,
        [
            f"{plural(len(sent), 'text' if embeds else 'conversation')} took {connection.count} "
            "requests.",
            *([] if embeds else server.remarks),
        ],
        [*(base.notices if base else ()), *notices],
    )
    places = [finding.where for finding in report.findings]
    shown = next(
        (exchange for place in places for exchange in sent if exchange.name == place), sent[0]
    )
    does_stop = "never-stops" in set(report.checked) - set(report.faults)
    stop_ids = stops.template_ending(base)[:1] if base and does_stop else []
    return ServerCheck(report, stop_ids, shown.served.text, _pictures(shown))


def _own_conversations(given: Any) -> tuple[list[Conversation], list[str]]:
    if isinstance(given, str | os.PathLike):
        with open_path(os.fspath(given)) as file:
            records, notices = read_conversations(file, os.fspath(given))
            own = [parse_conversation(record.text) for record in islice(records, MOST_OWN + 1)]
    else:
        check_type(given, list | tuple, "The conversations", "Give a list of them, or a path")
        own, notices = list(map(conversation_of, given[: MOST_OWN + 1])), []
    cut = f"Only the first {MOST_OWN} of your conversations were sent." if own[MOST_OWN:] else None
    return own[:MOST_OWN], list(filter(None, [*notices, cut]))


def _pictures(exchange: Exchange) -> list[Picture]:
    chat, (_, text, ids) = exchange.expected, exchange.served
    if chat is None or text is None:
        return []
    base = chat.tokenizer
    theirs = base.backend.encode([text])[0] if ids is None else ids
    return side_by_side(
        [decode(base, row).tokens for row in (chat.ids, theirs)], ("training", "the server")
    )
