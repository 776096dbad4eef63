"""Tables. Streamlit cuts a cell at its column's edge with no sign, so we size the columns."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from tokviz.display.labels import pixels
from tokviz.ui.shell.state import Field

_LONGEST_CELL = 400
_PADDING = 26
_MEASURED_CELLS = 30


def fitted(rows: pd.DataFrame, longest: int = _LONGEST_CELL) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows with longer cells clipped, and for each column of text a width that holds it."""
    config: dict[str, Any] = {}
    clipped: dict[str, Any] = {}
    for name in rows.columns[rows.dtypes == "str"]:
        cells = rows[name].reset_index(drop=True).fillna("")
        lengths = cells.str.len()
        if (lengths > longest).any():
            cells = cells.mask(lengths > longest, cells.str.slice(0, longest - 1) + "…")
            clipped[name] = cells.array
        widest = [name, *cells[lengths.nlargest(_MEASURED_CELLS).index]]
        config[name] = st.column_config.TextColumn(width=max(map(pixels, widest)) + _PADDING)
    return rows.assign(**clipped), config


def table(
    rows: pd.DataFrame, description: str, longest: int = _LONGEST_CELL, **options: Any
) -> None:
    shown, config = fitted(rows, longest)
    st.dataframe(
        shown, hide_index=True, alt=description, placeholder="", column_config=config, **options
    )


def selectable_table(
    rows: pd.DataFrame,
    description: str,
    field: Field[Any],
    on_select: Callable[[int], None],
    **options: Any,
) -> None:
    """A click on any cell selects its row."""

    def report() -> None:
        for index, _ in field.get().selection.cells:
            on_select(index)

    options |= {"key": field.key, "on_select": report, "selection_mode": "single-cell"}
    table(rows, description, longest=100, **options)
