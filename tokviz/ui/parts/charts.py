"""Charts, as plain Vega-Lite: Altair's checks would take longer than the rest of a page.

They follow the theme, and draw names as text.
"""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from tokviz.core.characters import Ints

_BLUE, _RED = "#4d9fff", "#e5484d"
_BINS = 16


def _number(field: str, **more: Any) -> dict[str, Any]:
    axis = {"tickMinStep": 1, "format": ",d"}
    return {"field": field, "type": "quantitative", "axis": axis, **more}


def _name(table: pd.DataFrame, field: str) -> dict[str, Any]:
    """The order is spelled out, because a chart that is updated would keep its old one."""
    order, axis = table[field].tolist(), {"labelLimit": 0}
    return {"field": field, "type": "nominal", "sort": order, "title": None, "axis": axis}


def _colour_where(field: str, colour: str) -> dict[str, Any]:
    return {"condition": {"test": f"datum.{field}", "value": colour}}


def length_histogram(lengths: Ints, limit: int) -> None:
    width = max(1, -(-int(lengths.max()) // _BINS))
    # Bins end at the limit, so that none holds both whole and cut rows.
    ends, counts = np.unique(limit - (limit - lengths) // width * width, return_counts=True)
    bins = pd.DataFrame({"tokens": ends - width, "up to": ends, "rows": counts})
    bins["is_cut"] = ends > limit
    title = f"tokens (red: over {limit:,}, and cut off)" if ends[-1] > limit else "tokens"
    tokens = _number("tokens", bin="binned", title=title)
    # The first bin may begin below 0, so that it is as wide as the others.
    tokens["axis"]["labelExpr"] = "datum.value < 0 ? '' : datum.label"
    encoding = {
        "x": tokens,
        "x2": {"field": "up to"},
        "y": _number("rows"),
        "color": {"value": _BLUE} | _colour_where("is_cut", _RED),
    }
    chart = {"height": 150, "mark": {"type": "bar", "binSpacing": 1}, "encoding": encoding}
    st.vega_lite_chart(bins, chart, alt="A histogram of the rows' lengths")


def score_histogram(scores: NDArray[np.float32]) -> None:
    """The few low scores are what matters, so the counts are on a logarithmic scale."""
    counts, edges = np.histogram(scores, 2 * _BINS, (0, max(float(scores.max()), 0.01)))
    bins = pd.DataFrame({"score": edges[:-1], "up to": edges[1:], "tokens": counts})
    ticks = [10**power for power in range(0, len(str(counts.max())), 2)]
    encoding = {
        "x": _number("score") | {"bin": "binned", "axis": {"tickCount": 5, "title": "score"}},
        "x2": {"field": "up to"},
        "y": _number("tokens", scale={"type": "symlog"}) | {"axis": {"values": ticks}},
        "color": {"value": _BLUE},
    }
    chart = {"height": 130, "mark": {"type": "bar", "binSpacing": 1}, "encoding": encoding}
    st.vega_lite_chart(bins, chart, alt="A histogram of the tokens' scores")


def bars(
    table: pd.DataFrame, name: str, value: str, description: str, warning: str | None = None
) -> None:
    """A bar for each row. Rows that are true under `warning` stand out."""
    encoding = {
        "y": _name(table, name),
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
