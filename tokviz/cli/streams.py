"""Input from a file or a pipe; results to standard output, and the rest to standard error."""

import dataclasses
import json
import sys
from collections.abc import Iterable
from typing import Any, BinaryIO

import click

from tokviz import settings
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Finding
from tokviz.inputs import text_files
from tokviz.sources.resolve import resolve


def opened(file: BinaryIO | None) -> tuple[BinaryIO, str]:
    if file is None and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("There is no input. Give it with -f, or on standard input.")
    return (sys.stdin.buffer, "The input") if file is None else (file, file.name)


def notify(notice: str | None) -> None:
    if notice:
        click.echo(f"note: {notice}", err=True)


def load(
    source: str,
    revision: str | None = None,
    subfolder: str | None = None,
    engine: str | None = None,
) -> Tokenizer:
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


def print_json(result: object, *fields: str, **more: Any) -> None:
    document = {field: getattr(result, field) for field in fields} | more
    click.echo(json.dumps(document, default=dataclasses.asdict))


def report(findings: Iterable[Finding]) -> None:
    for finding in findings:
        click.echo(finding, err=True)
