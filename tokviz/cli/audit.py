"""`tokviz audit`."""

import dataclasses
import json
import sys
from collections.abc import Collection, Iterable
from typing import Any, TextIO

import click

from tokviz.cli import streams, terminal
from tokviz.cli.options import (
    Load,
    encoding_option,
    ignore_option,
    json_option,
    max_length_option,
    template_option,
    tokenizer_options,
)
from tokviz.datasets.audit import BAD_ROW, Audit, codes_of, is_a_fact
from tokviz.datasets.reading import rows_of_data, rows_of_files
from tokviz.datasets.rows import AuditRow, audit_rows
from tokviz.findings import Finding


def _variables(_: object, __: object, pairs: tuple[str, ...]) -> dict[str, Any]:
    variables = {}
    for name, sign, text in (pair.partition("=") for pair in pairs):
        if not sign:
            raise click.BadParameter(f"Write it as {name}=VALUE.")
        try:
            variables[name] = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            variables[name] = text
    return variables


@click.command()
@click.argument("files", nargs=-1, required=True)
@tokenizer_options
@template_option
@click.option(
    "--var",
    "variables",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_variables,
    help="A variable of the template, such as enable_thinking=false. May be repeated.",
)
@max_length_option
@click.option(
    "--max-cut",
    type=click.FloatRange(0, 1),
    default=0,
    metavar="SHARE",
    help="The share of rows that may be cut off, such as 0.02.",
)
@click.option(
    "--rows",
    "rows_file",
    type=click.File("w", "utf-8", atomic=True),
    help="Write every row that has a warning to this file, as JSON Lines.",
)
@ignore_option
@encoding_option
@json_option
def audit(
    files: tuple[str, ...],
    load: Load,
    template: str | None,
    variables: dict[str, Any],
    max_length: int | None,
    encoding: str | None,
    **options: Any,
) -> None:
    """Check what a dataset will train. Exits 1 on a warning. A file of - is standard input.

    \b
      tokviz audit train.jsonl --max-length 2048
      tokviz audit data/*.parquet --max-cut 0.02 --rows failing.jsonl
    """
    tokenizer = load().with_max_length(max_length)
    result = Audit(tokenizer.max_length)
    if files == ("-",):
        rows = rows_of_files([streams.opened(None)], 1, encoding, result.notices)
    else:
        rows = rows_of_data(files, encoding, result.notices)
    text = streams.template_text(tokenizer, template)
    run(result, audit_rows(tokenizer, rows, text, variables), **options)


def run(
    result: Audit,
    rows: Iterable[AuditRow],
    *,
    as_json: bool,
    ignored: Collection[str] = (),
    max_cut: float = 0,
    rows_file: TextIO | None = None,
) -> None:
    """Every bad row is reported, and the first few of each other finding."""
    for row in terminal.counting(rows, "rows"):
        result.add(row)
        if row.error and BAD_ROW not in ignored:
            is_placed = row.error.lower().startswith(row.where.partition(" of ")[0] + " ")
            streams.say(row.error if is_placed else f"{row.where}: {row.error}")
        if rows_file:
            _write_if_failing(row, ignored, rows_file)
    findings = [each for each in result.findings if each.code not in ignored]
    streams.report(each for each in findings if each.code != BAD_ROW)
    failures = result.warnings(ignored, max_cut)
    if as_json:
        click.echo(json.dumps(_document(result, findings), default=dataclasses.asdict))
    else:
        _print_summary(result, ignored, failures)
    sys.exit(int(bool(failures)))


def _write_if_failing(row: AuditRow, ignored: Collection[str], file: TextIO) -> None:
    own = [] if row.error else [each for each in row.findings if not is_a_fact(each)]
    warnings = [
        row.placed(each) for each in own if each.level == "warning" and each.code not in ignored
    ]
    if warnings or (row.error and BAD_ROW not in ignored):
        line = {
            "row": row.number,
            "where": row.where,
            "codes": codes_of(row),
            "error": row.error,
            "findings": warnings,
        }
        print(json.dumps(line, default=dataclasses.asdict), file=file)


def _document(result: Audit, findings: list[Finding]) -> dict[str, Any]:
    """`findings` counts the rows of each kind, and `examples` are the findings themselves."""
    kinds = dict.fromkeys((finding.level, finding.code) for finding in findings)
    counts = result.counts.copy()
    counts["warning", BAD_ROW] = result.totals["bad_lines"]
    return result.totals | {
        "shape": result.shape,
        "max_length": result.max_length,
        "unused_columns": sorted(result.unused_columns),
        "findings": [
            {"level": level, "code": code, "conversations": counts[level, code]}
            for level, code in sorted(kinds, key=lambda kind: -counts[kind])
        ],
        "examples": findings,
    }


def _print_summary(result: Audit, ignored: Collection[str], failures: set[str]) -> None:
    click.echo(result.setting)
    for name, count in result.totals.items():
        click.echo(f"{name.replace('_', ' ')}: {count}")
    for (level, code), count in result.counts.most_common():
        if code not in ignored:
            click.echo(f"{level} {code}: {count}")
    terminal.verdict(
        f"Failed: {', '.join(sorted(failures))}" if failures else "Passed.", is_good=not failures
    )
