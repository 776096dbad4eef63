"""The "Why these tokens" tab."""

import pandas as pd
import streamlit as st

from tokviz import Tokenization, explain
from tokviz.analysis.explain import word_of
from tokviz.analysis.model_steps import Merge, Step
from tokviz.ui import messages, panels
from tokviz.wording import quote

_SHORT = 200


def draw(result: Tokenization, selected: int | None) -> None:
    text = result.text[:_SHORT] if selected is None else word_of(result, selected)
    found = explain(result.tokenizer, text, split_special_tokens=result.split_special_tokens)
    if selected is not None:
        st.caption(messages.sentence(f"For {quote(text)}, on its own."))
    else:
        part = "the text" if text == result.text else f"the first {_SHORT} characters"
        st.caption(f"For {part}. Select a token above to see its word alone.")
    stages = [
        (stage.name, stage.components, " ".join(quote(part, _SHORT) for part in stage.output))
        for stage in found.stages
    ]
    panels.table(pd.DataFrame(stages, columns=["stage", "components", "output"]), "Each stage")
    if found.steps:
        panels.table(pd.DataFrame(map(_row, found.steps)), "The model's steps")


def _row(step: Step) -> dict[str, object]:
    if isinstance(step, Merge):
        merge = f"{step.left} + {step.right}"
        return {
            "word": step.word,
            "rank": step.rank,
            "merge": merge,
            "gives": " · ".join(step.pieces),
        }
    names = {
        "rest": "left to match",
        "tried": "longer pieces tried",
        "score": "score (log probability)",
    }
    return {names.get(name, name): value for name, value in step._asdict().items()}
