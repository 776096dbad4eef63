"""`tokviz corpus`."""

import click

import tokviz
from tokviz.cli import streams
from tokviz.cli.options import encoding_option, json_option
from tokviz.wording import visible


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option(
    "-t",
    "--tokenizer",
    "sources",
    metavar="SOURCE",
    multiple=True,
    help="May be repeated.",
)
@click.option("--lines", is_flag=True, help="A text file has a document on each line.")
@click.option("--column", help="The column or field of a CSV, TSV, JSONL or Parquet file.")
@click.option(
    "--header/--no-header",
    default=None,
    help="Whether the first row of a CSV or TSV file names its columns. By default it is guessed.",
)
@encoding_option
@json_option
def corpus(
    files: tuple[str, ...],
    sources: tuple[str, ...],
    lines: bool,
    column: str | None,
    header: bool | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Count the tokens of files, and the characters lost or changed. The best comes first.

    \b
      tokviz corpus --lines -t openai-community/gpt2 -t google-t5/t5-small en.txt pl.txt
      tokviz corpus --column text train.parquet
      tokviz corpus chats.jsonl
    """
    # Imported here, because pandas would slow the start of every command.
    from tokviz.explore.corpus.ranking import ranked

    table = ranked(
        tokviz.measure_corpus(
            list(map(streams.load, sources or [None])),
            files,
            lines=lines,
            column=column,
            header=header,
            encoding=encoding,
            on_notice=streams.notify,
        )
    )
    shown = table.fillna({"column": ""}).map(
        lambda cell: visible(cell) if isinstance(cell, str) else cell
    )
    click.echo(
        table.to_json(orient="records")
        if as_json
        else shown.to_string(index=False, float_format="{:.3f}".format)
    )
