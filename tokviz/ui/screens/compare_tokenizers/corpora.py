"""The "Languages and corpora" tab."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenizer, TokvizError
from tokviz.analysis.corpus.measure import measure
from tokviz.analysis.corpus.ranking import ranked, with_premium
from tokviz.display.markdown import sentence
from tokviz.display.tables.premiums import heat_map
from tokviz.inputs.documents import Documents, columns_of, read_documents
from tokviz.inputs.rows import has_columns
from tokviz.inputs.uploads import Upload
from tokviz.ui.examples.texts import PARALLEL
from tokviz.ui.parts import alerts, grid, uploads, widgets
from tokviz.ui.server import cache, large_inputs
from tokviz.ui.shell import fields
from tokviz.wording import quote

_PROGRESS_EVERY = 2_000


class _Reading(NamedTuple):
    file: Upload
    lines: bool = False
    column: str | None = None


class _Measured(NamedTuple):
    table: pd.DataFrame | None
    notices: list[str]
    error: str | None = None


def draw(tokenizers: list[Tokenizer]) -> None:
    is_open = bool(fields.CORPUS_FILES.get())
    with st.expander("Your own files", expanded=is_open, icon=":material/upload_file:"):
        files = uploads.choose_several("Text, CSV, TSV, JSONL or Parquet", fields.CORPUS_FILES)
        readings = _readings(files)
    if not files:
        sample = (Documents(language, texts) for language, texts in PARALLEL.items())
        _show(measure(tokenizers, sample), " The sample is three sentences, model-translated.")
        return
    progress = st.empty()
    results = cache.for_visitor(
        fields.CORPUS_RESULT,
        (tokenizers, readings),
        lambda: [_measure(tokenizers, reading, progress) for reading in readings],
    )
    for result in results:
        if result.error:
            alerts.error(result.error)
        for notice in result.notices:
            alerts.note(notice)
    if tables := [result.table for result in results if result.table is not None]:
        _show(pd.concat(tables, ignore_index=True))


def _show(table: pd.DataFrame, remark: str = "") -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=240):
            files = list(table["file"].unique())
            table = with_premium(table, widgets.select("Baseline", fields.CORPUS_BASELINE, files))
        widgets.download_table(ranked(table), "corpus.csv")
        st.caption(f"Each cell is that file's tokens over the baseline's.{remark}")
    cells, styles = heat_map(table)
    st.dataframe(
        cells.style.apply(lambda _: styles, axis=None),
        height="content",
        column_config=grid.fitted(cells)[1],
        alt="Each file's tokens as a multiple of the baseline's",
    )
    grid.table(ranked(table).round(3), "Each file and tokenizer")


def _readings(files: list[Upload]) -> list[_Reading]:
    """How to read each file. One that fails, or whose column is not clear yet, is left out."""
    if len({file.name for file in files}) < len(files):
        raise TokvizError("Two files have the same name. Rename one, to tell them apart.")
    has_text_files = not all(has_columns(file.name) for file in files)
    lines = has_text_files and widgets.switch("A document on each line", fields.CORPUS_LINES)
    readings = []
    for file in map(uploads.with_encoding, files):
        with alerts.errors(stop=False):
            if not has_columns(file.name):
                readings.append(_Reading(file, lines))
            elif column := _choose_column(file):
                readings.append(_Reading(file, column=column))
    return readings


def _choose_column(file: Upload) -> str | None:
    columns, likely = columns_of(file.open(), file.name, file.encoding)
    column = st.selectbox(
        sentence(f"Column of {quote(file.name, 200)}"),
        columns,
        columns.index(likely) if likely is not None else None,
        key=fields.CORPUS_COLUMN.of(file).key,
        placeholder="Choose the column that holds the text",
        persist_state="session",
    )
    if column is None:
        alerts.note(f"No one column of {quote(file.name, 200)} is clearly its text. Choose one.")
    return column


def _measure(tokenizers: list[Tokenizer], reading: _Reading, progress: DeltaGenerator) -> _Measured:
    file = reading.file

    def with_progress(texts: Iterable[str]) -> Iterator[str]:
        done = 0
        for count, text in enumerate(texts):
            done += len(text)
            if count % _PROGRESS_EVERY == 0:
                large_inputs.give_way()
                label = sentence(f"{quote(file.name)}: {count:,} documents")
                progress.progress(min(done / len(file.data), 1.0), label)
            yield text

    try:
        documents = read_documents(
            file.open(), file.name, file.encoding, lines=reading.lines, column=reading.column
        )
        documents.texts = with_progress(documents.texts)
        return _Measured(measure(tokenizers, [documents]), documents.notices)
    except TokvizError as error:
        return _Measured(None, [], f"{quote(file.name, 200)} was not measured. {error}")
    finally:
        progress.empty()
