"""`tokviz audit`."""

import dataclasses
import json
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TextIO

import click
import loky

from tokviz.checks.audit.audit import Audit, run_audit
from tokviz.checks.audit.jobs import Workers
from tokviz.checks.audit.kept_rows import FORMS, keeping
from tokviz.checks.audit.locating import File
from tokviz.checks.audit.reading import Part, dataset_in, dataset_of
from tokviz.checks.audit.summary import Summary
from tokviz.cli import streams, terminal
from tokviz.cli.options import (
    Load,
    encoding_option,
    ignore_option,
    json_option,
    max_length_option,
    required_tokenizer_options,
    strict_option,
    template_option,
)
from tokviz.examples.setup import LOSSES, Setup
from tokviz.examples.shapes.columns import used_columns
from tokviz.outputs import Outputs, writing
from tokviz.sources.resolve import paths_of
from tokviz.weights.at_hand import weights_of


def _named(pair: str) -> tuple[str, str]:
    name, sign, value = pair.partition("=")
    if not sign:
        raise click.BadParameter(f"Write it as {name}=VALUE.")
    return name, value


def _variables(_: object, __: object, pairs: tuple[str, ...]) -> dict[str, Any]:
    variables = {}
    for name, text in map(_named, pairs):
        try:
            variables[name] = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            variables[name] = text
    return variables


@click.command()
@click.argument("files", nargs=-1, required=True)
@required_tokenizer_options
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
    "--loss",
    type=click.Choice(LOSSES),
    default="replies",
    show_default=True,
    help="What is trained in a conversation.",
)
@click.option(
    "--column",
    "columns",
    metavar="OURS=THEIRS",
    multiple=True,
    callback=lambda _, __, pairs: dict(map(_named, pairs)),
    help="Which column holds what, such as text=body. May be repeated.",
)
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
    metavar="FILE",
    help="Write every row that has a warning to this file, as JSON Lines.",
)
@click.option(
    "--keep", metavar="FILE", help="Write the other rows here, as .jsonl, .json or .parquet."
)
@click.option("--keep-as", type=click.Choice(FORMS), help="Convert the kept rows for TRL.")
@click.option("--split", help="Of a folder, or of a dataset on the Hub. By default it is train.")
@click.option("--subset", help="Of a dataset on the Hub that has several.")
@click.option("--max-rows", type=click.IntRange(1), metavar="N", help="Read only the first N rows.")
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="How many processes share the rows. By default there is one for each core.",
)
@ignore_option
@strict_option
@encoding_option
@json_option
def audit(
    files: tuple[str, ...],
    load: Load,
    template: str | None,
    variables: dict[str, Any],
    max_length: int | None,
    loss: str,
    columns: dict[str, str],
    encoding: str | None,
    split: str | None,
    subset: str | None,
    max_rows: int | None,
    max_cut: float,
    rows_file: str | None,
    keep: str | None,
    keep_as: str | None,
    jobs: int | None,
    ignored: tuple[str, ...],
    strict: bool,
    as_json: bool,
) -> None:
    """Check what a dataset will train. Exits 1 on a warning. A file of - is standard input.

    \b
      tokviz audit train.jsonl -t MODEL --max-length 2048
      tokviz audit data/*.parquet -t MODEL --max-cut 0.02 --rows failing.jsonl
      tokviz audit trl-lib/Capybara -t MODEL --split test --max-rows 1000
      tokviz audit sharegpt.json -t MODEL --keep train.jsonl --keep-as messages
    """
    tokenizer = load().with_max_length(max_length)
    part = Part(split, subset, max_rows, None if keep else used_columns(columns))
    if files == ("-",):
        stream, name = streams.opened(None)
        dataset = dataset_in([File(name, lambda: stream, encoding)], part)
    else:
        dataset = dataset_of(files, encoding, part)
    setup = Setup(tokenizer, streams.template_text(tokenizer, template), variables, loss, columns)
    inputs = [*dataset.paths, *paths_of(tokenizer), *filter(None, [template])]
    counted = dataset._replace(rows=terminal.counting(dataset.rows, "rows"))
    with (
        writing([*inputs, 0] if files == ("-",) else inputs) as outputs,
        _opened(outputs, rows_file) as failing,
        keeping(outputs, keep, keep_as, dataset, ignored) as keeper,
    ):
        on_row = partial(_write_if_failing, failing, ignored)
        weights = weights_of(tokenizer)
        workers = Workers(jobs or loky.cpu_count())
        result = run_audit(setup, counted, on_row, weights, keeper, workers, ignored, max_cut)
    fields = _fields(result, loss)
    fields |= {"kept": keeper.kept, "dropped": keeper.reasons} if keeper else {}
    streams.finish(result.report, fields if as_json else None, result.figures, strict=strict)


def _fields(result: Audit, loss: str) -> dict[str, Any]:
    report = result.report
    counts = report.outcomes.counts
    kinds = sorted({finding.kind: 0 for finding in report.findings}, key=lambda kind: -counts[kind])
    return result.totals | {
        "shape": result.shape,
        "loss": loss,
        "cut_shares": result.cut_shares,
        "max_length": result.max_length,
        "unused_columns": sorted(result.unused_columns),
        "findings": [
            {"level": level, "code": code, "conversations": counts[level, code]}
            for level, code in kinds
        ],
        "examples": report.findings,
    }


@contextmanager
def _opened(outputs: Outputs, name: str | None) -> Iterator[TextIO | None]:
    if name in (None, "-"):
        yield sys.stdout if name else None
        return
    with outputs.file(str(name)).open("w", encoding="utf-8") as file:
        yield file


def _write_if_failing(file: TextIO | None, ignored: Collection[str], row: Summary) -> None:
    if file and (found := [finding for finding in row.warnings if finding.code not in ignored]):
        line = {
            "row": row.number,
            "where": row.source.where,
            "codes": row.codes,
            "error": row.error,
        }
        print(json.dumps(line | {"findings": found}, default=dataclasses.asdict), file=file)
