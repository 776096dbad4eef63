"""`tokviz encode`."""

import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

import tokviz
from tokviz import settings
from tokviz.cli import streams
from tokviz.cli.options import (
    Load,
    encoding_option,
    json_option,
    tokenizer_options,
)
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Entry, entries
from tokviz.errors import TokvizError
from tokviz.inputs.text_files import open_path
from tokviz.sources.resolve import exists
from tokviz.wording import listing, quote, visible


@click.command()
@click.argument("arguments", metavar="[TEXT]", nargs=-1)
@tokenizer_options
@click.option(
    "-f",
    "--file",
    "files",
    metavar="PATH",
    multiple=True,
    help="Read this file instead of standard input.",
)
@encoding_option
@click.option(
    "--count",
    is_flag=True,
    help="Print the number of tokens alone. It takes files and folders too.",
)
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
    arguments: tuple[str, ...],
    load: Load,
    files: tuple[str, ...],
    encoding: str | None,
    count: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Print the IDs of a text. It is never trimmed, so the newline that echo adds counts.

    \b
      tokviz encode -t openai-community/gpt2 "Hello world"
      tokviz encode --count -f prompt.txt
      tokviz encode --count README.md docs/
    """
    if count and _are_paths(arguments, files):
        if as_json:
            raise click.UsageError("For the counts of files as JSON, use tokviz corpus --json.")
        _count_each([*files, *arguments], load(), encoding, options)
        return
    if arguments[1:] or files[1:]:
        raise click.UsageError("Give one text, in quotes. Several files go with --count.")
    with open_path(files[0]) if files and files[0] != "-" else nullcontext() as file:
        text = streams.read(next(iter(arguments), None), file, settings.TEXT_BYTES, encoding)
    if arguments and exists(text):
        streams.notify(f"{quote(text)} is taken as the text. For what has that name, use -f.")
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


def _are_paths(arguments: tuple[str, ...], files: tuple[str, ...]) -> bool:
    """A lone argument is the text, unless it exists and is written as a path, such as `docs/`."""
    if len(names := [*files, *arguments]) != 1:
        return bool(names)
    if files:
        return os.path.isdir(names[0])  # noqa: PTH112 (Path may raise)
    return bool(re.search(r"\w[./\\]|[./\\]\w", names[0])) and exists(names[0])


def _count_each(
    names: list[str], tokenizer: Tokenizer, encoding: str | None, options: dict[str, Any]
) -> None:
    """As wc does. What is no text is skipped within a folder, and an error if it was named."""
    counts, failed = list[int](), list[str]()
    for name in names:
        for path in _files_in(name):
            try:
                with open_path(path) as file:
                    text = streams.read(None, file, settings.TEXT_BYTES, encoding)
                result = tokviz.tokenize(tokenizer, text, **options)
            except TokvizError as error:
                streams.notify(f"Skipped: {error}")
                failed += [path] * (path == name)
                continue
            counts.append(len(result))
            click.echo(f"{len(result):>9} {visible(path)}")
            warnings = [found for found in result.findings if found.level == "warning"]
            streams.report(Entry(found, f"{path}, {found.where}") for found in warnings)
    if len(counts) != 1:
        click.echo(f"{sum(counts):>9} total")
    if failed:
        raise TokvizError(f"The total lacks {listing(failed)}.", "Name only files of text.")


def _files_in(name: str) -> Iterator[str]:
    if not os.path.isdir(name):  # noqa: PTH112
        yield name
    for folder, folders, files in os.walk(name):
        hidden = sorted(own for own in [*folders, *files] if own.startswith("."))
        streams.notify(f"Skipped as hidden, in {folder}: {listing(hidden)}." if hidden else None)
        folders[:] = sorted(set(folders).difference(hidden))
        paths = (Path(folder, own) for own in sorted(set(files).difference(hidden)))
        yield from (str(path) for path in paths if path.is_file())
