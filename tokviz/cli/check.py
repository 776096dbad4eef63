"""`tokviz check` and `tokviz diff`."""

import dataclasses
import json
import sys
from collections.abc import Collection
from typing import Any, BinaryIO

import click

from tokviz import settings
from tokviz.cli import streams, terminal
from tokviz.cli.options import (
    encoding_option,
    engine_option,
    ignore_option,
    json_option,
    revision_option,
    subfolder_option,
)
from tokviz.display import summaries
from tokviz.findings import Finding
from tokviz.models.check import checked, model_at
from tokviz.models.diff import TokenizerDiff, diff_tokenizers
from tokviz.sources.engines import ENGINES
from tokviz.sources.resolve import resolve
from tokviz.wording import visible


@click.command()
@click.argument("source")
@revision_option
@subfolder_option
@engine_option
@click.option("--base", metavar="SOURCE", help="Also say what has changed since this tokenizer.")
@ignore_option
@json_option
def check(
    source: str,
    revision: str | None,
    subfolder: str | None,
    engine: str | None,
    base: str | None,
    ignored: tuple[str, ...],
    as_json: bool,
) -> None:
    """Check a checkpoint or a GGUF file, without its weights. Exits 1 on a warning.

    \b
      tokviz check ./checkpoint-500 --base HuggingFaceTB/SmolLM2-135M
      tokviz check model.gguf
    """
    model = model_at(resolve(source, revision, subfolder=subfolder), engine)
    result = checked(model)
    result = dataclasses.replace(result, findings=_kept(result.findings, ignored))
    for notice in result.notices:
        streams.notify(notice)
    document = {name: getattr(result, name) for name in ("stop_ids", "not_checked", "notices")}
    lines = [summaries.stops(result), *(f"Not checked: {each}" for each in result.not_checked)]
    verdicts, findings = [summaries.check_verdict(result)], result.findings
    if base:
        difference = diff_tokenizers(streams.load(base), model.tokenizer)
        document |= _diff_fields(difference)
        verdicts.append(summaries.diff_verdict(difference))
        findings = findings + _kept(difference.findings, ignored)
    _finish(findings, document if as_json else None, list(filter(None, lines)), " ".join(verdicts))


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--revision-a", help="A branch, tag or commit of A.")
@click.option("--revision-b", help="The same for B.")
@click.option("--engine-a", type=click.Choice(ENGINES), help="[default: transformers]")
@click.option("--engine-b", type=click.Choice(ENGINES), help="[default: transformers]")
@click.option("--text", "texts", multiple=True, help="Try this text too. May be repeated.")
@click.option("-f", "--file", type=click.File("rb"), help="Try the text of this file too.")
@encoding_option
@ignore_option
@json_option
def diff(
    a: str,
    b: str,
    texts: tuple[str, ...],
    file: BinaryIO | None,
    encoding: str | None,
    ignored: tuple[str, ...],
    as_json: bool,
    **sides: str | None,
) -> None:
    """Say what differs between two tokenizers, and whether their IDs do. Exits 1 on a warning.

    \b
      tokviz diff HuggingFaceTB/SmolLM2-135M ./checkpoint-500
      tokviz diff ./checkpoint-500 model.gguf
    """
    own = [*texts, streams.read(None, file, settings.TEXT_BYTES, encoding)] if file else texts
    result = diff_tokenizers(
        streams.load(a, sides["revision_a"], engine=sides["engine_a"]),
        streams.load(b, sides["revision_b"], engine=sides["engine_b"]),
        texts=own,
    )
    document = _diff_fields(result) if as_json else None
    _finish(_kept(result.findings, ignored), document, [], summaries.diff_verdict(result))


def _kept(findings: list[Finding], ignored: Collection[str]) -> list[Finding]:
    return [finding for finding in findings if finding.code not in ignored]


def _diff_fields(result: TokenizerDiff) -> dict[str, Any]:
    return {"same_ids": result.same_ids, "engines": result.engines}


def _finish(
    findings: list[Finding], document: dict[str, Any] | None, lines: list[str], verdict: str
) -> None:
    has_warnings = any(finding.level == "warning" for finding in findings)
    streams.report(findings)
    if document is None:
        for line in lines:
            click.echo(visible(line))
        terminal.verdict(verdict, is_good=not has_warnings)
    else:
        click.echo(json.dumps(document | {"findings": findings}, default=dataclasses.asdict))
    sys.exit(int(has_warnings))
