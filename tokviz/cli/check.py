"""`tokviz check` and `tokviz diff`."""

from typing import Any, BinaryIO

import click

from tokviz import settings
from tokviz.checks.server.check import check_server
from tokviz.checks.server.connection import is_address
from tokviz.cli import streams, terminal
from tokviz.cli.options import (
    encoding_option,
    engine_option,
    ignore_option,
    json_option,
    revision_option,
    strict_option,
    subfolder_option,
)
from tokviz.models.check import check_source, model_of
from tokviz.models.diff import TokenizerDiff, diff_tokenizers
from tokviz.sources.engines import ENGINES
from tokviz.sources.resolve import resolve


@click.command()
@click.argument("source")
@revision_option
@subfolder_option
@engine_option
@click.option(
    "--base", metavar="SOURCE", help="Compare with this, and take from it what is missing."
)
@click.option(
    "--weights/--no-weights",
    default=None,
    help="Fetch the embeddings from the Hub, or never read them.  [default: if on this disk]",
)
@click.option("--model", metavar="NAME", help="For a server: one of its models.")
@click.option("--conversations", metavar="FILE", help="For a server: send these too.")
@ignore_option
@strict_option
@json_option
def check(
    source: str,
    revision: str | None,
    subfolder: str | None,
    engine: str | None,
    base: str | None,
    weights: bool | None,
    model: str | None,
    conversations: str | None,
    strict: bool,
    ignored: tuple[str, ...],
    as_json: bool,
) -> None:
    """Check a checkpoint, an adapter, a GGUF file or a running server. Exits 1 on a warning.

    \b
      tokviz check ./checkpoint-500 --base HuggingFaceTB/SmolLM2-135M
      tokviz check model.gguf
      tokviz check http://127.0.0.1:8080 --base ./checkpoint-500
    """
    if is_address(source):
        if revision or subfolder or weights:
            streams.notify("--revision, --subfolder and --weights are not used for a server.")
        tokenizer = model_of(resolve(base), None, engine, False).tokenizer if base else None
        with terminal.progress("requests") as on_request:
            served = check_server(source, tokenizer, model, conversations or (), on_request)
        fields: dict[str, Any] = {"stop_ids": served.stop_ids, "prompt": served.prompt}
        streams.finish(served.report.without(ignored), fields if as_json else None, strict=strict)
    if model or conversations:
        raise click.UsageError("--model and --conversations are for a server. Give its URL.")
    found = resolve(source, revision, subfolder=subfolder)
    result = check_source(found, resolve(base) if base else None, engine, weights)
    fields = {"stop_ids": result.stop_ids} | _diff_fields(result.diff)
    streams.finish(result.report.without(ignored), fields if as_json else None, strict=strict)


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
@strict_option
@json_option
def diff(
    a: str,
    b: str,
    texts: tuple[str, ...],
    file: BinaryIO | None,
    encoding: str | None,
    strict: bool,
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
        resolve(a, sides["revision_a"]).load(sides["engine_a"]),
        resolve(b, sides["revision_b"]).load(sides["engine_b"]),
        texts=own,
    )
    fields = _diff_fields(result) if as_json else None
    streams.finish(result.report.without(ignored), fields, strict=strict)


def _diff_fields(result: TokenizerDiff | None) -> dict[str, Any]:
    return {"same_ids": result.same_ids, "engines": result.engines} if result else {}
