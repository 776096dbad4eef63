"""The results of the Compare page."""

import streamlit as st

from tokviz.display.scene import Scene
from tokviz.display.tables.comparisons import hunks_table
from tokviz.explore.compare.comparison import Comparison
from tokviz.ui.parts import grid, panels, token_view
from tokviz.ui.server import cache

_HELPS = {
    "Shared prefix": "The tokens that a prompt cache can reuse.",
    "Same positions": "The same number of words, each starting at the same token. It does not "
    "apply to a text whose words are not separated by spaces.",
}


def views_and_verdicts(shown: Scene[Comparison]) -> None:
    for column, key in zip(st.columns(2, gap="medium"), shown.views, strict=True):
        with column:
            token_view.draw(shown.views, key)
    verdicts = [label for label in shown.figures if label.startswith("Same")]
    counts = [label for label in shown.figures if label not in verdicts]
    for column, labels in zip(st.columns(2, gap="medium"), (counts, verdicts), strict=True):
        with column:
            panels.figures(shown.figures, labels, _HELPS)


def differences(comparison: Comparison) -> None:
    if comparison.hunks:
        rows = cache.remember(comparison.a.size + comparison.b.size, hunks_table, comparison)
        grid.table(rows, "Where the tokens differ")
    else:
        st.caption("The IDs are the same.")
