"""The "Many pairs" tab."""

from itertools import islice

import pandas as pd
import streamlit as st

from tokviz import Tokenizer, settings
from tokviz.display.tables.comparisons import verdicts_table
from tokviz.inputs.tables import read_table
from tokviz.ui.parts import alerts, panels, uploads, widgets
from tokviz.ui.screens.compare import sides
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.wording import plural


def draw(tokenizer: Tokenizer, options: dict[str, bool]) -> None:
    for file in uploads.choose("A CSV or TSV file with a pair in each row", fields.PAIRS_FILE):
        controls = st.container(horizontal=True, vertical_alignment="bottom")
        with controls:
            has_header = widgets.switch("The first row names the columns", fields.PAIRS_HEADER)
        table = read_table(file.open(), file.name, has_header=has_header)
        with controls:
            last_two = table.columns[-2:]
            a = table.index_of(
                widgets.select("Column A", fields.PAIRS_COLUMN_A, table.columns, last_two[0])
            )
            b = table.index_of(
                widgets.select("Column B", fields.PAIRS_COLUMN_B, table.columns, last_two[-1])
            )
        pairs = [(row[a], row[b]) for row in islice(table.rows, settings.PAIRS.value + 1)]
        settings.PAIRS.check(len(pairs), file.name, "Split it")
        for notice in table.notices:
            alerts.note(notice)
        # A pair is as much work as a thousand characters of one text.
        size = len(file.data) + 1000 * len(pairs)
        _verdicts(cache.remember(size, verdicts_table, tokenizer, pairs, **options))


def _verdicts(rows: pd.DataFrame) -> None:
    def open_row(index: int) -> None:
        sides.MENU.replace_inputs(sides.as_inputs(*rows.iloc[index, :2]))

    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.download_table(rows, "pairs.csv")
        st.caption(
            f"{plural(len(rows), 'pair')}: {rows['same_count'].sum():,} match in count and "
            f"{rows['same_positions'].sum():,} in positions. Select a row to open it above."
        )
    panels.selectable_table(rows, "The verdicts on each pair", fields.PAIRS_TABLE, open_row)
