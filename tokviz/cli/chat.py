"""`tokviz chat`."""

import sys
from itertools import chain, islice
from typing import BinaryIO

import click

import tokviz
from tokviz.chat.render import Request, render
from tokviz.cli import streams
from tokviz.cli.audit import run as run_audit
from tokviz.cli.options import (
    Load,
    encoding_option,
    file_option,
    json_option,
    max_length_option,
    template_option,
    tokenizer_options,
)
from tokviz.datasets.reading import Dataset
from tokviz.inputs.conversations import parse_conversation, read_conversations
from tokviz.inputs.rows import parsed
from tokviz.training.setup import Setup


@click.command()
@tokenizer_options
@file_option
@encoding_option
@template_option
@click.option("--add-generation-prompt", is_flag=True, help="For one conversation: begin a reply.")
@max_length_option
@click.option("--audit", is_flag=True, help="Treat even one conversation as a dataset.")
@json_option
def chat(
    load: Load,
    file: BinaryIO | None,
    encoding: str | None,
    template: str | None,
    add_generation_prompt: bool,
    max_length: int | None,
    audit: bool,
    as_json: bool,
) -> None:
    """Print the prompt of one conversation, or audit a dataset. Exits 1 on any warning.

    \b
      tokviz chat -f conversation.json
      tokviz chat -f train.jsonl --audit --max-length 2048
    """
    tokenizer = load().with_max_length(max_length)
    template = streams.template_text(tokenizer, template)
    stream, name = streams.opened(file)
    records, notice = read_conversations(stream, name, encoding)
    streams.notify(notice)
    first = list(islice(records, 2))
    if not first:
        raise tokviz.TokvizError("The input is empty. Give a conversation, or a dataset of them.")
    if audit or len(first) > 1:
        if add_generation_prompt:
            raise click.UsageError("An audit takes no --add-generation-prompt. Leave it out.")
        rows = (parsed(record, name) for record in chain(first, records))
        run_audit(Setup(tokenizer, template), Dataset(name, rows, []), as_json=as_json)
    else:
        if first[0].error:
            raise tokviz.TokvizError(first[0].error)
        conversation = parse_conversation(first[0].text)
        streams.notify(conversation.notice)
        result = render(tokenizer, Request(conversation, template, add_generation_prompt))
        if as_json:
            streams.print_json(result, "text", "ids", "assistant_mask", "mask_source", "findings")
        else:
            click.echo(result.text, nl=False, color=True)
        streams.report(result.findings)
        sys.exit(int(any(finding.level == "warning" for finding in result.findings)))
