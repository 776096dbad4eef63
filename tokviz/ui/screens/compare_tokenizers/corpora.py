"""The "Languages and corpora" tab."""

from collections.abc import Iterator

import pandas as pd
import streamlit as st

from tokviz import Tokenizer, TokvizError
from tokviz.analysis.corpus import measure, ranked, with_premium
from tokviz.display.markdown import sentence
from tokviz.inputs.documents import columns_of, has_columns, read_documents
from tokviz.inputs.uploads import Upload
from tokviz.ui.examples.texts import PARALLEL
from tokviz.ui.parts import alerts, charts, panels, uploads, widgets
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.wording import quote

_PROGRESS_EVERY = 2_000


def draw(tokenizers: list[Tokenizer]) -> None:
    with st.expander(
        "Your own files", expanded=bool(fields.CORPUS_FILES.get()), icon=":material/upload_file:"
    ):
        files = uploads.choose(
            "Text, CSV, TSV, JSONL or Parquet", fields.CORPUS_FILES, several=True
        )
        lines, column = _reading_options(files)
    if files:
        table, notices = cache.for_visitor(
            fields.CORPUS_RESULT,
            (tokenizers, files, lines, column),
            lambda: _measure(tokenizers, files, lines, column),
        )
        for notice in notices:
            alerts.note(notice)
    else:
        table = measure(tokenizers, PARALLEL.items())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=240):
            baseline = widgets.select(
                "Baseline", fields.CORPUS_BASELINE, list(table["file"].unique())
            )
        table = with_premium(table, baseline)
        widgets.download_table(ranked(table), "corpus.csv")
        sample = "" if files else " The sample is three sentences, model-translated."
        st.caption(f"Each cell is that file's tokens over the baseline's.{sample}")
    charts.premium_map(table)
    panels.table(ranked(table).round(3), "Each file and tokenizer")


def _reading_options(files: list[Upload]) -> tuple[bool, str | None]:
    tables = [file for file in files if has_columns(file.name)]
    lines = len(tables) < len(files) and widgets.switch(
        "A document on each line", fields.CORPUS_LINES
    )
    columns = list(
        dict.fromkeys(each for file in tables for each in columns_of(file.open(), file.name))
    )
    if not columns:
        return lines, None
    return lines, widgets.select("Column", fields.CORPUS_COLUMN, columns, "text")


def _measure(
    tokenizers: list[Tokenizer], files: list[Upload], lines: bool, column: str | None
) -> tuple[pd.DataFrame, list[str]]:
    if len({file.name for file in files}) < len(files):
        raise TokvizError(
            "Two files have the same name. Rename one, so that they can be told apart."
        )
    progress, notices = st.progress(0.0), []

    def texts(number: int, file: Upload) -> Iterator[str]:
        documents = read_documents(file.open(), file.name, lines=lines, column=column)
        notices.extend(documents.notices)
        done = 0
        for count, text in enumerate(documents.texts):
            done += len(text)
            if count % _PROGRESS_EVERY == 0:
                share = (number + min(done / len(file.data), 1)) / len(files)
                progress.progress(share, sentence(f"{quote(file.name)}: {count:,} documents"))
            yield text

    try:
        return measure(
            tokenizers, ((file.name, texts(number, file)) for number, file in enumerate(files))
        ), notices
    finally:
        progress.empty()
