"""The options that several commands share."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import click

from tokviz import settings
from tokviz.cli import streams
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings.rules import known_codes
from tokviz.sources.engines import ENGINES

Load = Callable[[], Tokenizer]

revision_option = click.option("--revision", help="A branch, tag or commit of a Hub model.")
engine_option = click.option("--engine", type=click.Choice(ENGINES), help="[default: transformers]")
file_option = click.option(
    "-f", "--file", type=click.File("rb"), help="Read this file instead of standard input."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print every field, as JSON.")
encoding_option = click.option(
    "--encoding", help="That of the input, such as cp1250.  [default: detected]"
)
subfolder_option = click.option(
    "--subfolder", help="The folder of a model that holds the tokenizer."
)


def tokenizer_options(
    command: Callable[..., None], *, has_default: bool = True
) -> Callable[..., None]:
    """Give the command `load`, a function that loads the tokenizer that these options name."""

    @click.option(
        "-t",
        "--tokenizer",
        "source",
        metavar="SOURCE",
        help="A Hub ID or URL, a folder, a file, an OpenAI model or encoding, or demo.",
    )
    @revision_option
    @subfolder_option
    @engine_option
    @wraps(command)
    def with_load(
        source: str | None,
        revision: str | None,
        subfolder: str | None,
        engine: str | None,
        **rest: Any,
    ) -> None:
        if source is None and not (has_default or settings.read("DEFAULT_TOKENIZER_NAME")):
            raise click.UsageError(
                "The verdict depends on the tokenizer. Name your model's with -t, or set "
                "DEFAULT_TOKENIZER_NAME."
            )
        command(load=partial(streams.load, source, revision, subfolder, engine), **rest)

    return with_load


required_tokenizer_options = partial(tokenizer_options, has_default=False)


ignore_option = click.option(
    "--ignore",
    "ignored",
    metavar="CODE",
    multiple=True,
    callback=lambda _, __, codes: known_codes(codes),
    help="Neither show this finding nor fail on it. May be repeated.",
)
strict_option = click.option("--strict", is_flag=True, help="Also exit 1 if a rule could not run.")
template_option = click.option(
    "--template", metavar="FILE|NAME", help="A template file, or a named one of the model."
)
max_length_option = click.option(
    "--max-length", type=click.IntRange(1), help="Where training cuts.  [default: the model's]"
)
