"""Parts of a large file on the Hub, by range requests or from an earlier download."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from huggingface_hub import errors

from tokviz.sources import disk
from tokviz.sources.hub import failures
from tokviz.sources.hub.repository import PROGRESS, Progress, Repository, counting_into, status_of
from tokviz.sources.stored import Part, Stored, UnreadError

_WORTH_A_BAR = 5_000_000  # bytes


def stored(repository: Repository, path: str, name: str) -> Stored | None:
    is_public = not repository.access.is_private
    if isinstance(copy := repository.downloaded(path), str):
        return disk.stored(Path(copy), name)
    try:
        found = repository.metadata(path)
    except failures.FAILURES as error:
        # A mirror answers 403 for a file that it lacks.
        if status_of(error) in (403, 404) and not isinstance(error, errors.GatedRepoError):
            return None
        raise _not_fetched(name, error) from error
    if found.size is None:
        raise UnreadError(f"the Hub did not tell the size of {name}")
    identity = f"{repository.name} {path} {found.etag} {found.size}"
    parts = partial(_parts, repository, path)
    return Stored(name, found.size, identity, parts, is_remote=True, is_public=is_public)


def _parts(repository: Repository, path: str, parts: Sequence[Part]) -> Iterator[bytes]:
    fetched, total = _fetched(repository, path, parts), sum(size for _, size in parts)
    if total < _WORTH_A_BAR:
        yield from fetched
        return
    new_bar = counting_into(PROGRESS.get() or Progress())
    with new_bar(total=total, desc=path, unit="B", unit_scale=True) as bar:
        for data in fetched:
            bar.update(len(data))
            yield data


def _fetched(repository: Repository, path: str, parts: Sequence[Part]) -> Iterator[bytes]:
    try:
        for start, size in parts:
            yield repository.read(path, start, size)
    except failures.FAILURES as error:
        raise _not_fetched(path, error) from error


def _not_fetched(name: str, error: Exception) -> UnreadError:
    answer = f"it answered {status}" if (status := status_of(error)) else "it cannot be reached"
    return UnreadError(f"{name} could not be fetched from the Hub ({answer})")
