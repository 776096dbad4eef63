"""The "Why these tokens" tab."""

import streamlit as st

from tokviz import Tokenization, explain
from tokviz.analysis.explain.stages import word_of
from tokviz.core.tokenize import Composite
from tokviz.display.markdown import sentence
from tokviz.display.tables.explanations import stages_table, steps_table
from tokviz.ui.parts import alerts, grid
from tokviz.wording import quote

_SHORT = 200


def draw(result: Tokenization, selected: int | None) -> None:
    first = result.parts[0][1].text if isinstance(result, Composite) else result.text
    text = first[:_SHORT] if selected is None else word_of(result, selected)
    found = explain(result.tokenizer, text, split_special_tokens=result.split_special_tokens)
    st.markdown(sentence(found.reason))
    if selected is not None:
        alerts.caption(f"For {quote(text)}, on its own.")
    else:
        part = "the text" if text == first else f"the first {_SHORT} characters"
        st.caption(f"For {part}. Select a token above to see its word alone.")
    grid.table(stages_table(found), "Each stage")
    if found.steps:
        grid.table(steps_table(found), "The model's steps")
