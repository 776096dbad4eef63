"""The token view that every page draws a `Tokenization` with."""

from collections.abc import Mapping, Sequence
from typing import Any

from tokviz import Tokenization
from tokviz.core.view import Picture, Shading
from tokviz.display.payload import Look, Style, identity, pack
from tokviz.ui.parts import components, widgets
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Field


def switches() -> None:
    widgets.switch("Show white space", fields.SHOW_WHITE_SPACE, "And other invisible characters.")
    widgets.switch("Raw pieces", fields.RAW_PIECES, "Tokens as the vocabulary writes them.")


def style() -> Style:
    return Style(fields.COLOUR_BY.get(), fields.SHOW_WHITE_SPACE.get(), fields.RAW_PIECES.get())


def packed(result: Tokenization, look: Look, shading: Shading | None = None) -> dict[str, bytes]:
    """The payload under its view's key, as a scene holds it."""
    return {look.key: cache.remember(result.size, pack, result, look, shading)}


def packed_sides(pictures: Sequence[Picture], looks: Sequence[Look]) -> dict[str, bytes]:
    payloads: dict[str, bytes] = {}
    for (tokens, name, shading, _), look in zip(pictures, looks, strict=True):
        payloads |= packed(tokens, look._replace(name=f"Tokens of {name}"), shading)
    return payloads


def draw(payloads: Mapping[str, bytes], key: str | None = None) -> None:
    """The view with this `key`, or the only one."""
    key = key or next(iter(payloads))

    def keep_selection() -> None:
        fields.SELECTED_TOKEN.set(str(Field[Any](key, {}).get().get("selection")))

    folder = components.DISPLAY_ASSETS / "token_view"
    components.mount(folder, key=key, data=payloads[key], on_selection_change=keep_selection)


def selected(result: Tokenization) -> int | None:
    """The position of the selected token. An edit ends the selection."""
    shown, _, position = fields.SELECTED_TOKEN.get().partition(":")
    if shown == str(identity(result)) and position.isdecimal() and int(position[:18]) < len(result):
        return int(position[:18])
    fields.SELECTED_TOKEN.clear()
    return None
