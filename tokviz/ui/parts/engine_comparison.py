"""Both tokenizations, where transformers and the published tokenizer.json disagree."""

import streamlit as st

from tokviz import Tokenization
from tokviz.core.published import PUBLISHED
from tokviz.core.view import side_by_side
from tokviz.display.payload import Look
from tokviz.sources.engines import TRANSFORMERS
from tokviz.ui.parts import token_view, widgets
from tokviz.ui.server import cache
from tokviz.ui.shell import fields, picker
from tokviz.wording import plural


def draw(result: Tokenization) -> None:
    with st.container():
        other = result.published
        if other is None or not widgets.is_wanted(
            len(result), "Compare the engines on this long text", fields.LONG_ENGINES
        ):
            return
        sides = {TRANSFORMERS: result, PUBLISHED: other}
        looks = [
            Look(f"engine_{at}", token_view.style(), 210, name) for at, name in enumerate(sides)
        ]
        pictures = cache.remember(result.size, side_by_side, (result, other), tuple(sides))
        views = token_view.packed_sides(pictures, looks)
        for column, look in zip(st.columns(2, gap="medium"), looks, strict=True):
            with column, st.container(gap="xsmall"):
                _heading(look.name, len(sides[look.name]))
                token_view.draw(views, look.key)


def _heading(engine: str, count: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center", height=32, border=False):
        st.markdown(f"**{engine}** · {plural(count, 'token')}", width="stretch")
        if engine == PUBLISHED:
            st.button(
                "Switch to this engine", size="small", on_click=picker.use_engine, args=(engine,)
            )
