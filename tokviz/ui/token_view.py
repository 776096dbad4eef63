"""The token view that every page draws a `Tokenization` with."""

import streamlit as st

from tokviz import Tokenization
from tokviz.ui import cache, components, widgets
from tokviz.ui.payload import COLOURINGS, Look, Shading, identity, pack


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
    selectable: bool = False,
) -> int | None:
    """A `shading` takes the place of the colours that the sidebar chooses.

    If the view is `selectable`, this returns the position of the selected token.
    """
    switched = (st.session_state[name] for name in ("colour_by", "show_white_space", "raw_pieces"))
    colour_by, white_space, raw_pieces = switched
    look = Look(
        colour_by, white_space, raw_pieces, height, show_ids, fold, text_to_copy, selectable
    )
    data = cache.remember(result.size, pack, result, look, shading)
    state = components.mount("token_view", key=key, data=data, on_selection_change=lambda: None)
    match state.get("selection"):
        case [shown, int(position)] if shown == identity(result) and 0 <= position < len(result):
            return position
    return None
