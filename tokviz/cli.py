"""The `tokviz` command: a thin layer over the library."""

import dataclasses
import json
import sys
from collections.abc import Iterable
from typing import Any, BinaryIO

import click

import tokviz
from tokviz import launcher, settings
from tokviz.findings import Finding
from tokviz.inputs import text_files

source_option = click.option(
    "-t",
    "--tokenizer",
    "source",
    metavar="SOURCE",
    default=settings.default_tokenizer,
    help="A Hub ID or URL, a folder, or demo.  [default: DEFAULT_TOKENIZER_NAME, or SmolLM2]",
)
revision_option = click.option("--revision", help="A branch, tag or commit of a Hub model.")
file_option = click.option(
    "-f", "--file", type=click.File("rb"), help="Read this file instead of standard input."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print every field, as JSON.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def commands() -> None:
    """See exactly what a tokenizer does to a text.

    With no command, start the app on this computer. Streamlit's own flags pass through:

    \b
      tokviz
      tokviz --server.port 8600
    """


@commands.command()
@click.argument("text", required=False)
@source_option
@revision_option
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
    text = _input(text, file)
    result = tokviz.tokenize(tokviz.load(source, revision=revision), text, **options)
    if count:
        click.echo(len(result))
    elif as_json:
        segments = [{"text": each.text, "tokens": list(each.tokens)} for each in result.segments]
        _print_json(result, "ids", "lost_chars", "decoded", "findings", segments=segments)
    else:
        click.echo(" ".join(map(str, result.ids)))
    _report(result.findings)


def _input(argument: str | None, file: BinaryIO | None) -> str:
    if argument is not None and file is not None:
        raise click.UsageError("Give the input as an argument or with -f, not both.")
    if argument is not None:
        return argument
    if file is None and sys.stdin.isatty():
        raise click.UsageError("Give the input as an argument, with -f, or on standard input.")
    name = "The input" if file is None else file.name
    text, notice = text_files.read(file or sys.stdin.buffer, name, settings.TEXT_BYTES)
    if notice:
        click.echo(f"note: {notice}", err=True)
    return text


def _print_json(result: object, *fields: str, **more: Any) -> None:
    document = {field: getattr(result, field) for field in fields} | more
    click.echo(json.dumps(document, default=dataclasses.asdict))


def _report(findings: Iterable[Finding]) -> None:
    for finding in findings:
        click.echo(finding, err=True)


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("--") and arguments[0] != "--help"):
        launcher.start(arguments)
        return
    try:
        commands(arguments, prog_name="tokviz")
    except tokviz.TokvizError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
