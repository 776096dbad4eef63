"""Charts. They follow the theme, and draw names as text."""

import altair as alt
import numpy as np
import pandas as pd
import streamlit as st

from tokviz.core.characters import Ints

BLUE, RED = "#4d9fff", "#e5484d"
_BINS = 40
_MUCH_LOSS = 0.02


def length_histogram(lengths: Ints, limit: int) -> None:
    width = max(1, -(-int(lengths.max()) // _BINS))
    # Bins end at the limit, so that none holds both whole and cut conversations.
    ends, counts = np.unique(limit - (limit - lengths) // width * width, return_counts=True)
    bins = pd.DataFrame(
        {"tokens": np.maximum(ends - width, 0), "up to": ends, "conversations": counts}
    )
    bins["length"] = np.where(ends > limit, "cut off", "fits")
    chart = (
        alt.Chart(bins, height=240)
        .mark_bar()
        .encode(
            alt.X("tokens", bin="binned", title="tokens", axis=alt.Axis(format=",d")),
            alt.X2("up to"),
            alt.Y("conversations", axis=alt.Axis(tickMinStep=1)),
            alt.Color(
                "length", scale=alt.Scale(domain=["fits", "cut off"], range=[BLUE, RED]), title=None
            ),
        )
    )
    st.altair_chart(chart, alt="A histogram of the conversations' lengths")


def bars(
    table: pd.DataFrame, name: str, value: str, description: str, warning: str | None = None
) -> None:
    """A bar for each row, in the table's order. Rows that are true under `warning` stand out."""
    base = alt.Chart(table, height=alt.Step(26)).encode(
        alt.Y(name, sort=None, title=None, axis=alt.Axis(labelLimit=240)),
        alt.X(value, axis=alt.Axis(tickMinStep=1)),
        tooltip=[name, value],
    )
    colour = (
        alt.when(alt.datum[warning]).then(alt.value(RED)).otherwise(alt.value(BLUE))
        if warning
        else alt.value(BLUE)
    )
    st.altair_chart(base.mark_bar(cornerRadiusEnd=3).encode(color=colour), alt=description)


def running_saving(savings: list[int]) -> None:
    table = pd.DataFrame(
        {"tokens added": range(len(savings) + 1), "tokens saved": np.cumsum([0, *savings])}
    )
    chart = alt.Chart(table, height=260).mark_line(point=len(savings) < 40, color=BLUE)
    whole = alt.Axis(tickMinStep=1, format=",d")
    encoded = chart.encode(
        alt.X("tokens added", axis=whole), alt.Y("tokens saved", axis=whole), tooltip=list(table)
    )
    st.altair_chart(encoded, alt="The saving against the number of tokens added")


def premium_map(table: pd.DataFrame) -> None:
    """A cell that loses much of its text has no colour, as its count means nothing."""
    is_lossy = table["lost_share"] > _MUCH_LOSS
    loss = table["lost_share"].map("{:.0%} lost".format).replace("0% lost", "<1% lost")
    premium = table["premium"].map("{:.2f}×".format) + ("\n" + loss).where(
        table["lost_chars"] > 0, ""
    )
    cells = table[["tokenizer", "file", "premium"]].assign(label=premium, is_lossy=is_lossy)
    base = alt.Chart(cells, height=alt.Step(40)).encode(
        alt.X("file", sort=None, title=None, axis=alt.Axis(orient="top", labelAngle=0)),
        alt.Y("tokenizer", sort=None, title=None, axis=alt.Axis(labelLimit=240)),
    )
    scale = alt.Scale(domain=[1, 2, 6], range=["#d5f0de", "#fbe3a1", "#f29a8e"], clamp=True)
    fill = (
        alt.when(alt.datum.is_lossy)
        .then(alt.value("#d3d5dc"))
        .otherwise(alt.Color("premium:Q", scale=scale, legend=None))
    )
    labels = base.mark_text(
        lineBreak="\n",
        color="#0b0d17",
        fontSize=12,
        dy=alt.expr("length(datum.label) > 7 ? -6 : 0"),
    ).encode(text="label")
    st.altair_chart(
        base.mark_rect(stroke="#8884").encode(color=fill) + labels,
        alt="Each file's tokens as a multiple of the baseline's",
    )
