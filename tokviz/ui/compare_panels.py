"""The parts of the Compare page."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenization, Tokenizer, detokenize, settings
from tokviz.analysis.compare import Comparison, tokenize_side
from tokviz.analysis.detokenize import unknown_ids
from tokviz.analysis.pairs import hunks_table, verdicts_table
from tokviz.core.checks import engines_disagree, text_lost
from tokviz.core.tokenization import check_size
from tokviz.inputs.batches import one_row
from tokviz.inputs.tables import read_table
from tokviz.ui import cache, examples, messages, panels, token_view, uploads, widgets
from tokviz.ui.payload import PLAIN, Shading
from tokviz.wording import plural

_TEXT, _IDS = _FORMS = ("Text", "IDs")


class Side(NamedTuple):
    content: str
    form: str


def _as_inputs(a: str, b: str) -> dict[str, str]:
    return {"compare_A": a, "compare_B": b, "compare_A_form": _TEXT, "compare_B_form": _TEXT}


_EXAMPLES = {name: _as_inputs(*pair) for name, pair in examples.PAIRS.items()}


def side_input(side: str) -> Side:
    key = f"compare_{side}"
    with widgets.heading(side):
        if side == "A":
            widgets.example_menu("compare_example", _EXAMPLES)
        form = widgets.choice(f"{side} is", f"{key}_form", _FORMS, hide_label=True)
    return Side(widgets.live_area(side, key, next(iter(_EXAMPLES.values()))[key], 130), form)


def tokens_of(tokenizer: Tokenizer, side: Side, **options: bool) -> Tokenization:
    size = len(side.content)
    if side.form == _IDS:
        ids = cache.remember(size, one_row, side.content)
        return cache.remember(size, detokenize, tokenizer, ids).tokens
    check_size(side.content)  # at once, not after waiting for a turn
    return cache.remember(size, tokenize_side, tokenizer, side.content, **options)


def draw_differing(
    result: Tokenization, differing: list[range], key: str, height: int, name: str, tone: int
) -> None:
    groups = np.zeros(len(result), np.int64)
    for tokens in differing:
        groups[tokens.start : tokens.stop] = 1
    shading = Shading([("in both", PLAIN), (f"only in {name}", tone)], groups)
    token_view.draw(result, key=key, name=f"Tokens of {name}", height=height, shading=shading)


def views(comparison: Comparison, left: DeltaGenerator, right: DeltaGenerator) -> None:
    with left:
        draw_differing(comparison.a, [hunk.a for hunk in comparison.hunks], "view_A", 230, "A", 1)
    with right:
        draw_differing(comparison.b, [hunk.b for hunk in comparison.hunks], "view_B", 230, "B", 0)


def verdicts(comparison: Comparison) -> None:
    def verdict(holds: bool) -> str:
        return ":green[✓ Yes]" if holds else ":red[✗ No]"

    a, b = len(comparison.a), len(comparison.b)
    counts: dict[str, int | str] = {
        "Tokens in A": a,
        "Tokens in B": b,
        "Difference": f"{b - a:+,}" if a != b else 0,
        "Shared prefix": comparison.shared_prefix,
    }
    same = {
        "Same count": verdict(comparison.same_count),
        "Same positions": verdict(comparison.same_positions),
        "Same IDs": verdict(comparison.same_ids),
    }
    left, right = st.columns(2, gap="medium")
    with left:
        panels.figures(counts, {"Shared prefix": "The tokens that a prompt cache can reuse."})
    with right:
        meaning = "The same number of words, each starting at the same token."
        panels.figures(same, {"Same positions": meaning})


def findings(comparison: Comparison) -> None:
    of_sides = [
        replace(finding, where=f"{side}, {finding.where}")
        for side, result in (("A", comparison.a), ("B", comparison.b))
        for check in (text_lost, unknown_ids, engines_disagree)
        for finding in check(result)
    ]
    messages.findings([*comparison.findings, *of_sides])


def differences(comparison: Comparison) -> None:
    if comparison.hunks:
        rows = cache.remember(comparison.a.size + comparison.b.size, hunks_table, comparison)
        panels.table(rows, "Where the tokens differ")
    else:
        st.caption("The IDs are the same.")


def many_pairs(tokenizer: Tokenizer, options: dict[str, bool]) -> None:
    for file in uploads.choose("A CSV or TSV file with a pair in each row", "pairs_file"):
        controls = st.container(horizontal=True, vertical_alignment="bottom")
        with controls:
            has_header = widgets.switch("The first row names the columns", "pairs_header", True)
        table = read_table(file.open(), file.name, has_header=has_header)
        with controls:
            last = len(table.columns) - 1
            a = table.index_of(
                widgets.select("Column A", "pairs_A", table.columns, max(last - 1, 0))
            )
            b = table.index_of(widgets.select("Column B", "pairs_B", table.columns, last))
        pairs = [(row[a], row[b]) for row in islice(table.rows, settings.PAIRS.value + 1)]
        settings.PAIRS.check(len(pairs), file.name, "Split it")
        for notice in table.notices:
            messages.note(notice)
        # A pair is as much work as a thousand characters of one text.
        size = len(file.data) + 1000 * len(pairs)
        _verdicts(cache.remember(size, verdicts_table, tokenizer, pairs, **options))


def _verdicts(rows: pd.DataFrame) -> None:
    def open_row(index: int) -> None:
        widgets.replace_inputs("compare_example", _as_inputs(*rows.iloc[index, :2]), _EXAMPLES)

    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.download_table(rows, "pairs.csv")
        st.caption(
            f"{plural(len(rows), 'pair')}: {rows['same_count'].sum():,} match in count and "
            f"{rows['same_positions'].sum():,} in positions. Select a row to open it above."
        )
    panels.selectable_table(rows, "The verdicts on each pair", "pairs_table", open_row)
