"""`tokviz show`."""

import json
from typing import Any, BinaryIO

import click

import tokviz
from tokviz import settings
from tokviz.chat.render import Request, render
from tokviz.chat.sandbox.origins import Origin
from tokviz.cli import streams, terminal
from tokviz.cli.options import (
    Load,
    encoding_option,
    file_option,
    json_option,
    template_option,
    tokenizer_options,
)
from tokviz.core.tokenization import Tokenization
from tokviz.examples.from_messages import from_messages
from tokviz.inputs.conversations import parse_conversation


@click.command()
@click.argument("text", required=False)
@tokenizer_options
@file_option
@encoding_option
@click.option("--chat", is_flag=True, help="The input is a conversation as JSON. Show its mask.")
@template_option
@click.option("--pair", metavar="TEXT", help="A second text.")
@click.option("--max-length", type=click.IntRange(1), help="Truncate a text at this many tokens.")
@click.option("--only-second", is_flag=True, help="Truncate only the second text.")
@json_option
def show(
    text: str | None,
    load: Load,
    file: BinaryIO | None,
    encoding: str | None,
    chat: bool,
    template: str | None,
    pair: str | None,
    max_length: int | None,
    only_second: bool,
    as_json: bool,
) -> None:
    """Draw the tokens of a text, or of a conversation with its loss mask in ⟦ ⟧.

    \b
      tokviz show -t openai-community/gpt2 "Hello world"
      tokviz show --chat -f conversation.json
      tokviz show --chat --json -f conversation.json
    """
    if (pair is not None and chat) or (template and not chat):
        raise click.UsageError("--template goes with --chat, and --pair without it.")
    if only_second and pair is None:
        raise click.UsageError("--only-second needs a second text. Give one with --pair.")
    text, tokenizer = streams.read(text, file, settings.TEXT_BYTES, encoding), load()
    if chat:
        request = Request(parse_conversation(text), streams.template_text(tokenizer, template))
        streams.notify(request.conversation.notice)
        example = from_messages(render(tokenizer.with_max_length(max_length), request))
        view, origins = example.view(), example.token_origins
    else:
        truncation = "only_second" if only_second else "longest_first"
        result = tokviz.tokenize(
            tokenizer, text, pair=pair, max_length=max_length, truncation=truncation
        )
        view, origins = result.view(), None
    if as_json:
        tokens = view.pictures[0].tokens
        click.echo(json.dumps({"text": tokens.text, "tokens": _listed(tokens, origins)}))
    else:
        terminal.draw(view.pictures[0])
        streams.say(view.headline)
    streams.report(view.entries)


def _listed(tokens: Tokenization, origins: list[Origin] | None) -> list[dict[str, Any]]:
    listed = []
    for position, token in enumerate(tokens.ids):
        own = {
            "id": token,
            "piece": tokens.tokenizer.piece(token),
            "span": tokens.span_of(position),
        }
        origin = origins[position] if origins else None
        listed.append(own | ({"line": origin.line, "field": origin.field} if origin else {}))
    return listed
