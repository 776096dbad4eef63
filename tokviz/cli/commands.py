"""The subcommands."""

import json
import sys
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any, BinaryIO

import click

import tokviz
from tokviz import settings
from tokviz.analysis.corpus import ranked
from tokviz.chat.dataset import Audit, AuditRow, audit_rows
from tokviz.chat.render import Request, render
from tokviz.cli import streams
from tokviz.inputs.batches import line_up
from tokviz.inputs.conversations import parse_conversation, read_conversations
from tokviz.sources.engines import ENGINES

source_option = click.option(
    "-t",
    "--tokenizer",
    "source",
    metavar="SOURCE",
    default=settings.default_tokenizer,
    help="A Hub ID or URL, a folder, a file, an OpenAI encoding or demo.",
)
revision_option = click.option("--revision", help="A branch, tag or commit of a Hub model.")
engine_option = click.option("--engine", type=click.Choice(ENGINES), help="[default: transformers]")
file_option = click.option(
    "-f", "--file", type=click.File("rb"), help="Read this file instead of standard input."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print every field, as JSON.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tokviz")
def group() -> None:
    """See exactly what a tokenizer does to a text.

    With no command, start the app on this computer. Streamlit's own flags pass through:

    \b
      tokviz
      tokviz --server.port 8600
    """


@group.command()
@click.argument("text", required=False)
@source_option
@revision_option
@engine_option
@file_option
@click.option("--count", is_flag=True, help="Print the number of tokens alone.")
@click.option(
    "--add-special-tokens/--no-add-special-tokens",
    default=True,
    help="Let the tokenizer add its BOS, EOS and the like.  [default: yes]",
)
@click.option("--split-special-tokens", is_flag=True, help="Treat typed special tokens as text.")
@json_option
def encode(
    text: str | None,
    source: str,
    revision: str | None,
    engine: str | None,
    file: BinaryIO | None,
    count: bool,
    as_json: bool,
    **options: bool,
) -> None:
    """Print the IDs of a text. It is never trimmed, so the newline that echo adds counts.

    \b
      tokviz encode -t openai-community/gpt2 "Hello world"
      tokviz encode --count -f prompt.txt
    """
    text = streams.read(text, file, settings.TEXT_BYTES)
    result = tokviz.tokenize(tokviz.load(source, revision=revision, engine=engine), text, **options)
    if count:
        click.echo(len(result))
    elif as_json:
        segments = [{"text": each.text, "tokens": list(each.tokens)} for each in result.segments]
        streams.print_json(result, "ids", "lost_chars", "decoded", "findings", segments=segments)
    else:
        click.echo(" ".join(map(str, result.ids)))
    streams.report(result.findings)


@group.command(context_settings={"ignore_unknown_options": True})  # -100 is no option
@click.argument("ids", nargs=-1)
@source_option
@revision_option
@engine_option
@file_option
@click.option("--skip-special-tokens", is_flag=True, help="Leave special tokens out of the text.")
@json_option
def decode(
    ids: tuple[str, ...],
    source: str,
    revision: str | None,
    engine: str | None,
    file: BinaryIO | None,
    skip_special_tokens: bool,
    as_json: bool,
) -> None:
    """Print the text of IDs, written in any form that a log prints. Each row gets a line.

    \b
      tokviz decode -t openai-community/gpt2 15496 995
      tokviz decode "tensor([[19556, 905]], device='cuda:0')"
    """
    samples = line_up(
        tokviz.parse_ids(streams.read(" ".join(ids) if ids else None, file, settings.ID_TEXT))
    )
    tokenizer = tokviz.load(source, revision=revision, engine=engine)
    for sample in samples:
        result = tokviz.detokenize(tokenizer, sample.ids, skip_special_tokens=skip_special_tokens)
        if as_json:
            streams.print_json(result, "text", "findings", name=sample.name, ids=sample.ids)
        else:
            click.echo(result.text, color=True)  # or click would strip escape codes from it
        streams.report(result.findings)


@group.command()
@source_option
@revision_option
@engine_option
@file_option
@click.option(
    "--template", metavar="FILE|NAME", help="A template file, or a named one of the model."
)
@click.option("--add-generation-prompt", is_flag=True, help="For one conversation: begin a reply.")
@click.option(
    "--max-length", type=click.IntRange(1), help="Where training cuts.  [default: the model's]"
)
@click.option("--audit", is_flag=True, help="Treat even one conversation as a data set.")
@json_option
def chat(
    source: str,
    revision: str | None,
    engine: str | None,
    file: BinaryIO | None,
    template: str | None,
    add_generation_prompt: bool,
    max_length: int | None,
    audit: bool,
    as_json: bool,
) -> None:
    """Print the prompt of one conversation, or audit a data set. Exits 1 on any warning.

    \b
      tokviz chat -f conversation.json
      tokviz chat -f train.jsonl --audit --max-length 2048
    """
    tokenizer = tokviz.load(source, revision=revision, engine=engine).with_max_length(max_length)
    if template and template not in tokenizer.chat_templates:
        opened: Any = click.File("rb").convert(template, None, None)
        template = streams.read(None, opened, settings.TEMPLATE_SIZE)
    records, notice = read_conversations(*streams.opened(file))
    streams.notify(notice)
    first = list(islice(records, 2))
    if not first:
        raise tokviz.TokvizError("The input is empty. Give a conversation, or a data set of them.")
    if audit or len(first) > 1:
        if add_generation_prompt:
            raise click.UsageError("An audit takes no --add-generation-prompt. Leave it out.")
        has_warnings = _audit(
            audit_rows(tokenizer, chain(first, records), template=template), as_json
        )
    else:
        result = render(
            tokenizer, Request(parse_conversation(first[0].text), template, add_generation_prompt)
        )
        if as_json:
            streams.print_json(result, "text", "ids", "assistant_mask", "mask_source", "findings")
        else:
            click.echo(result.text, nl=False, color=True)
        streams.report(result.findings)
        has_warnings = any(finding.level == "warning" for finding in result.findings)
    sys.exit(int(has_warnings))


@group.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option(
    "-t",
    "--tokenizer",
    "sources",
    metavar="SOURCE",
    multiple=True,
    default=lambda: [settings.default_tokenizer()],
    help="May be repeated.",
)
@click.option("--lines", is_flag=True, help="A text file has a document on each line.")
@click.option("--column", help="The column or field of a CSV, TSV, JSONL or Parquet file.")
@json_option
def corpus(
    files: tuple[str, ...], sources: tuple[str, ...], lines: bool, column: str | None, as_json: bool
) -> None:
    """Count the tokens and the loss of files, best tokenizer first. Lines and rows are streamed.

    \b
      tokviz corpus --lines -t openai-community/gpt2 -t google-t5/t5-small en.txt pl.txt
      tokviz corpus --column text train.parquet
    """
    table = ranked(
        tokviz.measure_corpus(sources, files, lines=lines, column=column, on_notice=streams.notify)
    )
    click.echo(
        table.to_json(orient="records")
        if as_json
        else table.to_string(index=False, float_format="{:.3f}".format)
    )


def _audit(rows: Iterable[AuditRow], as_json: bool) -> bool:
    """Every bad line is reported, and the first few of each finding."""
    audit = Audit()
    for row in rows:
        audit.add(row)
        shown = [each for each in row.findings if audit.findings[each.level, each.code] <= 3]
        for problem in [row.error] if row.error else shown:
            click.echo(f"line {row.record.line}: {problem}", err=True)
    totals = audit.totals()
    findings = [
        {"level": level, "code": code, "conversations": count}
        for (level, code), count in audit.findings.most_common()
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
