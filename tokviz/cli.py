"""The `tokviz` command: a thin layer over the library."""

import dataclasses
import io
import json
import sys
from collections.abc import Iterable
from typing import Any, BinaryIO

import click

import tokviz
from tokviz import launcher, settings
from tokviz.findings import Finding
from tokviz.inputs import text_files
from tokviz.inputs.batches import line_up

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
    text = _input(text, file, settings.TEXT_BYTES)
    result = tokviz.tokenize(tokviz.load(source, revision=revision), text, **options)
    if count:
        click.echo(len(result))
    elif as_json:
        segments = [{"text": each.text, "tokens": list(each.tokens)} for each in result.segments]
        _print_json(result, "ids", "lost_chars", "decoded", "findings", segments=segments)
    else:
        click.echo(" ".join(map(str, result.ids)))
    _report(result.findings)


@commands.command(context_settings={"ignore_unknown_options": True})  # -100 is no option
@click.argument("ids", nargs=-1)
@source_option
@revision_option
@file_option
@click.option("--skip-special-tokens", is_flag=True, help="Leave special tokens out of the text.")
@json_option
def decode(
    ids: tuple[str, ...],
    source: str,
    revision: str | None,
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
        tokviz.parse_ids(_input(" ".join(ids) if ids else None, file, settings.ID_TEXT))
    )
    tokenizer = tokviz.load(source, revision=revision)
    for sample in samples:
        result = tokviz.detokenize(tokenizer, sample.ids, skip_special_tokens=skip_special_tokens)
        if as_json:
            _print_json(result, "text", "findings", name=sample.name, ids=sample.ids)
        else:
            click.echo(result.text, color=True)  # or click would strip escape codes from it
        _report(result.findings)


def _input(argument: str | None, file: BinaryIO | None, limit: settings.Limit) -> str:
    if argument is not None and file is not None:
        raise click.UsageError("Give the input as an argument or with -f, not both.")
    if argument is not None:
        return argument
    if file is None and sys.stdin.isatty():
        raise click.UsageError("Give the input as an argument, with -f, or on standard input.")
    name = "The input" if file is None else file.name
    text, notice = text_files.read(file or sys.stdin.buffer, name, limit)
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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # exact, whatever the system's default
    try:
        commands(arguments, prog_name="tokviz")
    except tokviz.TokvizError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
