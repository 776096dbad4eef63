"""The documents of a corpus file, streamed: text, CSV, TSV, JSON Lines or Parquet."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import PurePath
from typing import Any, BinaryIO

from tokviz import settings
from tokviz.errors import TokvizError, library_errors
from tokviz.inputs import text_files
from tokviz.inputs.json_files import parse_json, read_records
from tokviz.inputs.tables import missing_column, read_table
from tokviz.wording import quote

_TABLES, _JSON, _PARQUET = (".csv", ".tsv"), (".jsonl", ".ndjson", ".json"), (".parquet",)


@dataclass(frozen=True)
class Documents:
    texts: Iterator[str]
    notices: list[str]


def has_columns(name: str) -> bool:
    return PurePath(name).suffix.lower() in _TABLES + _JSON + _PARQUET


def columns_of(file: BinaryIO, name: str) -> list[str]:
    return _rows(file, name, None)[0]


def read_documents(
    file: BinaryIO, name: str, *, lines: bool = False, column: str | None = None
) -> Documents:
    """Empty lines and cells are no documents. With no `column`, it is the only one, or `text`."""
    if has_columns(name):
        columns, rows, notices = _rows(file, name, column)
        column = column or (
            "text" if "text" in columns else columns[0] if len(columns) == 1 else None
        )
        if column not in columns:
            raise missing_column(name, column, columns)
        return Documents(_cells(rows, name, column), notices)
    if lines:
        each_line, notice = text_files.read_lines(file, name)
        texts = (line.removesuffix("\n") for line in each_line if not line.isspace())
        return Documents(texts, [notice] if notice else [])
    text, notice = text_files.read(
        file, name, settings.TEXT_BYTES, "Read it as a document to a line"
    )
    return Documents(iter([text] if text else []), [notice] if notice else [])


Rows = Iterator[tuple[str, Any]]
"""Each row's place in words, and its cells by column."""


def _rows(file: BinaryIO, name: str, column: str | None) -> tuple[list[str], Rows, list[str]]:
    suffix = PurePath(name).suffix.lower()
    if suffix in _TABLES:
        table = read_table(file, name)
        named = (("", dict(zip(table.columns, row, strict=True))) for row in table.rows)
        return table.columns, named, table.notices
    if suffix in _PARQUET:
        return *_parquet(file, name, column), []
    records, notice = read_records(file, name)
    rows = (
        (f"line {line:,}", parse_json(text, f"Line {line:,} of {name}")) for line, text in records
    )
    objects = ((where, row if isinstance(row, dict) else {"text": row}) for where, row in rows)
    first = list(islice(objects, 1))
    if not first:
        raise TokvizError(f"{name} is empty. Choose a file that has rows.")
    return list(first[0][1]), chain(first, objects), [notice] if notice else []


def _parquet(file: BinaryIO, name: str, column: str | None) -> tuple[list[str], Rows]:
    import pyarrow.parquet

    damaged = f"{name} cannot be read as Parquet", "Save it again."
    with library_errors(*damaged):
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
    columns = parquet.schema_arrow.names
    wanted = [each for each in columns if each == (column or "text")] or columns

    def rows() -> Rows:
        batches, count = parquet.iter_batches(1024, columns=wanted), 0
        while True:
            with library_errors(*damaged):
                if (batch := next(batches, None)) is None:
                    return
                listed = batch.to_pylist()
            for row in listed:
                count += 1
                yield f"row {count:,}", row

    return columns, rows()


def _cells(rows: Rows, name: str, column: str) -> Iterator[str]:
    for where, row in rows:
        cell = row.get(column, False)
        if not isinstance(cell, str | None):
            raise TokvizError(
                f"{name} has no text under {quote(column)} at {where}. Choose a column of text."
            )
        if cell:
            yield cell
