"""The "Why these tokens" tab."""

import streamlit as st

from tokviz import Tokenization, explain
from tokviz.core.kinds import Kind
from tokviz.core.tokenize import Composite
from tokviz.display.markdown import sentence
from tokviz.display.tables.explanations import stages_table, steps_table
from tokviz.explore.explain.stages import explain_token
from tokviz.ui.parts import alerts, grid
from tokviz.wording import quote

_SHORT = 200


def draw(result: Tokenization, selected: int | None) -> None:
    if selected is None:
        first = result.parts[0][1].text if isinstance(result, Composite) else result.text
        text = first[:_SHORT]
        found = explain(result.tokenizer, text, split_special_tokens=result.split_special_tokens)
        part = "the text" if text == first else f"the first {_SHORT} characters"
        scope = f"For {part}. Select a token above to see its word alone."
    elif result.kinds[selected] == Kind.INSERTED:
        piece = quote(result.tokenizer.piece(result.ids[selected]))
        st.markdown(sentence(f"{piece} is not in the text. The post-processor adds it."))
        return
    else:
        text, found = explain_token(result, selected)
        scope = f"For {quote(text)}, on its own."
    st.markdown(sentence(found.reason))
    alerts.caption(scope)
    grid.table(stages_table(found), "Each stage")
    if found.steps:
        grid.table(steps_table(found), "The model's steps")
