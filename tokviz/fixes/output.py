"""Writing a file so that it appears whole or not at all, and never over an input."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tokviz.errors import TokvizError, is_disk_full


@contextmanager
def write_errors(target: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if is_disk_full(error):
            raise TokvizError(
                f"{target} was not written: the disk is full. Free some space."
            ) from error
        cause = error.strerror or error
        raise TokvizError(f"{target} was not written ({cause}). Choose another place.") from error


def beside(path: Path) -> Path:
    return path.with_name(f"{path.name[:200]}.{uuid.uuid4().hex[:8]}.partial")


def check_apart(outputs: Iterable[str], inputs: Iterable[str | int]) -> None:
    """An input is a path or a file descriptor."""
    taken = set()
    for each in inputs:
        with suppress(OSError):
            taken.add(_identity(each))
    for output in outputs:
        identity = _identity(output) if Path(output).is_file() else os.path.realpath(output)
        if identity in taken:
            raise TokvizError(f"{output} is an input, or another output. Choose another name.")
        taken.add(identity)


def _identity(file: str | int) -> object:
    status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    return status.st_dev, status.st_ino


@contextmanager
def replacing(name: str) -> Iterator[Path]:
    """Yields where to write. That takes the place of `name` only if the block ends well."""
    path = Path(name)
    with write_errors(name):
        if path.exists() and not path.is_file():  # a pipe, or a device
            yield path
            return
        partial = beside(path := path.resolve())
        try:
            partial.touch(path.stat().st_mode & 0o777 | 0o600 if path.exists() else 0o666)
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
