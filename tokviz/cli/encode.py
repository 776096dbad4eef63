"""`tokviz encode`."""

from typing import Any, BinaryIO

import click

import tokviz
from tokviz import settings
from tokviz.cli import streams
from tokviz.cli.options import (
    Load,
    encoding_option,
    file_option,
    json_option,
    tokenizer_options,
)
from tokviz.core.view import entries


@click.command()
@click.argument("text", required=False)
@tokenizer_options
@file_option
@encoding_option
@click.option("--count", is_flag=True, help="Print the number of tokens alone.")
@click.option(
    "--add-special-tokens/--no-add-special-tokens",
    default=True,
    help="Let the tokenizer add its BOS, EOS and the like.  [default: yes]",
)
@click.option(
    "--split-special-tokens", is_flag=True, default=None, help="Treat typed special tokens as text."
)
@json_option
def encode(
    text: str | None,
    load: Load,
    file: BinaryIO | None,
    encoding: str | None,
    count: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Print the IDs of a text. It is never trimmed, so the newline that echo adds counts.

    \b
      tokviz encode -t openai-community/gpt2 "Hello world"
      tokviz encode --count -f prompt.txt
    """
    text = streams.read(text, file, settings.TEXT_BYTES, encoding)
    result = tokviz.tokenize(load(), text, **options)
    if count:
        click.echo(len(result))
    elif as_json:
        segments = [
            {"text": segment.text, "tokens": list(segment.tokens)} for segment in result.segments
        ]
        streams.print_json(result, "ids", "lost_chars", "decoded", "findings", segments=segments)
    else:
        click.echo(" ".join(map(str, result.ids)))
    streams.report(entries(result.findings))
