"""The options that several commands share."""

import click

from tokviz import settings
from tokviz.sources.engines import ENGINES

source_option = click.option(
    "-t",
    "--tokenizer",
    "source",
    metavar="SOURCE",
    default=settings.default_tokenizer,
    help="A Hub ID or URL, a folder, a file, an OpenAI encoding or demo.",
)
revision_option = click.option("--revision", help="A branch, tag or commit of a Hub model.")
engine_option = click.option("--engine", type=click.Choice(ENGINES), help="[default: transformers]")
file_option = click.option(
    "-f", "--file", type=click.File("rb"), help="Read this file instead of standard input."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print every field, as JSON.")
