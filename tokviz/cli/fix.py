"""`tokviz fix`."""

import click

from tokviz.cli import streams
from tokviz.cli.options import ignore_option, json_option
from tokviz.models.fixes.model import fix_source
from tokviz.models.fixes.saving import home_of, is_home
from tokviz.sources.resolve import resolve
from tokviz.wording import plural, visible


@click.command()
@click.argument("source")
@click.option("--base", metavar="SOURCE", help="For a GGUF: the checkpoint that it was made from.")
@click.option("-o", "--output", metavar="FOLDER", help="Write the fixed model to this new folder.")
@click.option("--in-place", is_flag=True, help="Change its own files, and keep each as NAME.bak.")
@ignore_option
@json_option
def fix(
    source: str,
    base: str | None,
    output: str | None,
    in_place: bool,
    ignored: tuple[str, ...],
    as_json: bool,
) -> None:
    """Print the safe edits to a model's files, or make them. Exits 1 if a warning would be left.

    \b
      tokviz fix ./checkpoint-500
      tokviz fix ./checkpoint-500 --in-place
      tokviz fix model.gguf --base ./checkpoint-500 -o fixed
    """
    found = resolve(source)
    if in_place and (output or found.is_downloaded):
        raise click.UsageError("--in-place takes no -o, and no model on the Hub. Give -o alone.")
    if output and not found.is_downloaded and is_home(found, output):
        raise click.UsageError("That is the model's own folder. Give another, or --in-place.")
    output = str(home_of(found)) if in_place else output
    result = fix_source(found, output, resolve(base) if base else None, ignored)
    if not as_json:
        for line in result.diff.splitlines():
            click.echo(visible(line))
    edits = plural(len(result.edits), "edit")
    if not result.edits:
        streams.notify("There is no safe edit to make.")
    elif output:
        streams.notify(f"Made {edits} in “{output}”." + " The old files end in .bak." * in_place)
    else:
        streams.notify(f"Nothing was written. To make {edits}, pass -o FOLDER or --in-place.")
    fields = {"edits": result.edits, "diff": result.diff}
    streams.finish(result.report.without(ignored), fields if as_json else None)
