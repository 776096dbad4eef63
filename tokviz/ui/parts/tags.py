"""Each token with its tag, in words, as colour alone cannot tell many classes apart."""

from collections.abc import Sequence

import streamlit as st

from tokviz import Tokenization
from tokviz.display.markdown import escape
from tokviz.wording import visible

_MOST_SHOWN = 300


def draw(tokens: Tokenization, tags: Sequence[str | None]) -> None:
    pieces = map(tokens.tokenizer.piece, tokens.ids)
    shown = [
        f"{escape(visible(piece))}\u00a0:gray-background[{escape(visible(tag))}]"
        for piece, tag in zip(pieces, tags, strict=False)
        if tag
    ]
    with st.container():
        if shown:
            st.markdown(" ".join(shown[:_MOST_SHOWN]) + (" …" if shown[_MOST_SHOWN:] else ""))
