"""The token view that every page draws a `Tokenization` with."""

import streamlit as st

from tokviz import Tokenization
from tokviz.ui import cache, components, widgets
from tokviz.ui.payload import COLOURINGS, Look, Shading, pack


def switches() -> None:
    widgets.choice("Colour by", "colour_by", COLOURINGS)
    widgets.switch("Show white space", "show_white_space", help="And other invisible characters.")
    widgets.switch("Raw pieces", "raw_pieces", help="Tokens as the vocabulary writes them.")


def draw(
    result: Tokenization,
    *,
    key: str,
    height: int,
    shading: Shading | None = None,
    show_ids: bool = True,
    fold: bool = False,
    text_to_copy: str | None = None,
) -> None:
    """A `shading` takes the place of the colours that the sidebar chooses."""
    state = st.session_state
    look = Look(
        state["colour_by"],
        state["show_white_space"],
        state["raw_pieces"],
        height,
        show_ids,
        fold,
        text_to_copy,
    )
    data = cache.remember(result.size, pack, result, look, shading)
    components.mount("token_view", key=key, data=data)
