"""The "Languages and corpora" tab."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenizer, TokvizError
from tokviz.display.labels import short_names
from tokviz.display.markdown import sentence
from tokviz.display.tables.premiums import heat_map
from tokviz.explore.corpus.measure import measure
from tokviz.explore.corpus.ranking import ranked, with_premium
from tokviz.inputs.documents import Documents, columns_of, distinct_names, read_documents
from tokviz.inputs.rows import has_columns, is_table
from tokviz.inputs.uploads import Upload
from tokviz.ui.examples.texts import PARALLEL
from tokviz.ui.parts import alerts, grid, header_switch, uploads, widgets
from tokviz.ui.server import cache, large_inputs
from tokviz.ui.shell import fields
from tokviz.wording import plural, quote

_PROGRESS_EVERY = 2_000
_HEADINGS = {
    "lost_chars": "lost",
    "changed_chars": "changed",
    "characters_per_token": "chars/token",
    "tokens_p100": "longest",
}


class _Reading(NamedTuple):
    file: Upload
    lines: bool = False
    column: str | None = None
    header: bool | None = None


class _Measured(NamedTuple):
    table: pd.DataFrame | None
    notices: list[str]
    error: str | None = None


def draw(tokenizers: list[Tokenizer]) -> None:
    is_open = bool(fields.CORPUS_FILES.get())
    with st.expander("Your own files", expanded=is_open, icon=":material/upload_file:"):
        files = uploads.choose_several(
            "Text, CSV, TSV, JSONL or Parquet", fields.CORPUS_FILES, same_name="keep"
        )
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
        st.caption(f"Each cell is that file's tokens over the baseline's.{remark}")
    cells, styles = heat_map(table)
    description = "Each file's tokens as a multiple of the baseline's"
    grid.wrapped(cells.reset_index(), description, styles.reset_index().assign(file=""))
    # The right of this row stays empty, because the table's toolbar appears there.
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Counts**")
        widgets.download_table(ranked(table), "corpus.csv")
    _counts(ranked(table))


def _counts(table: pd.DataFrame) -> None:
    names = list(table["tokenizer"].unique())
    short = table["tokenizer"].map(dict(zip(names, short_names(names), strict=True)))
    grid.table(
        table.assign(tokenizer=short).round(3).rename(columns=_HEADINGS),
        "Each file and tokenizer",
        widest={"file": 190, "tokenizer": 260},
        column_order=["file", "tokenizer", "documents", "tokens", *_HEADINGS.values()],
    )
    st.caption("The CSV has more columns, such as bytes and percentiles of a document's tokens.")


def _readings(files: list[Upload]) -> list[_Reading]:
    """How to read each file. One that fails, or whose column is not clear yet, is left out."""
    has_text_files = not all(has_columns(file.name) for file in files)
    lines = has_text_files and widgets.switch("A document on each line", fields.CORPUS_LINES)
    readings = []
    for given, name in zip(files, distinct_names([file.name for file in files]), strict=True):
        if name != given.name:
            alerts.note(
                f"Another file is also named {quote(given.name, 200)}, so the one of "
                f"{plural(len(given.data), 'byte')} is shown as {quote(name, 200)}."
            )
        file = uploads.with_encoding(given._replace(name=name))
        with alerts.errors(stop=False):
            if not has_columns(name):
                readings.append(_Reading(file, lines))
            elif (reading := _by_column(file)).column:
                readings.append(reading)
    return readings


def _by_column(file: Upload) -> _Reading:
    name, field, header = quote(file.name, 200), fields.CORPUS_COLUMN.of(file), None
    if is_table(file.name):
        label = sentence(f"The first row of {name} names its columns")
        header = header_switch.draw(label, field.companion("header"), file)
    columns, likely = columns_of(file.open(), file.name, file.encoding, header)
    column = st.selectbox(
        sentence(f"Column of {name}"),
        columns,
        columns.index(likely) if likely is not None else None,
        key=field.companion(f"header_{header}").key,  # the header changes the columns' names
        placeholder="Choose the column that holds the text",
        persist_state="session",
    )
    if column is None:
        alerts.note(f"No one column of {name} is clearly its text. Choose one.")
    return _Reading(file, column=column, header=header)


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
            file.open(),
            file.name,
            file.encoding,
            lines=reading.lines,
            column=reading.column,
            header=reading.header,
        )
        documents.texts = with_progress(documents.texts)
        return _Measured(measure(tokenizers, [documents]), documents.notices)
    except TokvizError as error:
        return _Measured(None, [], f"{quote(file.name, 200)} was not measured. {error}")
    finally:
        progress.empty()
