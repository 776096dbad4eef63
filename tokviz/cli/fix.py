"""`tokviz fix`."""

import click

from tokviz.cli import streams
from tokviz.cli.options import ignore_option, json_option
from tokviz.fixes.model import fix_model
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
    if in_place:
        if output:
            raise click.UsageError("Give -o or --in-place, not both.")
        if (found := resolve(source)).is_downloaded:
            raise click.UsageError("A model on the Hub cannot be changed in place. Give -o FOLDER.")
        output = str(whole if (whole := found.whole()).is_dir() else whole.parent)
    result = fix_model(source, output, base=base)
    if not as_json:
        for line in result.diff.splitlines():
            click.echo(visible(line))
    edits = plural(len(result.edits), "edit")
    if not result.edits:
        streams.notify("There is no safe edit to make.")
    elif output:
        streams.notify(f"Made {edits} in {output}.")
    else:
        streams.notify(f"Nothing was written. To make {edits}, pass -o FOLDER or --in-place.")
    report = result.report.without(ignored)
    streams.report(report.outcomes.findings)
    fields = {"edits": result.edits, "diff": result.diff}
    streams.finish(report, fields if as_json else None, strict=False)
