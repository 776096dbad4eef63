"""The "Many pairs" tab."""

import pandas as pd
import streamlit as st

from tokviz import Tokenizer, TokvizError
from tokviz.display.tables.comparisons import verdicts_table, with_own_columns
from tokviz.inputs.pairs import likely_pair, read_pairs
from tokviz.inputs.tables import read_table
from tokviz.ui.parts import alerts, grid, header_switch, uploads, widgets
from tokviz.ui.screens.compare import sides
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.wording import plural, quote

_WIDEST_TEXT = 200  # pixels, so that the verdicts stay in sight


def draw(tokenizer: Tokenizer, options: dict[str, bool]) -> None:
    for file in uploads.choose("A CSV or TSV file with a pair in each row", fields.PAIRS_FILE):
        controls = st.container(horizontal=True, vertical_alignment="bottom")
        with controls:
            has_header = header_switch.draw(
                "The first row names the columns", fields.PAIRS_HEADER.of(file), file
            )
        table = read_table(file.open(), file.name, file.encoding, has_header=has_header)
        cells = read_pairs(table)
        for notice in table.notices:
            alerts.note(notice)
        likely_a, likely_b = likely_pair(cells)
        with controls:
            a = widgets.select("Column A", fields.PAIRS_COLUMN_A.of(file), table.columns, likely_a)
            b = widgets.select("Column B", fields.PAIRS_COLUMN_B.of(file), table.columns, likely_b)
        if a == b:
            raise TokvizError(f"A and B are both the column {quote(a)}. Choose two columns.")
        pairs = list(zip(cells[a], cells[b], strict=True))
        # A pair is as much work as a thousand characters of one text.
        size = len(file.data) + 1000 * len(pairs)
        verdicts = cache.remember(size, verdicts_table, tokenizer, pairs, **options)
        _verdicts(verdicts, with_own_columns(verdicts, cells, a, b))


def _verdicts(verdicts: pd.DataFrame, rows: pd.DataFrame) -> None:
    def open_row(index: int) -> None:
        sides.MENU.replace_inputs(sides.as_inputs(*rows.iloc[index, :2]))

    undecided = int(verdicts["same_positions"].isna().sum())
    remark = f" Positions do not apply to {undecided:,}, for lack of spaces." if undecided else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.download_table(rows, "pairs.csv")
        st.caption(
            f"{plural(len(rows), 'pair')}: {verdicts['same_count'].sum():,} match in count and "
            f"{verdicts['same_positions'].sum():,} in positions.{remark} "
            "Select a row to open it above."
        )
    widest = dict.fromkeys(rows.columns[:2], _WIDEST_TEXT)
    grid.selectable_table(
        rows, "The verdicts on each pair", fields.PAIRS_TABLE, open_row, widest=widest
    )
