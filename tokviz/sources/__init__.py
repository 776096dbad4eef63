"""From a name, a folder or a file to a `Tokenizer`."""

import os
from pathlib import Path

from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.errors import TokvizError
from tokviz.sources import folder, hub, pretrained

DEMO = "demo"
_DEMO_FOLDER = Path(__file__).parent.parent / "demo"


def load(source: str | os.PathLike[str], *, revision: str | None = None) -> Tokenizer:
    """Load a Hub ID or URL, a folder, or `"demo"`. Remote code never runs."""
    if source != DEMO and os.path.isdir(source):  # noqa: PTH112 (Path raises on a long name)
        _refuse_revision(revision, "a folder")
        return pretrained.from_files(folder.read(Path(source)), Origin(os.fspath(source)))
    return load_by_name(os.fspath(source), revision=revision)


def load_by_name(name: str, *, revision: str | None = None, token: str | None = None) -> Tokenizer:
    """Like `load`, but `name` is never a path, so a stranger may type it."""
    if name.strip() == DEMO:
        _refuse_revision(revision, "the built-in demo")
        return pretrained.from_files(folder.read(_DEMO_FOLDER), Origin(DEMO))
    origin = hub.parse(name, revision)
    return pretrained.from_files(hub.fetch(origin, token), origin)


def _refuse_revision(revision: str | None, what: str) -> None:
    if revision:
        raise TokvizError(f"Only Hub models have revisions, and this is {what}. Leave it empty.")
