"""The "One text" tab."""

import pandas as pd
import streamlit as st

from tokviz import Tokenization, Tokenizer
from tokviz.display.markdown import escape
from tokviz.ui.parts import alerts, charts, panels, token_view, widgets
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.wording import plural


def draw(tokenizers: list[Tokenizer], text: str) -> None:
    results = []
    for tokenizer in tokenizers:
        with alerts.errors(stop=False):
            results.append(cache.tokenize(tokenizer, text, add_special_tokens=False))
    results.sort(key=lambda result: (result.lost_chars, len(result)))
    left, right = st.columns([6, 5], gap="medium")
    with left, st.container(gap="xsmall"):
        for place, result in enumerate(results):
            st.markdown(f"**{escape(result.tokenizer.name)}**{_loss(result)}")
            token_view.draw(
                result,
                key=f"ranked_{place}",
                name=f"Tokens of {result.tokenizer.name}",
                height=200,
                show_ids=False,
            )
    if results and text:
        with right:
            _ranking(results)


def _loss(result: Tokenization) -> str:
    return (
        f" · :red[**loses {plural(result.lost_chars, 'character')}**]" if result.lost_chars else ""
    )


def _ranking(results: list[Tokenization]) -> None:
    text = results[0].text
    names = [result.tokenizer.name.partition("/")[2] or result.tokenizer.name for result in results]
    if len(set(names)) < len(names):
        names = [result.tokenizer.name for result in results]
    table = pd.DataFrame(
        {
            "tokenizer": names,
            "tokens": map(len, results),
            "lost": [each.lost_chars for each in results],
        }
    )
    counts = table["tokens"].where(table["tokens"] > 0)
    table["chars/token"] = (len(text) / counts).round(2)
    table["bytes/token"] = (len(text.encode()) / counts).round(2)
    chart = fields.TOKENIZERS_CHART
    measure_shown = chart.labels[widgets.choice("Chart", chart, hide_label=True)]
    labels = [
        f"{name} ({lost:,} lost)" if lost else name
        for name, lost in zip(names, table["lost"], strict=True)
    ]
    charts.bars(
        table.assign(tokenizer=labels),
        "tokenizer",
        measure_shown,
        f"Each tokenizer's {measure_shown}",
        "lost",
    )
    panels.table(table, "The tokenizers, by least loss and then by fewest tokens")
    st.caption(
        "Ranked by loss first: text that is lost costs no tokens. Special tokens are not added."
    )
