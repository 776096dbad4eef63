"""The one place that tells what kind of source a name is."""

import os
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tokviz.core.objects import AnyTokenizer, as_tokenizer, is_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError, check_type
from tokviz.sources.hub.repository import DEFAULT_ACCESS, Access
from tokviz.sources.kinds import hub
from tokviz.sources.kinds.demo import DEMO, Demo
from tokviz.sources.kinds.in_memory import InMemory
from tokviz.sources.kinds.local import File, Folder
from tokviz.sources.kinds.openai import ENCODINGS, OpenAIEncoding, encoding_of
from tokviz.sources.source import Source
from tokviz.wording import quote, visible

_PATH_LIKE = re.compile(
    r"([/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]).*|[^:]*\.(json|model|zip|txt)|([^:/]*/)?[^:/]*\.gguf"
)
_RELATIVE_PATH = re.compile(r'(?=.*[/\\])[^:<>|*?"]+')
_QUOTES = ('""', "''", "``", "“”", "‘’")


def load(
    source: str | os.PathLike[str] | AnyTokenizer,
    *,
    revision: str | None = None,
    engine: str | None = None,
    subfolder: str | None = None,
) -> Tokenizer:
    """Load a Hub ID or URL, a folder, a file, an OpenAI model or encoding, `"demo"`, or an object.

    `engine` is `"transformers"`, `"tokenizer.json"` or `"sentencepiece"`. Remote code never runs.
    Whatever had to be guessed or substituted is said in a warning.
    """
    if is_tokenizer(source):
        if revision or engine or subfolder:
            raise TokvizError(
                "A tokenizer in memory is taken as it is. Leave the other arguments out."
            )
        return as_tokenizer(source)
    check_type(engine, str | None, "The engine", "Give a str")
    tokenizer = resolve(source, revision, subfolder=subfolder).load(engine)
    for notice in tokenizer.notices:
        warnings.warn(visible(notice), stacklevel=2)
    return tokenizer


def resolve(
    source: str | os.PathLike[str] | AnyTokenizer,
    revision: str | None = None,
    access: Access = DEFAULT_ACCESS,
    *,
    subfolder: str | None = None,
    may_read_disk: bool = True,
) -> Source:
    """A built-in name outranks a folder of that name, which can be written as `./demo`."""
    if is_tokenizer(source):
        return InMemory(source)
    check_type(source, str | os.PathLike, "The source", "Give a Hub ID, a name or a path")
    check_type(revision, str | None, "The revision", "Give a str")
    check_type(subfolder, str | None, "The subfolder", "Give a str")
    name = os.fspath(source)
    if isinstance(source, str) and not (may_read_disk and exists(name)):
        name = _unquoted(name)
    looks_like_a_path = isinstance(source, os.PathLike) or _PATH_LIKE.fullmatch(name)
    is_relative_path = _RELATIVE_PATH.fullmatch(name) and not hub.is_name(name)
    if not may_read_disk and (looks_like_a_path or is_relative_path):
        raise TokvizError(
            f"{quote(name, 80)} looks like a path, and this server does not read its own disk. "
            "Upload the files in the sidebar. On your own computer, run tokviz, or set "
            f"TOKVIZ_LOCAL_FILES=1.{'' if looks_like_a_path else f' {hub.HOW_TO_NAME}'}"
        )
    if not may_read_disk or (isinstance(source, str) and name in (DEMO, *ENCODINGS)):
        return resolve_name(name, revision, access, subfolder)
    if looks_like_a_path or exists(name):
        _refuse_revision(revision, "a local tokenizer")
        path = os.path.expanduser(name)  # noqa: PTH111 (Path raises on an unknown user)
        path = str(Path(path, subfolder)) if subfolder else path
        return Folder(str(Path(path))) if os.path.isdir(path) else File(path)  # noqa: PTH112
    missing = f"There is no file or folder {quote(name, 200)} in {_working_folder()}."
    if is_relative_path:
        raise TokvizError(f"{missing} Check the path. {hub.HOW_TO_NAME}")
    model = resolve_name(name, revision, access, subfolder)
    # As a name, outputs/checkpoint-500 is as good a Hub ID as it is a path.
    if isinstance(model, hub.HubModel) and _RELATIVE_PATH.fullmatch(name):
        return replace(model, if_not_found=missing)
    return model


def exists(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111 (Path may raise)


def _unquoted(name: str) -> str:
    """Windows' "Copy as path" puts quotes around a name, and so does code."""
    name = name.strip()
    return name[1:-1].strip() if name[2:] and name[0] + name[-1] in _QUOTES else name


def _working_folder() -> str:
    try:
        return quote(str(Path.cwd()), 200)
    except OSError:
        return "the working folder, which has been deleted"


def resolve_name(
    name: str,
    revision: str | None = None,
    access: Access = DEFAULT_ACCESS,
    subfolder: str | None = None,
) -> Source:
    """`name` is never taken for a path."""
    name = name.strip()
    encoding = encoding_of(name)
    if subfolder and (encoding or name == DEMO):
        raise TokvizError(f"{name} has no subfolders. Leave {quote(subfolder)} out.")
    if name == DEMO:
        _refuse_revision(revision, "the built-in demo")
        return Demo()
    if encoding:
        _refuse_revision(revision, "an OpenAI encoding")
        return OpenAIEncoding(name, encoding)
    return hub.parse(name, revision, access, subfolder)


def _refuse_revision(revision: str | None, what: str) -> None:
    if revision:
        raise TokvizError(f"This is {what}, which has no revisions. Leave {quote(revision)} out.")


def source_of(tokenizer: Tokenizer) -> Source | None:
    """Not for a visitor's tokenizer, whose name could be any path."""
    origin = tokenizer.origin
    with suppress(TokvizError):  # a tokenizer that was built in memory comes from nowhere
        return resolve(origin.source, origin.revision, subfolder=origin.subfolder)
    return None


def paths_of(tokenizer: Tokenizer) -> list[Path]:
    return source.paths() if (source := source_of(tokenizer)) else []
