"""Charts. They follow the theme, and draw names as text."""

import altair as alt
import numpy as np
import pandas as pd
import streamlit as st

from tokviz.core.characters import Ints

BLUE, RED = "#4d9fff", "#e5484d"
_BINS = 40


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
