"""The one way to write an output: whole or not at all, and never over an input."""

import filecmp
import os
import shutil
import signal
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from tokviz.errors import TokvizError, is_disk_full

Name = str | os.PathLike[str]


class Outputs:
    """Each method gives a place to write. It takes its real name when the `writing` block ends."""

    def __init__(self, inputs: Iterable[Name | int]) -> None:
        self._taken = {_identity(given) for given in inputs}
        self._partials: dict[Path, Path] = {}
        self._backed_up: set[Path] = set()
        self.names: list[str] = []

    def file(self, name: Name) -> Path:
        path = self._claim(name)
        if path.is_dir():
            raise TokvizError(f"{name} is a folder. Give the name of a file.")
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            return path
        return self._partial_file(Path(os.path.realpath(path)))

    def folder(self, name: Name) -> Path:
        """A folder that has files must have these very ones, and is then left as it is."""
        partial = self._partial(Path(os.path.realpath(self._claim(name))))
        partial.mkdir(parents=True)
        return partial

    def in_place(self, file: Path) -> Path:
        """For an input that the user has asked to change. The old one stays, as NAME.bak."""
        self.names.append(str(file))
        self._backed_up.add(own := file.parent.resolve() / file.name)  # never a link's target
        return self._partial_file(own)

    def _claim(self, name: Name) -> Path:
        self.names.append(os.fspath(name))
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path raises on an unknown user)
        if (identity := _identity(path)) in self._taken and not path.is_char_device():
            raise TokvizError(f"{name} is an input, or another output. Choose another name.")
        self._taken.add(identity)
        return path

    def _partial(self, target: Path) -> Path:
        if any(_is_a_hub_repository(folder) for folder in (target, *target.parents)):
            raise TokvizError(f"{self.names[-1]} is in the download cache. Write elsewhere.")
        self._partials[target] = target.with_name(
            f"{target.name[:200]}.{uuid.uuid4().hex[:8]}.partial"
        )
        return self._partials[target]

    def _partial_file(self, target: Path) -> Path:
        partial = self._partial(target)
        partial.touch(target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666)
        return partial

    def publish(self) -> None:
        for target, partial in self._partials.items():
            if target in self._backed_up:
                _back_up(target)
            if partial.is_dir() and target.exists():
                _fill(target, partial)
            else:
                partial.replace(target)

    def discard(self) -> None:
        for partial in self._partials.values():
            shutil.rmtree(partial, ignore_errors=True)
            with suppress(OSError):
                partial.unlink()


@contextmanager
def writing(inputs: Iterable[Name | int] = ()) -> Iterator[Outputs]:
    """`inputs` holds every file that the run reads, by its path or its descriptor."""
    outputs = Outputs(inputs)
    try:
        with _discarded_if_terminated(outputs):
            yield outputs
            outputs.publish()
    except OSError as error:
        if isinstance(error, BrokenPipeError) or not outputs.names:
            raise
        cause = f" ({error.strerror or error}). Choose another place."
        cause = ": the disk is full. Free some space." if is_disk_full(error) else cause
        raise TokvizError(f"{' and '.join(outputs.names)} could not be written{cause}") from error
    finally:
        outputs.discard()


@contextmanager
def _discarded_if_terminated(outputs: Outputs) -> Iterator[None]:
    """By default these signals end Python at once, and no `finally` runs."""
    owner, handled = os.getpid(), []

    def end(number: int, _: object) -> None:
        if os.getpid() == owner:  # a forked child inherits the handler
            outputs.discard()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            with suppress(ValueError):  # only the main thread may handle a signal
                signal.signal(number, end)
                handled.append(number)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _identity(file: Name | int) -> object:
    """The same under each of its names and links."""
    try:
        status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    except (OSError, ValueError):
        return file if isinstance(file, int) else os.path.realpath(file)
    return status.st_dev, status.st_ino


def _is_a_hub_repository(folder: Path) -> bool:
    return "--" in folder.name and (folder / "snapshots").is_dir()


def _back_up(file: Path) -> None:
    names = (f"{file.name}{'' if number == 1 else f'.{number}'}.bak" for number in count(1))
    file.rename(next(path for path in map(file.with_name, names) if not os.path.lexists(path)))


def _fill(folder: Path, partial: Path) -> None:
    def is_there(file: Path) -> bool:
        old = folder / file.relative_to(partial)
        return old.is_file() and filecmp.cmp(old, file)

    if not any(folder.iterdir()):
        for entry in list(partial.iterdir()):
            entry.replace(folder / entry.name)
    elif not all(is_there(file) for file in partial.rglob("*") if file.is_file()):
        raise TokvizError(f"{folder} holds other files. Choose a new or an empty folder.")
