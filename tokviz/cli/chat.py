"""`tokviz chat`."""

import sys
from itertools import islice
from typing import BinaryIO

import click

import tokviz
from tokviz.chat.render import Request, render
from tokviz.cli import streams
from tokviz.cli.options import (
    Load,
    encoding_option,
    file_option,
    json_option,
    max_length_option,
    template_option,
    tokenizer_options,
)
from tokviz.core.view import entries
from tokviz.examples.from_messages import from_messages
from tokviz.inputs.conversations import parse_conversation, read_conversations


@click.command()
@tokenizer_options
@file_option
@encoding_option
@template_option
@click.option("--add-generation-prompt", is_flag=True, help="Begin a reply.")
@max_length_option
@json_option
def chat(
    load: Load,
    file: BinaryIO | None,
    encoding: str | None,
    template: str | None,
    add_generation_prompt: bool,
    max_length: int | None,
    as_json: bool,
) -> None:
    """Print the prompt of one conversation. Exits 1 on any warning.

    \b
      tokviz chat -f conversation.json
    """
    tokenizer = load().with_max_length(max_length)
    template = streams.template_text(tokenizer, template)
    stream, name = streams.opened(file)
    records, notices = read_conversations(stream, name, encoding)
    first = list(islice(records, 2))
    if not first:
        raise tokviz.TokvizError("The input is empty. Give a conversation.")
    if first[1:]:
        raise tokviz.TokvizError(f"There are several conversations in {name}. Use tokviz audit.")
    if first[0].error:
        raise first[0].error
    conversation = parse_conversation(first[0].text)
    for notice in [*notices, conversation.notice]:
        streams.notify(notice)
    result = from_messages(
        render(tokenizer, Request(conversation, template, add_generation_prompt))
    )
    if as_json:
        streams.print_json(result, "text", "ids", "assistant_mask", "mask_source", "findings")
    else:
        streams.print_text(result.text, end="")
    streams.report(entries(result.findings))
    sys.exit(int(any(finding.level == "warning" for finding in result.findings)))
