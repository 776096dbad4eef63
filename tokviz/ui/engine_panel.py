"""Both tokenizations, where transformers and the published tokenizer.json disagree."""

import streamlit as st

from tokviz import Tokenization
from tokviz.analysis.compare import Comparison
from tokviz.sources.engines import PUBLISHED, TRANSFORMERS
from tokviz.ui import cache, compare_panels, picker
from tokviz.wording import plural


def draw(result: Tokenization) -> None:
    with st.container():
        if (other := result.published) is None:
            return
        hunks = cache.remember(result.size, Comparison, result, other).hunks
        sides = (TRANSFORMERS, result, 1), (PUBLISHED, other, 0)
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
                compare_panels.draw_differing(
                    tokens, [hunk[side] for hunk in hunks], f"engine_{side}", 210, engine, tone
                )
