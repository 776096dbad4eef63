"""How well tokenizers suit a corpus. A count is worth nothing without its loss beside it."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tokviz.chunking import chunks
from tokviz.core.characters import bounds_of
from tokviz.core.tokenization import check_text_size, tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.inputs.documents import has_columns, read_documents
from tokviz.sources.resolve import load
from tokviz.wording import quote

_BATCH_CHARACTERS = 200_000
_PERCENTILES = (50, 90, 99)


@dataclass
class _Totals:
    tokenizer: Tokenizer
    characters: int = 0
    bytes: int = 0
    lost_chars: int = 0
    lengths: Counter[int] = field(default_factory=Counter)

    def add(self, texts: list[str], size: int) -> None:
        backend = self.tokenizer.backend
        rows = backend.encode(texts)
        self.lengths.update(map(len, rows))
        self.characters += sum(map(len, texts))
        self.bytes += size
        # Only a document with an unknown token or a dropped character needs its spans.
        dropped = np.flatnonzero(self.tokenizer.drops("".join(texts)))
        suspect = np.diff(np.searchsorted(dropped, bounds_of(map(len, texts)))) > 0
        if backend.unknown_id is not None:
            suspect |= [backend.unknown_id in ids for ids in rows]
        self.lost_chars += sum(
            tokenize(self.tokenizer, text).lost_chars for text in compress(texts, suspect)
        )

    def row(self, file: str) -> dict[str, Any]:
        sizes = sorted(self.lengths)
        running = np.cumsum([self.lengths[size] for size in sizes])
        tokens, documents = sum(size * self.lengths[size] for size in sizes), self.lengths.total()
        percentiles = {
            f"tokens_p{each}": sizes[np.searchsorted(running, documents * each / 100)]
            if sizes
            else 0
            for each in (*_PERCENTILES, 100)
        }
        return {
            "tokenizer": self.tokenizer.name,
            "file": file,
            "documents": documents,
            "characters": self.characters,
            "bytes": self.bytes,
            "tokens": tokens,
            "lost_chars": self.lost_chars,
            "lost_share": self.lost_chars / (self.characters or np.nan),
            "characters_per_token": self.characters / (tokens or np.nan),
            "bytes_per_token": self.bytes / (tokens or np.nan),
        } | percentiles


def measure(
    tokenizers: Sequence[Tokenizer], files: Iterable[tuple[str, Iterable[str]]]
) -> pd.DataFrame:
    """Each file is read once, in batches, which the tokenizers spread over all cores."""
    rows = []
    for name, texts in files:
        totals = [_Totals(tokenizer) for tokenizer in tokenizers]
        for batch in chunks(texts, len, _BATCH_CHARACTERS):
            size = sum(check_text_size(text, f"A document of {name}") for text in batch)
            for total in totals:
                total.add(batch, size)
        rows += [total.row(name) for total in totals]
    if not rows:
        raise TokvizError("There is nothing to measure. Give at least one tokenizer and one file.")
    return pd.DataFrame(rows)


def measure_corpus(
    tokenizers: Sequence[Tokenizer | str],
    paths: Iterable[str | os.PathLike[str]],
    *,
    lines: bool = False,
    column: str | None = None,
    on_notice: Callable[[str], object] = warnings.warn,
) -> pd.DataFrame:
    """A row for each file and tokenizer, counted without special tokens.

    A text file is one document, or with `lines` one to a line. `column` is for CSV, TSV, JSONL
    and Parquet.
    """

    names = list(map(str, _several(paths)))
    if column and not any(map(has_columns, names)):
        on_notice(f"These files are read as plain text, which has no column {quote(column)}.")

    def files() -> Iterator[tuple[str, Iterator[str]]]:
        for path in names:
            try:
                file = Path(path).open("rb")  # noqa: SIM115
            except OSError as error:
                raise TokvizError(
                    f"{path} cannot be read ({error.strerror}). Check the path."
                ) from error
            with file:
                documents = read_documents(file, path, lines=lines, column=column)
                for notice in documents.notices:
                    on_notice(notice)
                yield path, documents.texts

    loaded = [each if isinstance(each, Tokenizer) else load(each) for each in _several(tokenizers)]
    return measure(loaded, files())


def _several(given: Any) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Within each file, the least loss first, and only then the fewest tokens."""
    order = table.groupby("file", sort=False).ngroup()
    return table.iloc[np.lexsort((table["tokens"], table["lost_chars"], order))]


def with_premium(table: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each file's tokens as a multiple of the baseline file's, for the same tokenizer."""
    base = table[table["file"] == baseline].set_index("tokenizer")["tokens"].replace(0, np.nan)
    return table.assign(premium=table["tokens"] / table["tokenizer"].map(base))
