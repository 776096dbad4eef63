"""The results of the Compare page."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz.analysis.compare.comparison import Comparison
from tokviz.display.shading import Tone
from tokviz.display.tables.comparisons import hunks_table
from tokviz.ui.parts import grid, panels, token_view
from tokviz.ui.server import cache


def views(comparison: Comparison, left: DeltaGenerator, right: DeltaGenerator) -> None:
    in_a, in_b = [hunk.a for hunk in comparison.hunks], [hunk.b for hunk in comparison.hunks]
    with left:
        token_view.draw_differing(
            comparison.a, in_a, key="view_A", height=230, name="A", tone=Tone.AMBER
        )
    with right:
        token_view.draw_differing(
            comparison.b, in_b, key="view_B", height=230, name="B", tone=Tone.BLUE
        )


def verdicts(comparison: Comparison) -> None:
    def verdict(holds: bool | None) -> str:
        if holds is None:
            return ":gray[Does not apply]"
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
        meaning = (
            "The same number of words, each starting at the same token. It does not apply to a "
            "text whose words are not separated by spaces."
        )
        panels.figures(same, {"Same positions": meaning})


def differences(comparison: Comparison) -> None:
    if comparison.hunks:
        rows = cache.remember(comparison.a.size + comparison.b.size, hunks_table, comparison)
        grid.table(rows, "Where the tokens differ")
    else:
        st.caption("The IDs are the same.")
