"""The rows of a file that has columns, streamed: CSV, TSV, JSON, JSON Lines, Parquet or Arrow.

All but the last two may be compressed.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple, TextIO

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.findings import Place
from tokviz.inputs import compression
from tokviz.inputs.columnar import Wanted, arrow_rows, parquet_rows
from tokviz.inputs.compression import unpacked
from tokviz.inputs.json_files import parse_json
from tokviz.inputs.json_records import JsonText, read_records
from tokviz.inputs.tables import Table, read_table
from tokviz.inputs.text_files import bounded_lines, open_text

_TABLES, _JSON = (".csv", ".tsv"), (".jsonl", ".ndjson", ".json")
_COLUMNAR = {".parquet": parquet_rows, ".arrow": arrow_rows, ".feather": arrow_rows}


_JSON_LINE = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')


class Row(NamedTuple):
    cells: Any
    """None if there is an `error`."""
    number: int
    """In its file, counted from 1."""
    line: int | None = None
    """None if the file has no lines, or has several rows on one."""
    error: TokvizError | None = None
    text: str = ""
    """Its JSON, as the file has it."""
    file: str | None = None

    @property
    def where(self) -> str:
        if self.file:
            return f"{self.file}:{self.line}" if self.line else f"{self.file}, row {self.number:,}"
        return f"line {self.line:,}" if self.line else f"row {self.number:,}"

    def place(self, number: int) -> Place:
        """`number` counts through all files."""
        return Place(self.where, row=number, file=self.file, line=self.line)

    @property
    def is_oversized(self) -> bool:
        return isinstance(self.error, settings.OversizedError)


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
    return parsed(records, name), notices


def parsed(records: Iterable[JsonText], name: str) -> Iterator[Row]:
    last_line = 0
    for number, (line, text, error) in enumerate(records, 1):
        try:
            cells = None if error else parse_json(text, f"Line {line:,} of {name}")
        except TokvizError as invalid:
            cells, error = None, invalid
        yield Row(cells, number, None if line == last_line else line, error, text)
        last_line = line


def _row(cells: Any, number: int, line: int | None = None) -> Row:
    """An error stands for a row that could not be read."""
    if isinstance(cells, TokvizError):
        return Row(None, number, line, cells)
    return Row(cells, number, line)


def numbered(rows: Iterable[Any]) -> Iterator[Row]:
    return (_row(cells, number) for number, cells in enumerate(rows, 1))


def table_rows(table: Table) -> Iterator[Row]:
    for number, (line, cells) in enumerate(table.rows_and_errors, 1):
        named = dict(zip(table.columns, cells, strict=True)) if isinstance(cells, list) else cells
        yield _row(named, number, line)


def _text_rows(stream: TextIO, name: str) -> Iterator[Row]:
    too_long = settings.TEXT_BYTES.refusal(f"This line of {name}", "Split it")
    for number, line in enumerate(bounded_lines(stream, name), 1):
        yield _row(too_long if line is None else {"text": line.removesuffix("\n")}, number, number)


def plain(value: Any) -> Any:
    """With lists for arrays and tensors."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return list(map(plain, value)) if isinstance(value, list | tuple) else value
