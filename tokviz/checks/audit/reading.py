"""The rows of a dataset, from files or from Python, as one stream."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

from tokviz import settings
from tokviz.checks.audit.locating import File, locate
from tokviz.chunking import head
from tokviz.errors import TokvizError, check_count, library_errors
from tokviz.examples.shapes.encoders import TAGS
from tokviz.examples.shapes.shapes import shape_of
from tokviz.inputs.columnar import Wanted, schema_of
from tokviz.inputs.conversations import is_message
from tokviz.inputs.json_records import records_under
from tokviz.inputs.rows import (
    Row,
    is_columnar,
    is_table,
    numbered,
    parsed,
    plain,
    read_rows,
    size_of,
    table_rows,
)
from tokviz.inputs.tables import Table, read_table
from tokviz.inputs.text_files import open_text
from tokviz.wording import listing, plural, quote

_ROWS_TO_JUDGE = 9
_KEYS_OF_ROWS = ("data", "rows", "examples", "instances")
_VERDICTS = {"true": True, "false": False, "1": 1, "0": 0}
_NULL_TO_PANDAS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "NULL", "null"}


class Dataset(NamedTuple):
    name: str
    """Its files, or nothing."""
    rows: Iterable[Row]
    notices: list[str]
    """On how the files were read. More may come as the rows are."""
    sizes: Sequence[tuple[str, int]] = ()
    """The name of each file, and how many rows it has. They come as the files are read."""
    paths: Sequence[str | os.PathLike[str]] = ()
    """Every file that is read for it."""
    schemas: Sequence[Any] = ()
    """Arrow's for each file, or None where it has none. They too come as the files are read."""
    label_names: Mapping[str, list[str]] = {}
    """For each column of lists, the names of its classes, if it has any."""

    def tag_names(self, columns: Mapping[str, str]) -> list[str]:
        """Those of the column that is read as the tags, and of no other."""
        own = {name.lower(): names for name, names in self.label_names.items()}
        chosen = [columns[role].lower() for role in TAGS if role in columns]
        return next((own[name] for name in chosen or TAGS if name in own), [])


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
        return _named(list(map(str, chain(first, items))), encoding, part)
    if part.split or part.subset:
        raise TokvizError("Rows from Python have no splits or subsets. Give the rows of one split.")
    rows = _joined_if_messages(numbered(map(plain, chain(first, items))))
    schemas = [features.arrow_schema] if (features := _features(data)) else []
    paths = [file["filename"] for file in getattr(data, "cache_files", [])]
    rows = _first(rows, part.max_rows, notices)
    return Dataset("", rows, notices, (), paths, schemas, label_names_of(data))


def _named(names: list[str], encoding: str | None, part: Part) -> Dataset:
    notices: list[str] = []
    found = [locate(name, part.split, part.subset, notices) for name in names]
    files = [file._replace(encoding=encoding) for located in found for file in located.files]
    if not any(located.stream for located in found):
        dataset = dataset_in(files, part)
    elif names[1:]:
        raise TokvizError(f"One of {listing(names)} needs the datasets library. Give it alone.")
    else:
        with library_errors(f"{names[0]} cannot be read", "Check it with datasets.load_dataset."):
            dataset = dataset_of(found[0].stream, part=Part(max_rows=part.max_rows))
        dataset = dataset._replace(name=names[0], rows=_guarded(dataset.rows, names[0]))
    dataset.notices.extend(notices)
    others = [file for located in found for file in located.others]
    return dataset._replace(paths=[*(file.name for file in files), *others])


def _guarded(rows: Iterable[Row], name: str) -> Iterator[Row]:
    """A connection or a disk may fail in the middle."""
    unread = iter(rows)
    while True:
        with library_errors(f"{name} could not be read to its end", "Check it, and try again."):
            if (row := next(unread, None)) is None:
                return
        yield row


def _first(rows: Iterator[Row], most: int | None, notices: list[str]) -> Iterator[Row]:
    yield from islice(rows, most)
    if most and next(rows, None):
        notices.append(f"Only the first {plural(most, 'row')} of the dataset were read, as asked.")


def _features(data: Any) -> Any:
    """Those of a `datasets.Dataset`."""
    features = getattr(data, "features", None)
    return features if hasattr(features, "arrow_schema") else None


def label_names_of(data: Any) -> dict[str, list[str]]:
    features = _features(data)
    return _label_names(features.to_dict()) if features else {}


def _label_names(features: dict[str, Any]) -> dict[str, list[str]]:
    """`features` are as the datasets library writes them."""
    items = {
        name: feature[0] if isinstance(feature, list) else feature.get("feature")
        for name, feature in features.items()
    }
    return {
        name: list(map(str, item.get("names", [])))
        for name, item in items.items()
        if isinstance(item, dict)
    }


def _schema(file: File) -> Any:
    if is_columnar(file.name):
        with suppress(OSError, ValueError), file.open() as stream:  # reading it will say why
            return schema_of(stream, file.name)
    return None


def _label_names_in(file: File) -> dict[str, list[str]]:
    """The datasets library keeps its features in a file's metadata."""
    with suppress(AttributeError, ValueError, LookupError, TypeError):
        return _label_names(json.loads(_schema(file).metadata[b"huggingface"])["info"]["features"])
    return {}


def dataset_in(files: list[File], part: Part = _ALL) -> Dataset:
    notices: list[str] = []
    sizes: list[tuple[str, int]] = []
    schemas: list[Any] = []

    def rows() -> Iterator[Row]:
        for file in files:
            if part.columns is None:
                schemas.append(_schema(file))
            count, said = 0, list[str]()
            with file.open() as stream:
                own, said = _read(file, stream, part.columns)
                notices.extend(said)
                said.clear()  # more may come
                for row in _joined_if_messages(_guarded(own, file.name)):
                    count += 1
                    yield row._replace(file=file.name)
            notices.extend(said)
            notices.extend(
                [] if count else [f"{file.name} has no rows. Was it written to its end?"]
            )
            sizes.append((file.name, count))

    names = [file.name for file in files]
    label_names = next(map(_label_names_in, files), {})
    first = _first(rows(), part.max_rows, notices)
    return Dataset(listing(names, 2), first, notices, sizes, names, schemas, label_names)


def _read(file: File, stream: BinaryIO, wanted: Wanted | None) -> tuple[Iterator[Row], list[str]]:
    if is_table(file.name):
        table = read_table(stream, file.name, file.encoding)
        return _as_for_training(table), table.notices
    rows, notices = read_rows(stream, file.name, file.encoding, wanted=wanted)
    return rows if is_columnar(file.name) else _unwrapped(file, rows, notices), notices


def _unwrapped(file: File, rows: Iterator[Row], notices: list[str]) -> Iterator[Row]:
    """A file that is one object of no known shape may have its rows under a key."""
    first = list(islice(rows, 2))
    if len(first) == 1 and first[0].is_oversized:
        with file.open() as stream:
            if found := records_under(_KEYS_OF_ROWS, stream, file.name, file.encoding):
                notices.append(f"Of {file.name}, only the rows under {quote(found[0])} were read.")
                yield from parsed(found[1], file.name)
                return
    elif len(first) == 1 and isinstance(whole := first[0].cells, dict) and not shape_of(whole):
        for key in (key for key in _KEYS_OF_ROWS if isinstance(whole.get(key), list)):
            notices.append(f"Of {file.name}, only the rows under {quote(key)} were read.")
            yield from numbered(whole[key])
            return
    yield from chain(first, rows)


def _as_for_training(table: Table) -> Iterator[Row]:
    """The datasets library reads a table with pandas, which gives its cells types."""
    if table.columns[1:] and table.delimiter != ("\t" if ".tsv" in table.name.lower() else ","):
        table.notices.append(
            f"To read {table.name} so, load_dataset needs sep={table.delimiter!r}."
        )
    names = {name.lower(): name for name in table.columns}
    is_kto = names.keys() & {"completion", "messages", "conversations", "response"}
    labels = [names[name] for name in ("label", "kto_tag") if name in names and is_kto]
    nulls: set[str] = set()
    for row in table_rows(table):
        for name in labels if row.cells else ():
            row.cells[name] = _VERDICTS.get(row.cells[name].lower(), row.cells[name])
        nulls |= _NULL_TO_PANDAS.intersection(row.cells.values() if row.cells else ())
        yield row
    if nulls:
        table.notices.append(
            f"{table.name} has the cell {listing(map(quote, sorted(nulls)))}, which we read as "
            "text. For the same, load_dataset needs keep_default_na=False."
        )


def unparsed_text(file: File, row: Row) -> str:
    """The text of a row that has no cells. A table's is read again."""
    if row.line and is_table(file.name) and not row.is_oversized:
        with suppress(TokvizError), file.open() as stream:
            lines, _ = open_text(stream, file.name, file.encoding)
            lines.reconfigure(errors="replace")
            return next(islice(lines, row.line - 1, None), "")
    return row.text


def _joined_if_messages(rows: Iterator[Row]) -> Iterator[Row]:
    """A file that is a list of messages is one conversation."""
    first = head(rows, _ROWS_TO_JUDGE, size_of)
    if 2 * sum(is_message(row.cells) and not shape_of(row.cells) for row in first) <= len(first):
        return chain(first, rows)
    rows = chain(first, rows)
    messages = head(rows, settings.MESSAGES.value, size_of)
    if next(rows, None):
        raise TokvizError(
            "Each row is a message, so they are one conversation, which is over the limit of "
            f"{settings.MESSAGES} or {settings.TEXT_BYTES}. Give each row a list of messages."
        )
    whole = first[0]._replace(cells=[row.cells for row in messages], text="")
    return iter([next((row for row in messages if row.error), whole)])
