"""The token view that every page draws a `Tokenization` with."""

from contextvars import ContextVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenization
from tokviz.ui import cache, components, widgets
from tokviz.ui.payload import COLOURINGS, Look, Shading, identity, pack

_place_for_colours: ContextVar[DeltaGenerator | None] = ContextVar("place_for_colours")


def switches() -> None:
    widgets.switch("Show white space", "show_white_space", help="And other invisible characters.")
    widgets.switch("Raw pieces", "raw_pieces", help="Tokens as the vocabulary writes them.")
    _place_for_colours.set(st.container())


def _colouring() -> str:
    """The first view that it would change offers the choice, so no page has an idle one."""
    if place := _place_for_colours.get():
        _place_for_colours.set(None)
        with place:
            widgets.choice("Colour tokens by", "colour_by", COLOURINGS)
    return str(st.session_state["colour_by"])


def draw(
    result: Tokenization,
    *,
    key: str,
    height: int,
    name: str = "Tokens",
    shading: Shading | None = None,
    show_ids: bool = True,
    fold: bool = False,
    text_to_copy: str | None = None,
    selectable: bool = False,
) -> int | None:
    """A `shading` takes the place of the colours that the sidebar chooses.

    If the view is `selectable`, this returns the position of the selected token.
    """
    colour_by = None if shading else _colouring()
    white_space, raw_pieces = st.session_state["show_white_space"], st.session_state["raw_pieces"]
    look = Look(
        name, colour_by, white_space, raw_pieces, height, show_ids, fold, text_to_copy, selectable
    )
    data = cache.remember(result.size, pack, result, look, shading)
    state = components.mount("token_view", key=key, data=data, on_selection_change=lambda: None)
    match state.get("selection"):
        case [shown, int(position)] if shown == identity(result) and 0 <= position < len(result):
            return position
    return None
