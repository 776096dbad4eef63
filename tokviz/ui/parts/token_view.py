"""The token view that every page draws a `Tokenization` with."""

from tokviz import Tokenization
from tokviz.display.payload import Look, identity, pack
from tokviz.display.shading import Shading, Tone, by_difference
from tokviz.ui.parts import components, widgets
from tokviz.ui.server import cache
from tokviz.ui.shell import fields


def switches() -> None:
    widgets.switch("Show white space", fields.SHOW_WHITE_SPACE, "And other invisible characters.")
    widgets.switch("Raw pieces", fields.RAW_PIECES, "Tokens as the vocabulary writes them.")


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
    colour_by = None if shading else fields.COLOUR_BY.get()
    white_space, raw_pieces = fields.SHOW_WHITE_SPACE.get(), fields.RAW_PIECES.get()
    look = Look(
        name, colour_by, white_space, raw_pieces, height, show_ids, fold, text_to_copy, selectable
    )
    data = cache.remember(result.size, pack, result, look, shading)
    folder = components.DISPLAY_ASSETS / "token_view"
    state = components.mount(folder, key=key, data=data, on_selection_change=lambda: None)
    match state.get("selection"):
        case [shown, int(position)] if shown == identity(result) and 0 <= position < len(result):
            return position
    return None


def draw_differing(
    result: Tokenization, differing: list[range], *, key: str, height: int, name: str, tone: Tone
) -> None:
    """One of two compared rows, with the tokens that the other one lacks in this `tone`."""
    shading = by_difference(len(result), differing, name, tone)
    draw(result, key=key, name=f"Tokens of {name}", height=height, shading=shading)
