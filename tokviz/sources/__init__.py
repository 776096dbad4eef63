"""From a name, a folder or a file to a `Tokenizer`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tokviz.core.tokenizer import Origin, Tokenizer
from tokviz.errors import TokvizError, check_type
from tokviz.sources import engines, folder, hub, loose_files, openai
from tokviz.wording import listing, quote, visible

DEMO = "demo"
_DEMO_FOLDER = Path(__file__).parent.parent / "demo"
_PATH_LIKE = re.compile(r"([/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]).*|[^:]*\.(json|model|zip|txt)")


def load(
    source: str | os.PathLike[str], *, revision: str | None = None, engine: str | None = None
) -> Tokenizer:
    """Load a Hub ID or URL, a folder, a file, an OpenAI encoding, or `"demo"`.

    `engine` is `"transformers"`, `"tokenizer.json"` or `"sentencepiece"`. Remote code never runs.
    """
    check_type(source, str | os.PathLike, "The source", "Give a Hub ID, a name or a path")
    for subject, option in (("The revision", revision), ("The engine", engine)):
        check_type(option, str | None, subject, "Give a str")
    name = os.fspath(source)
    if (path := local_path(source)) is None:
        if looks_like_a_path(name) or isinstance(source, os.PathLike):
            raise TokvizError(f"There is no file or folder {quote(name, 200)}. Check the path.")
        return load_by_name(name, revision=revision, engine=engine)
    _refuse("revisions", revision, "a local tokenizer")
    if path.is_dir():
        return engines.from_files(
            folder.read(path), Origin(str(path), engine=engine, place="folder")
        )
    files = loose_files.recognize(folder.read_with_companions(path))
    return engines.from_files(files, Origin(str(path), engine=engine, place="file"))


def load_by_name(
    name: str,
    *,
    revision: str | None = None,
    engine: str | None = None,
    access: hub.Access = hub.DEFAULT_ACCESS,
) -> Tokenizer:
    """Like `load`, but `name` is never a path, so a stranger may type it."""
    name = name.strip()
    if name == DEMO:
        _refuse("revisions", revision, "the built-in demo")
        return engines.from_files(
            folder.read(_DEMO_FOLDER), Origin(DEMO, engine=engine, place="package")
        )
    if name in openai.ENCODINGS:
        _refuse("revisions or engines", revision or engine, "an OpenAI encoding")
        return openai.load(name)
    origin = hub.parse(name, revision)
    return engines.from_files(hub.fetch(origin, access), replace(origin, engine=engine))


def load_uploaded(uploads: Sequence[tuple[str, bytes]], *, engine: str | None = None) -> Tokenizer:
    name = listing((visible(name[:60]) for name, _ in uploads), 2)
    return engines.from_files(
        loose_files.recognize(uploads), Origin(name, engine=engine, place="upload")
    )


def looks_like_a_path(name: str) -> bool:
    return bool(_PATH_LIKE.fullmatch(name.strip()))


def local_path(source: str | os.PathLike[str]) -> Path | None:
    """A built-in name outranks a folder of that name, which can be written as `./demo`."""
    if source in (DEMO, *openai.ENCODINGS):
        return None
    path = os.path.expanduser(source)  # noqa: PTH111 (Path raises on an unknown user or a long name)
    return Path(path) if os.path.exists(path) else None  # noqa: PTH110


def _refuse(options: str, given: str | None, what: str) -> None:
    if given:
        raise TokvizError(f"This is {what}, which has no {options}. Leave {quote(given)} out.")
