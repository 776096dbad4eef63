"""Tables. Streamlit cuts a cell at its column's edge with no sign, so we size the columns."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import streamlit as st

from tokviz.display.labels import pixels
from tokviz.display.markdown import escape
from tokviz.ui.shell.state import Field
from tokviz.wording import clipped

_LONGEST_CELL = 400
_PADDING = 26
_MEASURED_CELLS = 30


def fitted(
    rows: pd.DataFrame, longest: int = _LONGEST_CELL, widest: Mapping[str, int] | None = None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows with longer cells clipped, and for each column of text a width that holds it."""
    config: dict[str, Any] = {}
    shortened: dict[str, Any] = {}
    for name, column in rows.items():
        if pd.api.types.infer_dtype(column) != "string":
            continue
        # This is done on every run, and each call of pandas costs more than a small table's work.
        cells = pa.array(column, pa.large_string()).fill_null("")
        lengths = pc.utf8_length(cells).to_numpy()
        sample = cells.take(lengths.argsort()[-_MEASURED_CELLS:]).to_pylist()
        most = min(longest, int(lengths.max(initial=0)))
        while most > 2 and _width(sample, most) > (widest or {}).get(str(name), math.inf):
            most -= 1
        if (is_long := lengths > most).any():
            shortened[str(name)] = column.mask(is_long, (column.str[: most - 1] + "…").array)
        width = max(pixels(str(name)) + _PADDING, _width(sample, most))
        config[str(name)] = st.column_config.TextColumn(width=width)
    return rows.assign(**shortened), config


def _width(cells: list[str], longest: int) -> int:
    return max((pixels(clipped(text, longest)) for text in cells), default=0) + _PADDING


def wrapped(rows: pd.DataFrame, description: str, styles: pd.DataFrame | None = None) -> None:
    """A small table whose cells wrap, so that it fits its place. `styles` has each cell's CSS."""

    def as_markdown(text: str) -> str:
        return escape(text.replace("_", "_\u200b"))  # or a long_file_name could not wrap

    shown = rows.map(lambda cell: as_markdown(cell) if isinstance(cell, str) else cell)
    styled = shown.rename(columns=as_markdown).style.format(precision=2, thousands=",", na_rep="")
    if styles is not None:
        styled = styled.apply(lambda _: styles.to_numpy(), axis=None)
    st.table(styled, hide_index=True, alt=description)


def table(
    rows: pd.DataFrame,
    description: str,
    longest: int = _LONGEST_CELL,
    widest: Mapping[str, int] | None = None,
    **options: Any,
) -> None:
    """`longest` is in characters. `widest` has the most pixels that some columns may take."""
    shown, config = fitted(rows, longest, widest)
    for key in list(options.get("column_order") or rows.columns)[:1]:  # it stays as a phone scrolls
        config[str(key)] = {**config.get(str(key), {}), "pinned": True}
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
