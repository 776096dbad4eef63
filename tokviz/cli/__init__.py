"""The `tokviz` command: a thin layer over the library."""

import atexit
import gc
import io
import os
import re
import sys
from importlib import import_module

import click

import tokviz
from tokviz import launcher
from tokviz.errors import is_disk_full
from tokviz.reader import read_in
from tokviz.wording import visible

_STREAMLIT_FLAG = re.compile(r"--\w+\.")
_COMMANDS = ["audit", "chat", "check", "corpus", "decode", "diff", "encode", "fix", "show"]


class _Commands(click.Group):
    """Only the command that runs is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        for command in [name] if name in _COMMANDS else _COMMANDS:  # all, to suggest one for a typo
            module = import_module(f"tokviz.cli.{'check' if command == 'diff' else command}")
            self.add_command(getattr(module, command))
        return super().get_command(ctx, name)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:  # it may repeat a file's name
            error.message = visible(error.message)  # type: ignore[misc]
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tokviz")
def group() -> None:
    """See exactly what a tokenizer does to a text.

    With no command, start the app on this computer. Streamlit's own flags pass through:

    \b
      tokviz
      tokviz --server.port 8600
    """


def _collect_less_often() -> None:
    """Walking transformers' objects, as it is imported and at exit, slows a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or _STREAMLIT_FLAG.match(arguments[0]):
        launcher.start(arguments)
        return
    _collect_less_often()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # exact, whatever the system's default
    try:
        with read_in("command"):
            group(arguments, prog_name="tokviz")
    except tokviz.TokvizError as error:
        print(visible(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        if not is_disk_full(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit flushes again
        print(
            "Error: The output was not written: the disk is full. Free some space.", file=sys.stderr
        )
        sys.exit(2)
