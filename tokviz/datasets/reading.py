"""The rows of a dataset, from files or from Python, as one stream."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from tokviz import settings
from tokviz.datasets.locating import File, files_of
from tokviz.errors import TokvizError, check_count
from tokviz.inputs.columnar import Wanted, metadata_of
from tokviz.inputs.conversations import is_message
from tokviz.inputs.json_records import read_records
from tokviz.inputs.rows import Row, numbered, parsed, read_rows
from tokviz.inputs.text_files import open_text
from tokviz.training.encoder_shapes import TAGS
from tokviz.training.shapes import shape_of
from tokviz.wording import listing, plural

_ROWS_TO_JUDGE = 9
_LINE = re.compile(r"[Ll]ine (\d[\d,]*) of ")


class Dataset(NamedTuple):
    name: str
    """Its files, or nothing."""
    rows: Iterable[Row]
    notices: list[str]
    """On how the files were read. More may come as the rows are."""
    sizes: Sequence[tuple[str, int]] = ()
    """The name of each file, and how many rows it has. They come as the files are read."""
    paths: Sequence[str] = ()
    label_names: Sequence[str] = ()


class Part(NamedTuple):
    """What is read of a dataset. None is the usual split and subset, and all rows and columns."""

    split: str | None = None
    subset: str | None = None
    max_rows: int | None = None
    columns: Wanted | None = None


_ALL = Part()


def dataset_of(data: Any, encoding: str | None = None, part: Part = _ALL) -> Dataset:
    """`data` is a path or a Hub ID, several, or an iterable of dicts."""
    check_count(part.max_rows, "max_rows")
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
    first, notices = list(islice(items, 1)), list[str]()
    if first and isinstance(first[0], str | os.PathLike):
        paths = list(map(str, chain(first, items)))
        found = files_of(paths, part.split, part.subset, notices)
        dataset = dataset_in([each._replace(encoding=encoding) for each in found], part)
        dataset.notices.extend(notices)
        return dataset
    if part.split or part.subset:
        raise TokvizError("Rows from Python have no splits or subsets. Give the rows of one split.")
    rows = _joined_if_messages(numbered(map(_plain, chain(first, items))))
    return Dataset(
        "", _first(rows, part.max_rows, notices), notices, label_names=label_names_of(data)
    )


def _first(rows: Iterator[Row], most: int | None, notices: list[str]) -> Iterator[Row]:
    yield from islice(rows, most)
    if most and next(rows, None):
        notices.append(f"Only the first {plural(most, 'row')} of the dataset were read, as asked.")


def label_names_of(data: Any) -> list[str]:
    """From the features of a `datasets.Dataset`."""
    features: Any = getattr(data, "features", None)
    for column in TAGS if isinstance(features, Mapping) else ():
        with suppress(KeyError, AttributeError):
            return list(features[column].feature.names)
    return []


def _label_names_in(file: File) -> list[str]:
    """The datasets library keeps its features in a file's metadata."""
    if file.name.lower().endswith((".parquet", ".arrow")):
        with suppress(OSError, ValueError, LookupError, TypeError), file.open() as stream:
            features = json.loads(metadata_of(stream, file.name)[b"huggingface"])["info"][
                "features"
            ]
            tags: Any = next((features[each] for each in TAGS if each in features), {})
            return list(map(str, (tags[0] if isinstance(tags, list) else tags["feature"])["names"]))
    return []


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def dataset_in(files: list[File], part: Part = _ALL) -> Dataset:
    """If there are several files, each row's place names its own."""
    notices: list[str] = []
    sizes: list[tuple[str, int]] = []

    def rows() -> Iterator[Row]:
        for name, open_file, encoding in files:
            with open_file() as file:
                own, said = read_rows(file, name, encoding, wanted=part.columns)
                notices.extend(said)
                count = 0
                for row in _joined_if_messages(_to_the_end(own)):
                    count += 1
                    yield row._replace(where=f"{row.where} of {name}") if files[1:] else row
            notices.extend([] if count else [f"{name} has no rows. Was it written to its end?"])
            sizes.append((name, count))

    label_names = next(map(_label_names_in, files), [])
    return Dataset(
        listing((file.name for file in files), 2),
        _first(rows(), part.max_rows, notices),
        notices,
        sizes,
        [file.name for file in files],
        label_names,
    )


def unparsed_text(file: File, row: Row) -> str:
    """The text of a row that has no cells, read again. Empty if the file broke off before it."""
    with suppress(TokvizError), file.open() as stream:
        if row.where.startswith("line"):
            records, _ = read_records(stream, file.name, file.encoding)
            at_fault = (each for each in records if parsed(each, file.name).error == row.error)
            return next((each.text for each in at_fault), "")
        # A table counts rows, and only its error knows the line.
        if row.where.startswith("row") and (line := _LINE.search(row.error or "")):
            lines, _ = open_text(stream, file.name, file.encoding)
            lines.reconfigure(errors="replace")
            return next(islice(lines, int(line[1].replace(",", "")) - 1, None), "")
    return ""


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
    if 2 * sum(is_message(row.cells) and not shape_of(row.cells) for row in first) <= len(first):
        return chain(first, rows)
    messages = list(islice(chain(first, rows), settings.MESSAGES.value + 1))
    whole = first[0]._replace(cells=[row.cells for row in messages], text="")
    return iter([next((row for row in messages if row.error), whole)])
