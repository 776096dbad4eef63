"""Tables. Streamlit cuts a cell at its column's edge with no sign, so we size the columns."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import streamlit as st

from tokviz.display.labels import clipped, pixels
from tokviz.ui.shell.state import Field

_LONGEST_CELL = 400
_PADDING = 26
_MEASURED_CELLS = 30


def fitted(rows: pd.DataFrame, longest: int = _LONGEST_CELL) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows with longer cells clipped, and for each column of text a width that holds it."""
    config: dict[str, Any] = {}
    shortened: dict[str, Any] = {}
    for name, column in rows.items():
        if column.dtype != "str":
            continue
        # This is done on every run, and each call of pandas costs more than a small table's work.
        cells = pa.array(column).fill_null("")
        lengths = pc.utf8_length(cells).to_numpy()
        if (is_long := lengths > longest).any():
            shortened[str(name)] = column.mask(is_long, (column.str[: longest - 1] + "…").array)
        widest = cells.take(lengths.argsort()[-_MEASURED_CELLS:]).to_pylist()
        width = max(map(pixels, [str(name), *(clipped(text, longest) for text in widest)]))
        config[str(name)] = st.column_config.TextColumn(width=width + _PADDING)
    return rows.assign(**shortened), config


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
