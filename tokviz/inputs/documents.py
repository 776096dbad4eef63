"""The documents of a corpus file, streamed: its lines, its whole text, or one of its columns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any, BinaryIO, TextIO

import regex

from tokviz import settings
from tokviz.chunking import head
from tokviz.core.characters import is_spaced, utf8
from tokviz.errors import TokvizError
from tokviz.inputs import compression, text_files
from tokviz.inputs.conversations import is_message
from tokviz.inputs.json_files import parse_json
from tokviz.inputs.rows import Row, has_columns, read_rows, size_of
from tokviz.wording import listing, plural, quote

_SAMPLE_ROWS = 200
_MOST_NOTICES = 10
_CHAT_COLUMNS = ("messages", "conversations", "conversation")
_SUFFIX = regex.compile(rf"(\.\w+)??({compression.SUFFIX})?\Z", regex.IGNORECASE)
_TWO_WORDS = regex.compile(r"[\p{L}\p{M}]\S*\s+\S*\p{L}")


@dataclass
class Documents:
    """`skipped` and `notices` are complete once `texts` has been read to its end."""

    name: str
    texts: Iterable[str] = ()
    column: str | None = None
    skipped: int = 0
    notices: list[str] = field(default_factory=list)
    _most: int = field(default_factory=lambda: settings.TEXT_BYTES.value)

    def skip(self, notice: str) -> None:
        self.skipped += 1
        if len(self.notices) < _MOST_NOTICES:
            self.notices.append(notice)

    def within_limit(self, text: str | None, where: str) -> Iterator[str]:
        """The text, unless it is too long. None stands for one that was too long to read."""
        limit = settings.TEXT_BYTES
        # A character takes four bytes at most, so most texts need not be measured.
        if text is not None and (4 * len(text) <= self._most or len(utf8(text)) <= self._most):
            yield text
        else:
            subject = f"The document at {where} of {self.name} was skipped, because it"
            self.skip(str(limit.refusal(subject, "Split it")))


def read_documents(
    file: BinaryIO,
    name: str,
    encoding: str | None = None,
    *,
    lines: bool = False,
    column: str | None = None,
    header: bool | None = None,
) -> Documents:
    """By default the column is the one that clearly holds the text, and a header is guessed."""
    if has_columns(name):
        return _from_column(*read_rows(file, name, encoding, has_header=header), name, column)
    documents = Documents(name)
    if lines:
        stream, notice = text_files.open_text(file, name, encoding)
        documents.texts = _lines(stream, documents)
    else:
        fix = "Read it as a document to a line"
        text, notice = text_files.read(file, name, settings.TEXT_BYTES, fix, encoding)
        documents.texts = [text] if text else []
    documents.notices += [notice] if notice else []
    return documents


def _lines(stream: TextIO, documents: Documents) -> Iterator[str]:
    for number, line in enumerate(text_files.bounded_lines(stream, documents.name), 1):
        if line is None or not line.isspace():
            yield from documents.within_limit(line and line.removesuffix("\n"), f"line {number:,}")


def distinct_names(names: Sequence[str]) -> list[str]:
    """A second `train.txt` is `train (2).txt`, whose suffix still tells its format."""
    distinct: list[str] = []
    for name in names:
        numbered = (_SUFFIX.sub(rf" ({number})\g<0>", name, 1) for number in count(2))
        free = (name for name in numbered if name not in names and name not in distinct)
        distinct.append(next(free) if name in distinct else name)
    return distinct


def columns_of(
    file: BinaryIO, name: str, encoding: str | None, header: bool | None
) -> tuple[list[str], str | None]:
    """The columns, and the one that clearly holds the text, if there is one."""
    rows, _ = read_rows(file, name, encoding, has_header=header)
    sample = _sample(head(rows, _SAMPLE_ROWS, size_of), name)
    return list(sample), _text_column(sample)


def _from_column(
    rows: Iterator[Row], notices: list[str], name: str, wanted: str | None
) -> Documents:
    first = head(rows, _SAMPLE_ROWS, size_of)
    sample = _sample(first, name)
    column = _named(sample, wanted) if wanted else _text_column(sample)
    if column is None:
        fault = f"has no column {quote(wanted)}" if wanted else "has several columns"
        raise TokvizError(f"{name} {fault}. Choose one of {listing(map(quote, sample), 12)}.")
    if any(isinstance(cell, _Chat) for cell in sample[column]):
        notices.append(
            f"{name} is measured on the text of the messages under {quote(column)}. A conversation "
            "is one document, with a line break between its messages. Roles, tool calls and the "
            "chat template are not counted: audit the data to count those."
        )
    elif column != wanted and (wanted or len(sample) > 1):
        notices.append(f"{name} is measured on its column {quote(column)}.")
    documents = Documents(name, column=column, notices=notices)
    documents.texts = _cells(chain(first, rows), column, documents)
    return documents


def _as_object(row: Row) -> dict[str, Any]:
    if row.is_oversized:
        return {}
    if row.error:
        raise row.error
    if isinstance(row.cells, dict):
        return row.cells
    return {"messages" if isinstance(row.cells, list) else "text": row.cells}


class _Chat(str):
    """The text of a conversation's messages."""


def _as_text(column: str, cell: Any) -> Any:
    """A conversation becomes its text, and any other cell stays as it is."""
    messages = cell
    if column in _CHAT_COLUMNS and isinstance(cell, str) and cell.startswith("["):
        with suppress(TokvizError):  # CSV holds a list as JSON
            messages = parse_json(cell, "")
    if not isinstance(messages, list) or not all(map(is_message, messages)):
        return cell
    return _Chat("\n".join(text for message in messages for text in _texts_of(message)))


def _texts_of(message: dict[str, Any]) -> list[str]:
    if message.get("from") == "function_call":
        return []
    content = message.get("content") or message.get("value")
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text for text in texts if text and isinstance(text, str)]


def _sample(rows: list[Row], name: str) -> dict[str, list[str]]:
    """The texts of each column."""
    texts: dict[str, list[str]] = {}
    for row in rows:
        for column, cell in _as_object(row).items():
            text = _as_text(column, cell)
            texts.setdefault(column, []).extend([text] if text and isinstance(text, str) else [])
    if not texts:
        raise TokvizError(f"{name} is empty. Choose a file that has rows.")
    return texts


def _named(columns: Iterable[str], wanted: str) -> str | None:
    """In any case, though the exact name comes first."""
    matches = [column for column in columns if column.casefold() == wanted.casefold()]
    return wanted if wanted in matches else next(iter(matches), None)


def _text_column(sample: dict[str, list[str]]) -> str | None:
    if named := _named(sample, "text"):
        return named
    chats = [name for name in sample if any(isinstance(cell, _Chat) for cell in sample[name])]
    candidates = chats or [name for name in sample if len(sample) == 1 or _is_prose(sample[name])]
    return candidates[0] if len(candidates) == 1 else None


def _is_prose(cells: list[str]) -> bool:
    starts = (cell[:200] for cell in cells)
    sentences = sum(bool(_TWO_WORDS.search(start)) or not is_spaced(start) for start in starts)
    return sentences > 0 and 2 * sentences >= len(cells)


def _cells(rows: Iterable[Row], column: str, documents: Documents) -> Iterator[str]:
    empty = 0
    for row in rows:
        cell = _as_text(column, _as_object(row).get(column))
        if not isinstance(cell, str | None):
            raise TokvizError(
                f"{documents.name} has no text under {quote(column)} at {row.where}. "
                "Choose a column of text or of messages."
            )
        if cell or row.is_oversized:
            yield from documents.within_limit(cell and str(cell), row.where)
        else:
            empty += 1
    if empty:
        documents.skipped += empty
        documents.notices.append(
            f"Skipped in {documents.name}: {plural(empty, 'row')} with nothing under "
            f"{quote(column)}."
        )
