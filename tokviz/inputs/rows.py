"""The rows of a file that has columns, streamed: CSV, TSV, JSON, JSON Lines, Parquet or Arrow.

All but the last two may be compressed.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple

from tokviz.errors import TokvizError
from tokviz.inputs import compression
from tokviz.inputs.columnar import Wanted, arrow_rows, parquet_rows
from tokviz.inputs.json_files import parse_json
from tokviz.inputs.json_records import Record, read_records
from tokviz.inputs.tables import OversizedError, Table, read_table

_TABLES, _JSON = (".csv", ".tsv"), (".jsonl", ".ndjson", ".json")
_COLUMNAR = {".parquet": parquet_rows, ".arrow": arrow_rows, ".feather": arrow_rows}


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


def read_rows(
    file: BinaryIO,
    name: str,
    encoding: str | None = None,
    *,
    has_header: bool | None = True,
    wanted: Wanted | None = None,
) -> tuple[Iterator[Row], list[str]]:
    """The rows, and the notices on how the file was read. By default it is read as JSON."""
    if is_table(name):
        table = read_table(file, name, encoding, has_header=has_header)
        return _table_rows(table), table.notices
    if read := _COLUMNAR.get(_suffix(name)):
        return numbered(read(file, name, wanted)), []
    records, notice = read_records(file, name, encoding)
    return (parsed(record, name) for record in records), [notice] if notice else []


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


def numbered(rows: Iterable[Any]) -> Iterator[Row]:
    return (Row(f"row {number:,}", cells) for number, cells in enumerate(rows, 1))


def _table_rows(table: Table) -> Iterator[Row]:
    for row in numbered(table.rows_and_errors):
        if isinstance(row.cells, TokvizError):
            yield row._replace(
                cells=None, error=str(row.cells), is_oversized=isinstance(row.cells, OversizedError)
            )
        else:
            yield row._replace(cells=dict(zip(table.columns, row.cells, strict=True)))
