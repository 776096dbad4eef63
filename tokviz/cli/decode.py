"""`tokviz decode`."""

import sys
from itertools import zip_longest
from typing import BinaryIO

import click

from tokviz import settings
from tokviz.checks.batch import check_rows
from tokviz.cli import streams, terminal
from tokviz.cli.options import (
    Load,
    encoding_option,
    file_option,
    json_option,
    tokenizer_options,
)
from tokviz.core.view import View
from tokviz.explore.probabilities.replies import read_choices
from tokviz.explore.probabilities.scored import Scored
from tokviz.inputs.ids import read_ids
from tokviz.inputs.logprobs import is_a_reply


@click.command(context_settings={"ignore_unknown_options": True})  # -100 is no option
@click.argument("ids", nargs=-1)
@tokenizer_options
@file_option
@encoding_option
@click.option("--skip-special-tokens", is_flag=True, help="Leave special tokens out of the text.")
@json_option
def decode(
    ids: tuple[str, ...],
    load: Load,
    file: BinaryIO | None,
    encoding: str | None,
    skip_special_tokens: bool,
    as_json: bool,
) -> None:
    """Print the text of IDs, written in any form that a log prints. Each row gets a line.

    Of a server's reply with log-probabilities it prints the text, and names the least likely
    tokens. That needs no tokenizer.

    \b
      tokviz decode -t openai-community/gpt2 15496 995
      tokviz decode "tensor([[19556, 905]], device='cuda:0')"
      tokviz decode -f reply.json
    """
    text = streams.read(" ".join(ids) if ids else None, file, settings.ID_TEXT, encoding)
    if is_a_reply(text):
        for scored in read_choices(text):
            _print_scored(scored, as_json=as_json)
        return
    rows, notice = read_ids(text)
    streams.notify(notice)
    batch = check_rows(load(), rows, skip_special_tokens)
    if not rows:
        return
    for row, findings in zip_longest(batch.rows + batch.other_rows, batch.findings_by_row):
        if as_json:
            streams.print_json(row, "text", "name", "ids", findings=findings or [])
        else:
            streams.print_text(row.text)
        if row.tags:
            streams.say(f"tags: {row.tagged()}")
    view = View.of(batch.report)
    streams.report(view.entries)
    for line in [*view.notices, *view.remarks] if batch.has_labels else []:
        streams.notify(line)


def _print_scored(scored: Scored, *, as_json: bool) -> None:
    if as_json:
        others = [[other._asdict() for other in step] for step in scored.alternatives]
        fields = "text", "tokens", "ids", "logprobs", "perplexity", "notices"
        streams.print_json(scored, *fields, alternatives=others)
        return
    view = scored.view()
    if sys.stdout.isatty():
        terminal.draw(scored.picture)
    else:
        streams.print_text(scored.text)
    for line in [view.headline, *view.lines]:
        streams.say(line)
