"""CSV and TSV as people save them. Every cell stays the text that it is: `NA`, `007`, ` x`."""

import _csv
import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import module_from_spec
from itertools import chain, dropwhile, islice
from typing import Any, BinaryIO, NamedTuple, TextIO

from tokviz import settings
from tokviz.chunking import head
from tokviz.errors import TokvizError
from tokviz.inputs import text_files
from tokviz.inputs.headers import guess_header, is_sentence
from tokviz.wording import listing, plural, quote

_DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_NO_DELIMITER = "\x1f"
_DECLARATION = re.compile(r'"?sep=(.)"?\s*')
_SAMPLE_LINES = 500
_MOSTLY = 0.8
_ROWS_TO_JUDGE = 20


@cache
def _own_csv() -> Any:
    """A copy of the module, whose limit on a cell's size we can lift for ourselves alone."""
    assert _csv.__spec__ is not None
    assert _csv.__spec__.loader is not None
    module = module_from_spec(_csv.__spec__)
    _csv.__spec__.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows_and_errors: Iterator["_Record"]
    """Each with its line. They are read as they are asked for, so a file of any size can stream."""
    notices: list[str]
    """More may come as the rows are read."""
    has_header: bool
    delimiter: str

    @property
    def rows(self) -> Iterator[list[str]]:
        return (_raised(cells) for _, cells in self.rows_and_errors)


def _raised(row: list[str] | TokvizError) -> list[str]:
    if isinstance(row, TokvizError):
        raise row
    return row


class _Layout(NamedTuple):
    fit: float
    delimiter: str
    quoted: bool
    titles: int
    width: int


_ONE_COLUMN = _Layout(1, _NO_DELIMITER, True, 0, 1)


def read_table(
    file: BinaryIO, name: str, encoding: str | None = None, *, has_header: bool | None = True
) -> Table:
    """If `has_header` is None, the first rows decide, and a notice tells of any doubt."""
    stream, notice = text_files.open_text(file, name, encoding, newline="")
    notices = [notice] if notice else []
    oversized: set[int] = set()
    lines = _lines(stream, name, oversized)
    lines = _unfenced(lines)
    sample = head(lines, _SAMPLE_LINES, len)
    is_whole = not (more := list(islice(lines, 1)))
    lines = chain(more, lines)
    declared = _DECLARATION.fullmatch(sample[0]) if sample else None
    if declared:
        sample[0] = "\n"
    layout = _layout(sample, is_whole, name, declared[1] if declared else None)
    if has_header is not False and not declared and _is_one_column(sample, layout):
        notices.append(
            f"{name} was read as one column, because its first line has no separator. If that "
            f"line is a title, put sep={layout.delimiter} above it."
        )
        layout = _ONE_COLUMN
    records = _records(chain(sample, lines), name, layout, oversized)
    titles = [_raised(cells) for _, cells in islice(filter(_is_filled, records), layout.titles)]
    records = dropwhile(lambda record: not _is_filled(record), records)
    first = head(records, _ROWS_TO_JUDGE if has_header is None else 1, lambda r: len(str(r[1])))
    records = chain(first, records)
    rows = [cells for _, cells in filter(_is_filled, first) if isinstance(cells, list)]
    if has_header is None:
        has_header, doubt = guess_header(rows, name)
        notices += [doubt] if doubt else []
    header = _raised(next(records, (0, []))[1]) if has_header else []
    if not (oversized or any(line.strip() for line in sample)):
        raise TokvizError(f"{name} is empty. Choose a file that has rows.")
    if titles:
        skipped = f"{plural(len(titles), 'line')} above the table"
        notices.append(f"Left out as a title: {skipped}, from {quote(titles[0][0])}.")
    if rows and rows[0][1:] and all(cell.startswith(" ") for cell in rows[0][1:]):
        notices.append(f"{name} has a space after each separator, which stays a part of the cell.")
    width = max(len(header), layout.width)
    columns = _column_names(header, width)
    cells = _rows(records, name, width, notices)
    return Table(name, columns, cells, notices, has_header, layout.delimiter)


def _lines(stream: TextIO, name: str, oversized: set[int]) -> Iterator[str]:
    for number, line in enumerate(text_files.bounded_lines(stream, name), 1):
        if line is None:
            oversized.add(number)
        yield "\n" if line is None else line


def _unfenced(lines: Iterator[str]) -> Iterator[str]:
    """A table from a chat or a README is inside a code fence. Elsewhere backticks are text."""
    first = next(lines, "")
    is_fenced = bool(text_files.CODE_FENCE.match(first))
    for line in chain([first] if first else [], lines):
        yield "\n" if is_fenced and text_files.CODE_FENCE.match(line) else line


def _reader(lines: Iterable[str], delimiter: str, quoted: bool) -> Any:
    return _own_csv().reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that a spreadsheet pads a row with."""
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_blank(cells: list[str]) -> bool:
    return not any(cells) or (len(cells) == 1 and cells[0].isspace())


def _is_filled(record: "_Record") -> bool:
    return isinstance(record[1], TokvizError) or not _is_blank(record[1])


def _try_layout(sample: list[str], is_whole: bool, delimiter: str, quoted: bool) -> _Layout | None:
    rows: list[list[str]] = []
    reader = _reader(sample, delimiter, quoted)
    try:
        rows.extend(cells for cells in reader if not _is_blank(cells))
    except _own_csv().Error:
        # Many programs write TSV unquoted.
        if delimiter == "\t" and quoted and (is_whole or reader.line_num < len(sample)):
            return _try_layout(sample, is_whole, delimiter, quoted=False)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return None
    usual = widths.most_common(1)[0][0]
    filled = [sum(map(bool, cells)) for cells in rows]
    # A title is narrower than the table, or has one cell filled where the table has more.
    # pandas' header for an index and one column, `,text`, is none.
    is_title = [
        len(cells) < min(usual, 3) or (count < min(2, max(filled)) and not all(cells[1:]))
        for cells, count in zip(rows, filled, strict=True)
    ]
    titles = is_title.index(False) if False in is_title else 0
    width = len(rows[titles])
    fit = sum(len(cells) == width for cells in rows[titles:]) / len(rows[titles:])
    if titles and (fit < _MOSTLY or 2 * titles > len(rows) + 2):
        return None
    share = fit * (len(rows) - titles) / len(rows)
    if is_whole:  # all rows are here, so we know which columns stay empty
        width = min(width, max(len(_trimmed(cells)) for cells in rows[titles:]))
    return _Layout(share, delimiter, quoted, titles, width)


def _is_one_column(sample: list[str], layout: _Layout) -> bool:
    """Whether what looks like a title is the name of a column whose texts hold the separator."""
    if not layout.titles:
        return False
    records = islice(filter(_is_filled, _records(sample, "", layout)), layout.titles + 1)
    rows = [(line, _raised(cells)) for line, cells in records]
    (first_line, (first, *_)), *_, (last_line, header) = rows
    above = sample[first_line - 1 : last_line - 1]
    if any(layout.delimiter in line or not line.strip() for line in above):
        return False  # a spreadsheet pads a title, and people set one apart
    if any(map(is_sentence, header)):
        return True
    is_like_prose = any(cell.startswith(" ") for cell in header)
    return first.isidentifier() and (first.islower() or is_like_prose)


def _layout(sample: list[str], is_whole: bool, name: str, declared: str | None) -> _Layout:
    tried = (
        _try_layout(sample, is_whole, delimiter, quoted=True)
        for delimiter in declared or _DELIMITERS
    )
    layouts = sorted(filter(None, tried), key=lambda layout: -layout.fit)
    best = [layout for layout in layouts if layout.fit == layouts[0].fit]
    if not best:
        return _ONE_COLUMN._replace(delimiter=declared or _NO_DELIMITER)
    if len(best) > 1 and best[0].delimiter != "\t":
        names = listing(_DELIMITERS[layout.delimiter] for layout in best)
        raise TokvizError(
            f"{name} is ambiguous: {names} each split every row evenly. "
            f"Say which is meant in a first line, such as sep={best[1].delimiter}"
        )
    return best[0]


_Record = tuple[int, list[str] | TokvizError]


def _records(
    lines: Iterable[str], name: str, layout: _Layout, oversized: Collection[int] = ()
) -> Iterator[_Record]:
    """Each row with the number of its first line. An empty line has no cells."""
    line, size, most = 1, 0, 4 * settings.TEXT_BYTES.value

    def measured(text: str) -> str:
        """A quote that stays open would take in the rest of the file."""
        nonlocal size
        if (size := size + len(text)) > most:
            raise _own_csv().Error
        return text

    reader = _reader(map(measured, lines), layout.delimiter, layout.quoted)
    while True:
        line, size = reader.line_num + 1, 0
        try:
            cells = next(reader, None)
        except _own_csv().Error:
            error = TokvizError(
                f"The row at line {line:,} of {name} has a quote that is not closed where its "
                "cell ends.",
                'Put quotes around the whole cell, and write a quote inside it as "".',
            )
            if reader.line_num > line:  # nobody can tell how many rows it has taken in
                raise error from None
            yield line, error
            continue
        if cells is None:
            return
        if any(number in oversized for number in range(line, reader.line_num + 1)):
            subject = f"The row at line {line:,} of {name}"
            yield line, settings.TEXT_BYTES.refusal(subject, "Split it")
        else:
            yield line, cells and (_trimmed(cells) or [""])


def _rows(
    records: Iterator[_Record], name: str, width: int, notices: list[str]
) -> Iterator[_Record]:
    empty_lines = between_rows = 0
    for line, cells in records:
        if cells == []:
            empty_lines += 1
            continue
        between_rows = empty_lines
        if isinstance(cells, TokvizError):
            yield line, cells
        elif len(cells) > width:
            problem = (
                f"Line {line:,} of {name} has {len(cells)} cells, but the first row has {width}."
            )
            yield line, TokvizError(problem, "Put quotes around a cell that holds the separator.")
        else:
            yield line, cells + [""] * (width - len(cells))
    if between_rows:
        notices.append(f"Skipped in {name}: {plural(between_rows, 'empty line')} between its rows.")


def _column_names(header: list[str], width: int) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(header + [""] * (width - len(header)), 1):
        name = cell.strip() or f"column {number}"
        names.append(f"{name} (column {number})" if name in names else name)
    return names
