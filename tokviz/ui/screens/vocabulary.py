"""The parts of the Vocabulary page."""

import json
from typing import Any

import pandas as pd
import streamlit as st

from tokviz import Tokenizer
from tokviz.explore.vocabulary import SIGNS, by_script
from tokviz.ui.parts import alerts, charts, grid, widgets
from tokviz.ui.shell import fields
from tokviz.weights.embeddings import Embeddings

_MOST_SHOWN = 5_000
_LONGEST_TOKEN = 40
_WIDEST = {"text": 250, "piece": 250}
_COLUMNS = ["id", "text", "score", "piece", "length", "script", "kind", "bytes"]


def random_sample(found: pd.DataFrame) -> pd.DataFrame:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = widgets.number("Size", fields.SAMPLE_SIZE, 100_000)
        if st.button("Draw again", icon=":material/casino:"):
            fields.SAMPLE_SEED.set(fields.SAMPLE_SEED.get() + 1)
    return found.sample(min(size, len(found)), random_state=fields.SAMPLE_SEED.get() % 2**32)


def with_scores(table: pd.DataFrame, embeddings: Embeddings | None) -> pd.DataFrame:
    """A token that has no row has no score."""
    if embeddings is None or embeddings.distances is None:
        return table
    return table.assign(
        score=table["id"].map(pd.Series(embeddings.distances.astype(float).round(4)))
    )


def about_scores(table: pd.DataFrame, embeddings: Embeddings) -> None:
    chart, method = st.columns(2, gap="medium", vertical_alignment="center")
    with chart:
        charts.score_histogram(table["score"].dropna().to_numpy())
    with method:
        alerts.caption(embeddings.method)


def rows(found: pd.DataFrame) -> None:
    """Streamlit sends a long table in parts as it is scrolled, so every token is in reach."""
    marked = found["text"]
    for blank, sign in SIGNS.items():
        marked = marked.str.replace(blank, sign)
    columns = [column for column in _COLUMNS if column in found]
    shown = found.assign(text=marked)[columns].astype({"script": "str"})  # only text is fitted
    is_long = len(found) > _MOST_SHOWN
    # There is no room for the bytes. The table's own menu of columns can show them.
    options: dict[str, Any] = {"height": 420, "lazy": is_long, "column_order": columns[:-1]}
    grid.table(shown, "The tokens", _LONGEST_TOKEN, _WIDEST, **options)


def downloads(found: pd.DataFrame) -> None:
    widgets.download_table(found, "vocabulary.csv")
    widgets.download("JSON", lambda: _as_json(found), "vocabulary.json")
    st.caption(
        "The JSON is exact. "
        "The CSV adds an apostrophe to tokens that a spreadsheet would run as formulas."
    )


def _as_json(found: pd.DataFrame) -> str:
    records = found.astype(object).where(found.notna(), None).to_dict("records")
    return json.dumps(records, ensure_ascii=False)


def scripts_chart(table: pd.DataFrame) -> None:
    """The counts are in the labels, as most bars are too short to read."""
    counts = by_script(table)
    labels = counts["script"] + counts["tokens"].map(" · {:,}".format)
    charts.bars(counts.assign(script=labels), "script", "tokens", "The vocabulary by script")


def missing_bytes(tokenizer: Tokenizer) -> None:
    if missing := tokenizer.backend.missing_bytes:
        st.warning(
            f"{len(missing)} byte values have no token, so text that holds them is lost: "
            f"`{bytes(sorted(missing)).hex(' ')}`. UTF-8 never uses `c0`, `c1` or `f5` to `ff`."
        )
    elif tokenizer.backend.byte_level:
        st.caption("All 256 byte values have a token, so no text is lost.")
