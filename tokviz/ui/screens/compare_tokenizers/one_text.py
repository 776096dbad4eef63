"""The "One text" tab."""

import pandas as pd
import streamlit as st

from tokviz import Tokenizer
from tokviz.analysis.corpus.ranking import ranked, table_of
from tokviz.display.labels import short_names
from tokviz.display.markdown import escape
from tokviz.ui.parts import alerts, charts, grid, token_view, widgets
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.wording import plural


def draw(tokenizers: list[Tokenizer], text: str) -> None:
    results = []
    for tokenizer in tokenizers:
        with alerts.errors(stop=False):
            results.append(cache.tokenize(tokenizer, text, add_special_tokens=False))
    if not results:
        return
    table = ranked(cache.remember(len(text), table_of, results))
    left, right = st.columns([6, 5], gap="medium")
    with left, st.container(gap="xsmall"):
        for place, index in enumerate(table.index):
            name = results[index].tokenizer.name
            st.markdown(" · ".join([f"**{escape(name)}**", *_harms(table.loc[index])]))
            token_view.draw(
                results[index],
                key=f"ranked_{place}",
                name=f"Tokens of {name}",
                height=200,
                show_ids=False,
            )
    if text:
        with right:
            _ranking(table, text)


def _harms(row: pd.Series) -> list[str]:
    harms = []
    if lost := row["lost_chars"]:
        harms.append(f":red[**loses {plural(lost, 'character')}**]")
    if changed := row["changed_chars"]:
        harms.append(f":red[**strips the accent from {plural(changed, 'character')}**]")
    if others := [each for each in row["changes"].split(", ") if each not in ("", "accents")]:
        harms.append(f":gray[changes {', '.join(others)}]")
    return harms


def _ranking(ranking: pd.DataFrame, text: str) -> None:
    counts = ranking["tokens"].where(ranking["tokens"] > 0)
    table = pd.DataFrame(
        {
            "tokenizer": short_names(ranking["tokenizer"].tolist()),
            "tokens": ranking["tokens"],
            "lost": ranking["lost_chars"],
            "changed": ranking["changed_chars"],
            "chars/token": (len(text) / counts).round(2),
            "bytes/token": (len(text.encode()) / counts).round(2),
        }
    )
    chart = fields.TOKENIZERS_CHART
    measure = chart.labels[widgets.choice("Chart", chart, hide_label=True)]
    bars = table.assign(harm=table["lost"] + table["changed"])
    bars["tokenizer"] = bars["tokenizer"].mask(bars["harm"] > 0, "⚠ " + bars["tokenizer"])
    charts.bars(bars, "tokenizer", measure, f"Each tokenizer's {measure}", "harm")
    grid.table(table, "The tokenizers, by least harm and then by fewest tokens")
    st.caption(
        "Ranked by harm (⚠) first, because characters that are lost or lose their accent cost "
        "fewer tokens. Special tokens are not added."
    )
