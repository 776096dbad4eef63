"""The rows of a file that has columns, streamed: CSV, TSV, JSON, JSON Lines, Parquet or Arrow.

All but the last two may be compressed.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple, TextIO

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs import compression
from tokviz.inputs.columnar import Wanted, arrow_rows, parquet_rows
from tokviz.inputs.compression import unpacked
from tokviz.inputs.json_files import parse_json
from tokviz.inputs.json_records import Record, read_records
from tokviz.inputs.tables import Table, read_table
from tokviz.inputs.text_files import OversizedError, bounded_lines, open_text

_TABLES, _JSON = (".csv", ".tsv"), (".jsonl", ".ndjson", ".json")
_COLUMNAR = {".parquet": parquet_rows, ".arrow": arrow_rows, ".feather": arrow_rows}


_JSON_LINE = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')


class Row(NamedTuple):
    where: str
    """Its place in words, such as "line 3"."""
    cells: Any
    error: str | None = None
    """Why it has no cells."""
    is_oversized: bool = False
    text: str = ""
    """Its JSON, as the file has it."""


def _suffix(name: str) -> str:
    return PurePath(re.sub(f"{compression.SUFFIX}$", "", name.lower())).suffix


def has_columns(name: str) -> bool:
    return _suffix(name) in (*_TABLES, *_JSON, *_COLUMNAR)


def is_table(name: str) -> bool:
    """Whether it is CSV or TSV, which may lack a header."""
    return _suffix(name) in _TABLES


def is_text(name: str) -> bool:
    return _suffix(name) == ".txt"


def is_columnar(name: str) -> bool:
    return _suffix(name) in _COLUMNAR


def size_of(row: Row) -> int:
    """Roughly, in characters."""
    return len(row.text or str(row.cells)) + 100


def read_rows(
    file: BinaryIO,
    name: str,
    encoding: str | None = None,
    *,
    has_header: bool | None = True,
    wanted: Wanted | None = None,
) -> tuple[Iterator[Row], list[str]]:
    """The rows, and the notices on how the file was read. By default it is read as JSON.

    Where a file breaks off, the rows raise a `TokvizError`, since the rest cannot be accounted for.
    """
    if is_table(name):
        table = read_table(file, name, encoding, has_header=has_header)
        return table_rows(table), table.notices
    if read := _COLUMNAR.get(_suffix(name)):
        return numbered(read(file, name, wanted)), []
    if is_text(name) and not _JSON_LINE.match((file := unpacked(file, name, 2**16)).peek()):
        stream, notice = open_text(file, name, encoding)
        how = f"Each line of {name} was read as a text, as the datasets library does."
        return _text_rows(stream, name), [how, notice] if notice else [how]
    records, notices = read_records(file, name, encoding)
    if is_text(name):
        notices.append(f"{name} was read as JSON. For load_dataset, end its name in .jsonl.")
    return (parsed(record, name) for record in records), notices


def parsed(record: Record, name: str) -> Row:
    where = f"line {record.line:,}"
    if record.error:
        return Row(where, None, record.error, record.is_oversized)
    try:
        return Row(
            where, parse_json(record.text, f"Line {record.line:,} of {name}"), text=record.text
        )
    except TokvizError as error:
        return Row(where, None, str(error))


def numbered(rows: Iterable[Any], unit: str = "row") -> Iterator[Row]:
    """An error stands for a row that could not be read."""
    for number, cells in enumerate(rows, 1):
        if isinstance(cells, TokvizError):
            yield Row(f"{unit} {number:,}", None, str(cells), isinstance(cells, OversizedError))
        else:
            yield Row(f"{unit} {number:,}", cells)


def table_rows(table: Table) -> Iterator[Row]:
    return numbered(
        row if isinstance(row, TokvizError) else dict(zip(table.columns, row, strict=True))
        for row in table.rows_and_errors
    )


def _text_rows(stream: TextIO, name: str) -> Iterator[Row]:
    too_long = OversizedError(settings.TEXT_BYTES.refusal(f"This line of {name}", "Split it"))
    lines = bounded_lines(stream, name)
    return numbered(
        (too_long if line is None else {"text": line.removesuffix("\n")} for line in lines), "line"
    )
