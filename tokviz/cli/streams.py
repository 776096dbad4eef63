"""Input from a file or a pipe; results to standard output, and the rest to standard error."""

import dataclasses
import json
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO, NoReturn

import click

from tokviz import settings
from tokviz.chat.render import template_in_file
from tokviz.cli import terminal
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Entry, View
from tokviz.findings.report import Report
from tokviz.inputs import text_files
from tokviz.inputs.text_files import open_path
from tokviz.sources.resolve import resolve
from tokviz.wording import visible

_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")


def opened(file: BinaryIO | None) -> tuple[BinaryIO, str]:
    if file is None and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("There is no input. Give it with -f, or on standard input.")
    return (sys.stdin.buffer, "the input") if file is None else (file, file.name)


def say(message: str) -> None:
    """On standard error. Control characters, as from a file's name, never reach the terminal."""
    print(visible(message), file=sys.stderr)


def print_text(text: str, end: str = "\n") -> None:
    """Exact in a pipe. A terminal would obey an escape, so there it is spelled out."""
    if sys.stdout.isatty():
        text = _CONTROL.sub(lambda match: visible(match[0]), text)
    print(text, end=end)


def notify(notice: str | None) -> None:
    if notice:
        say(f"note: {notice}")


def load(
    source: str | None,
    revision: str | None = None,
    subfolder: str | None = None,
    engine: str | None = None,
) -> Tokenizer:
    if source is None:
        source = settings.default_tokenizer()
        if not settings.read("DEFAULT_TOKENIZER_NAME"):
            notify(f"The tokenizer is {source}. Choose another with -t.")
    tokenizer = resolve(source, revision, subfolder=subfolder).load(engine)
    for notice in tokenizer.notices:
        notify(notice)
    return tokenizer


def read(
    argument: str | None, file: BinaryIO | None, limit: settings.Limit, encoding: str | None = None
) -> str:
    if argument is not None and file is not None:
        raise click.UsageError("Give the input as an argument or with -f, not both.")
    if argument is not None:
        return argument
    text, notice = text_files.read(*opened(file), limit, encoding=encoding)
    notify(notice)
    return text


def template_text(tokenizer: Tokenizer, template: str | None) -> str | None:
    """A name as it is, or else the content of the file."""
    if not template or template in tokenizer.chat_templates:
        return template
    with open_path(template) as file:
        text, notice = template_in_file(read(None, file, settings.TEXT_BYTES))
    notify(notice)
    return text


def print_json(result: object, *fields: str, **more: Any) -> None:
    document = {field: getattr(result, field) for field in fields} | more
    click.echo(json.dumps(document, default=dataclasses.asdict))


def finish(
    result: Report,
    fields: dict[str, Any] | None,
    figures: Mapping[str, int] | None = None,
    *,
    strict: bool = False,
) -> NoReturn:
    """End a check. It is printed as JSON if there are `fields` to add."""
    view = View.of(result, figures=figures)
    report(view.entries)
    for notice in view.notices:
        notify(notice)
    if fields is None:
        for line in filter(None, [view.totals, *view.remarks]):
            click.echo(visible(line))
        terminal.verdict(result)
    else:
        click.echo(json.dumps(result.as_json() | fields, default=dataclasses.asdict))
    sys.exit(result.exit_status(strict=strict))


def report(entries: Iterable[Entry]) -> None:
    for entry in entries:
        if sys.stderr.isatty():
            terminal.finding(entry)
        else:
            say(str(entry))
