"""`tokviz chat`."""

import json
import sys
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any, BinaryIO

import click

import tokviz
from tokviz import settings
from tokviz.chat.render import Request, render
from tokviz.cli import streams
from tokviz.cli.options import (
    Load,
    encoding_option,
    file_option,
    json_option,
    tokenizer_options,
)
from tokviz.datasets.audit import Audit, AuditRow, audit_rows
from tokviz.inputs.conversations import parse_conversation, read_conversations


@click.command()
@tokenizer_options
@file_option
@encoding_option
@click.option(
    "--template", metavar="FILE|NAME", help="A template file, or a named one of the model."
)
@click.option("--add-generation-prompt", is_flag=True, help="For one conversation: begin a reply.")
@click.option(
    "--max-length", type=click.IntRange(1), help="Where training cuts.  [default: the model's]"
)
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
    if template and template not in tokenizer.chat_templates:
        opened: Any = click.File("rb").convert(template, None, None)
        template = streams.read(None, opened, settings.TEMPLATE_SIZE)
    records, notice = read_conversations(*streams.opened(file), encoding)
    streams.notify(notice)
    first = list(islice(records, 2))
    if not first:
        raise tokviz.TokvizError("The input is empty. Give a conversation, or a dataset of them.")
    if audit or len(first) > 1:
        if add_generation_prompt:
            raise click.UsageError("An audit takes no --add-generation-prompt. Leave it out.")
        has_warnings = _audit(
            audit_rows(tokenizer, chain(first, records), template=template), as_json
        )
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
        has_warnings = any(finding.level == "warning" for finding in result.findings)
    sys.exit(int(has_warnings))


def _audit(rows: Iterable[AuditRow], as_json: bool) -> bool:
    """Every bad line is reported, and the first few of each finding."""
    audit = Audit()
    for row in rows:
        audit.add(row)
        shown = [each for each in row.findings if audit.counts[each.level, each.code] <= 3]
        for problem in [row.error] if row.error else shown:
            click.echo(f"line {row.record.line}: {problem}", err=True)
    streams.report(audit.findings)
    totals = audit.totals()
    findings = [
        {"level": level, "code": code, "conversations": count}
        for (level, code), count in audit.counts.most_common()
    ]
    if as_json:
        click.echo(json.dumps(totals | {"findings": findings}))
    else:
        click.echo(
            "\n".join(f"{name.replace('_', ' ')}: {count}" for name, count in totals.items())
        )
        for finding in findings:
            click.echo("{level} {code}: {conversations}".format(**finding))
    return audit.has_warnings
