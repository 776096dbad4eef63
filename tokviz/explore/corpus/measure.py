"""`measure_corpus`: each file is read once, for all tokenizers."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from tokviz.chunking import chunks
from tokviz.core.backends.bulk import in_bulk
from tokviz.core.characters import utf8
from tokviz.core.objects import is_tokenizer
from tokviz.core.tokenization import check_text_size
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.explore.corpus.totals import Totals
from tokviz.inputs.documents import Documents, read_documents
from tokviz.inputs.rows import has_columns
from tokviz.inputs.text_files import open_path
from tokviz.sources.resolve import load
from tokviz.wording import quote, visible

_BATCH_CHARACTERS = 200_000
_UNNAMED_COLUMN = re.compile(r"column \d+", re.IGNORECASE)


def measure(tokenizers: Sequence[Tokenizer], files: Iterable[Documents]) -> pd.DataFrame:
    """The documents go in batches, which the tokenizers spread over all cores."""
    rows = []
    for documents in files:
        totals = [Totals(tokenizer) for tokenizer in tokenizers]
        for batch in chunks(documents.texts, len, _BATCH_CHARACTERS):
            sizes = [len(utf8(text)) for text in batch]
            check_text_size(batch[sizes.index(max(sizes))], f"A document of {documents.name}")
            with in_bulk():
                for total in totals:
                    total.add(batch, sum(sizes))
        rows += [total.row(documents) for total in totals]
    if not rows:
        raise TokvizError("There is nothing to measure. Give at least one tokenizer and one file.")
    return pd.DataFrame(rows)


def measure_corpus(
    tokenizers: Sequence[Tokenizer | str],
    paths: Iterable[str | os.PathLike[str]],
    *,
    lines: bool = False,
    column: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    on_notice: Callable[[str], object] = warnings.warn,
) -> pd.DataFrame:
    """A row for each file and tokenizer, counted without special tokens.

    A text file is one document, or with `lines` one to a line. `column` is for CSV, TSV, JSONL
    and Parquet, and may hold conversations. `header` says whether the first row of a CSV or TSV
    file names its columns. By default that is guessed.
    """
    names = list(map(str, _several(paths)))
    if column and not any(map(has_columns, names)):
        on_notice(f"These files are read as plain text, which has no column {quote(column)}.")
    if header is None and column and not _UNNAMED_COLUMN.fullmatch(column):
        header = True  # only a header can give a column that name

    def files() -> Iterator[Documents]:
        for path in names:
            with open_path(path) as file:
                documents = read_documents(
                    file, path, encoding, lines=lines, column=column, header=header
                )
                yield documents
            for notice in documents.notices:
                on_notice(visible(notice))

    loaded = [load(source) for source in _several(tokenizers)]
    return measure(loaded, files())


def _several(given: Any) -> Iterable[Any]:
    return (
        given
        if isinstance(given, Iterable) and not isinstance(given, str) and not is_tokenizer(given)
        else [given]
    )
