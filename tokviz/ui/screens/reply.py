"""The Detokenize page, for a server's reply with log-probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from tokviz import Tokenizer
from tokviz.display.payload import Look, Style, pack
from tokviz.display.scene import Figure, Scene
from tokviz.display.tables.probabilities import probabilities_table
from tokviz.explore.probabilities.replies import read_choices
from tokviz.explore.probabilities.scored import Scored
from tokviz.ui.parts import alerts, grid, panels, token_view, widgets
from tokviz.ui.server import cache
from tokviz.ui.server.live import Typed
from tokviz.ui.shell import fields

_PYTHON = """import tokviz

scored = tokviz.read_logprobs(reply)  # its text, a dict, or your client's object
print(scored.perplexity, scored.tokens, scored.logprobs)"""


class Read(NamedTuple):
    scored: Scored
    """The choice that is shown."""
    names: list[str]


def scene(tokenizers: Sequence[Tokenizer], typed: Typed, style: Style, row: str) -> Scene[Read]:
    text = typed[fields.IDS.key]
    return cache.remember(len(text), _scene, text, style, row)


def _scene(text: str, style: Style, row: str) -> Scene[Read]:
    choices = {f"choice {number}": scored for number, scored in enumerate(read_choices(text))}
    scored = choices.get(row, choices["choice 0"])
    look = Look("decoded", style, 400, show_ids=False, text_to_copy=scored.text)
    figures: dict[str, Figure] = {
        "Tokens": len(scored.ids),
        "Perplexity": scored.perplexity_text,
        "Mean loss": None if scored.loss is None else f"{scored.loss:.2f}",
    }
    views = {look.key: pack(scored.plain.tokens, look, scored.shading)}
    return Scene(Read(scored, list(choices)), views, figures)


def draw(shown: Scene[Read]) -> None:
    scored, names = shown.result
    with st.container():
        if names[1:]:
            widgets.select("Choice", fields.IDS_ROW, names, hide_label=True)
        panels.figures(shown.figures)
    token_view.draw(shown.views)
    alerts.caption(
        " ".join(["This is a server's reply, so no tokenizer is used.", *scored.notices])
    )


def tabs(scored: Scored) -> None:
    def table() -> None:
        rows = probabilities_table(scored)
        widgets.download_table(rows, "probabilities.csv")
        grid.table(rows, "Every token")

    widgets.tabs(
        fields.DETOKENIZE_TAB,
        table=table,
        text=lambda: panels.plain_text(scored.text, "decoded.txt"),
        python=lambda: panels.python(_PYTHON),
    )
