"""The `tokviz` command: a thin layer over the library."""

import atexit
import gc
import io
import os
import re
import sys

import click

import tokviz
from tokviz import launcher
from tokviz.cli import audit, chat, check, corpus, decode, encode, fix, show, streams
from tokviz.errors import is_disk_full

_STREAMLIT_FLAG = re.compile(r"--\w+\.")


@click.group(
    commands=[
        encode.encode,
        decode.decode,
        chat.chat,
        audit.audit,
        check.check,
        fix.fix,
        check.diff,
        show.show,
        corpus.corpus,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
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
        group(arguments, prog_name="tokviz")
    except tokviz.TokvizError as error:
        streams.say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        if not is_disk_full(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit flushes again
        streams.say("Error: The output was not written: the disk is full. Free some space.")
        sys.exit(2)
