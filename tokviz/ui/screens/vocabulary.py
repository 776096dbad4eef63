"""The parts of the Vocabulary page."""

import pandas as pd
import streamlit as st

from tokviz import Tokenizer
from tokviz.analysis.vocabulary import by_script
from tokviz.ui.parts import charts, widgets
from tokviz.ui.shell import fields

_MOST_SHOWN = 5_000


def random_sample(found: pd.DataFrame) -> pd.DataFrame:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = widgets.number("Size", fields.SAMPLE_SIZE, 100_000)
        if st.button("Draw again", icon=":material/casino:"):
            fields.SAMPLE_SEED.set(fields.SAMPLE_SEED.get() + 1)
    return found.sample(min(size, len(found)), random_state=fields.SAMPLE_SEED.get() % 2**32)


def rows(found: pd.DataFrame) -> None:
    """Streamlit sends a long table in parts as it is scrolled, so every token is in reach."""
    marked = found["text"].str.replace(" ", "␣").str.replace("\n", "↵").str.replace("\t", "⇥")
    st.dataframe(
        found.assign(text=marked),
        hide_index=True,
        height=480,
        lazy=len(found) > _MOST_SHOWN,
        column_config={"bytes": st.column_config.TextColumn(width=200)},
        alt="The tokens",
    )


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
