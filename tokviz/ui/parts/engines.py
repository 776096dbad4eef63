"""Both tokenizations, where transformers and the published tokenizer.json disagree."""

import streamlit as st

from tokviz import Tokenization
from tokviz.analysis.compare.comparison import Comparison
from tokviz.display.payload import Look
from tokviz.display.shading import Tone
from tokviz.sources.engines import PUBLISHED, TRANSFORMERS
from tokviz.ui.parts import token_view, widgets
from tokviz.ui.server import cache
from tokviz.ui.shell import fields, picker
from tokviz.wording import plural

_MOST_TOKENS_UNASKED = 100_000


def draw(result: Tokenization) -> None:
    with st.container():
        if (other := result.published) is None:
            return
        if len(result) > _MOST_TOKENS_UNASKED and not widgets.switch(
            "Compare the engines on this long text", fields.LONG_ENGINES, "It slows each edit."
        ):
            return
        hunks = cache.remember(result.size, Comparison, result, other).hunks
        sides = (TRANSFORMERS, result, Tone.AMBER), (PUBLISHED, other, Tone.BLUE)
        for side, (column, (engine, tokens, tone)) in enumerate(
            zip(st.columns(2, gap="medium"), sides, strict=True)
        ):
            with column, st.container(gap="xsmall"):
                with st.container(
                    horizontal=True, vertical_alignment="center", height=32, border=False
                ):
                    st.markdown(f"**{engine}** · {plural(len(tokens), 'token')}", width="stretch")
                    if engine == PUBLISHED:
                        st.button(
                            "Switch to this engine",
                            size="small",
                            on_click=picker.use_engine,
                            args=(engine,),
                        )
                differing = [hunk[side] for hunk in hunks]
                look = Look(f"engine_{side}", token_view.style(), 210, engine)
                token_view.draw(token_view.packed_difference(tokens, differing, look, tone))
