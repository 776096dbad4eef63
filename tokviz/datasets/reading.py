"""The rows of a dataset, from files or from Python, as one stream."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, BinaryIO

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs.conversations import is_message
from tokviz.inputs.rows import Row, numbered, read_rows
from tokviz.inputs.text_files import open_path

_ROWS_TO_JUDGE = 9


def rows_of_data(data: Any, encoding: str | None, notices: list[str]) -> Iterator[Row]:
    """`data` is a path, paths, or an iterable of dicts. `notices` is filled as it is read."""
    if isinstance(data, str | os.PathLike):
        data = [data]
    elif hasattr(data, "to_dict") and hasattr(data, "columns"):  # a DataFrame iterates its names
        data = data.astype(object).where(data.notna(), None).to_dict("records")
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise TokvizError(
            f"The data is of the type {type(data).__name__}. Give a path, several paths, or an "
            "iterable of dicts, such as one split of a dataset."
        )
    items = iter(data)
    first = list(islice(items, 1))
    if first and isinstance(first[0], str | os.PathLike):
        paths = list(map(str, chain(first, items)))
        return rows_of_files(_opened(paths), len(paths), encoding, notices)
    return _joined_if_messages(numbered(map(_plain, chain(first, items))))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _opened(paths: list[str]) -> Iterator[tuple[BinaryIO, str]]:
    for path in paths:  # fail before the work begins
        open_path(path).close()
    for path in paths:
        with open_path(path) as file:
            yield file, path


def rows_of_files(
    files: Iterable[tuple[BinaryIO, str]], count: int, encoding: str | None, notices: list[str]
) -> Iterator[Row]:
    """If there are several files, each row's place names its own."""
    for file, name in files:
        rows, said = read_rows(file, name, encoding)
        for row in _joined_if_messages(_to_the_end(rows)):
            yield row._replace(where=f"{row.where} of {name}") if count > 1 else row
        notices += said


def _to_the_end(rows: Iterator[Row]) -> Iterator[Row]:
    """Where a file breaks off, that is its last row, and the next file is still read."""
    last = None
    try:
        for last in rows:
            yield last
    except TokvizError as error:
        if last is None:
            raise
        yield Row(f"after {last.where}", None, str(error))


def _joined_if_messages(rows: Iterator[Row]) -> Iterator[Row]:
    """A file that is a list of messages is one conversation."""
    first = list(islice(rows, _ROWS_TO_JUDGE))
    if 2 * sum(is_message(row.cells) for row in first) <= len(first):
        return chain(first, rows)
    messages = list(islice(chain(first, rows), settings.MESSAGES.value + 1))
    whole = first[0]._replace(cells=[row.cells for row in messages])
    return iter([next((row for row in messages if row.error), whole)])
