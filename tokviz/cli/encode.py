"""`tokviz encode`."""

from typing import BinaryIO

import click

import tokviz
from tokviz import settings
from tokviz.cli import streams
from tokviz.cli.options import (
    engine_option,
    file_option,
    json_option,
    revision_option,
    source_option,
)


@click.command()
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
