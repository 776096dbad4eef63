"""Charts, as plain Vega-Lite: Altair's checks would take longer than the rest of a page.

They follow the theme, and draw names as text.
"""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from tokviz.core.characters import Ints

_BLUE, _RED = "#4d9fff", "#e5484d"
_BINS = 40
_MUCH_LOSS = 0.02


def _number(field: str, **more: Any) -> dict[str, Any]:
    axis = {"tickMinStep": 1, "format": ",d"}
    return {"field": field, "type": "quantitative", "axis": axis, **more}


def _name(field: str, **axis: Any) -> dict[str, Any]:
    """In the table's order."""
    axis = {"labelLimit": 240, **axis}
    return {"field": field, "type": "nominal", "sort": None, "title": None, "axis": axis}


def _colour_where(field: str, colour: str) -> dict[str, Any]:
    return {"condition": {"test": f"datum.{field}", "value": colour}}


def length_histogram(lengths: Ints, limit: int) -> None:
    width = max(1, -(-int(lengths.max()) // _BINS))
    # Bins end at the limit, so that none holds both whole and cut conversations.
    ends, counts = np.unique(limit - (limit - lengths) // width * width, return_counts=True)
    bins = pd.DataFrame(
        {"tokens": np.maximum(ends - width, 0), "up to": ends, "conversations": counts}
    )
    bins["length"] = np.where(ends > limit, "cut off", "fits")
    scale = {"domain": ["fits", "cut off"], "range": [_BLUE, _RED]}
    encoding = {
        "x": _number("tokens", bin="binned", title="tokens"),
        "x2": {"field": "up to"},
        "y": _number("conversations"),
        "color": {"field": "length", "type": "nominal", "scale": scale, "title": None},
    }
    chart = {"height": 240, "mark": "bar", "encoding": encoding}
    st.vega_lite_chart(bins, chart, alt="A histogram of the conversations' lengths")


def bars(
    table: pd.DataFrame, name: str, value: str, description: str, warning: str | None = None
) -> None:
    """A bar for each row. Rows that are true under `warning` stand out."""
    encoding = {
        "y": _name(name),
        "x": _number(value),
        "color": {"value": _BLUE} | (_colour_where(warning, _RED) if warning else {}),
        "tooltip": [{"field": name}, {"field": value}],
    }
    mark = {"type": "bar", "cornerRadiusEnd": 3}
    chart = {"height": {"step": 26}, "mark": mark, "encoding": encoding}
    st.vega_lite_chart(table, chart, alt=description)


def running_saving(savings: list[int]) -> None:
    table = pd.DataFrame(
        {"tokens added": range(len(savings) + 1), "tokens saved": np.cumsum([0, *savings])}
    )
    mark = {"type": "line", "point": len(savings) < 40, "color": _BLUE, "tooltip": True}
    encoding = {"x": _number("tokens added"), "y": _number("tokens saved")}
    chart = {"height": 260, "mark": mark, "encoding": encoding}
    st.vega_lite_chart(table, chart, alt="The saving against the number of tokens added")


def premium_map(table: pd.DataFrame) -> None:
    """A cell that loses much of its text has no colour, as its count means nothing."""
    loss = table["lost_share"].map("\n{:.0%} lost".format).replace("\n0% lost", "\n<1% lost")
    cells = table[["tokenizer", "file", "premium"]].assign(
        label=table["premium"].map("{:.2f}×".format) + loss.where(table["lost_chars"] > 0, ""),
        is_lossy=table["lost_share"] > _MUCH_LOSS,
    )
    scale = {"domain": [1, 2, 6], "range": ["#d5f0de", "#fbe3a1", "#f29a8e"], "clamp": True}
    fill = {"field": "premium", "type": "quantitative", "scale": scale, "legend": None}
    boxes = {
        "mark": {"type": "rect", "stroke": "#8884"},
        "encoding": {"color": fill | _colour_where("is_lossy", "#d3d5dc")},
    }
    lift = {"expr": "length(datum.label) > 7 ? -6 : 0"}
    labels = {
        "mark": {"type": "text", "lineBreak": "\n", "color": "#0b0d17", "fontSize": 12, "dy": lift},
        "encoding": {"text": {"field": "label"}},
    }
    files = _name("file", orient="top", labelAngle=0, labelFlush=False)
    encoding = {"x": files, "y": _name("tokenizer")}
    chart = {"height": {"step": 40}, "encoding": encoding, "layer": [boxes, labels]}
    st.vega_lite_chart(cells, chart, alt="Each file's tokens as a multiple of the baseline's")
