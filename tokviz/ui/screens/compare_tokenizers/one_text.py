"""The "One text" tab."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from tokviz import Tokenization, Tokenizer, TokvizError
from tokviz.display.labels import short_names
from tokviz.display.markdown import escape
from tokviz.display.payload import Look, Style
from tokviz.display.scene import Scene
from tokviz.explore.corpus.ranking import ranked, table_of
from tokviz.ui.parts import alerts, charts, grid, token_view, widgets
from tokviz.ui.server import cache, live
from tokviz.ui.shell import fields
from tokviz.wording import plural


def draw(tokenizers: list[Tokenizer], text: str) -> None:
    typed = {fields.TOKENIZERS_TEXT.key: text}
    shown = live.scene(_scene, tokenizers, typed, style=token_view.style())
    results, failures = shown.result
    for failure in dict.fromkeys(failures):
        alerts.error(failure)
    if not results:
        return
    table, keys = ranked(cache.remember(len(text), table_of, results)), list(shown.views)
    left, right = st.columns([6, 5], gap="medium")
    with left, st.container(gap="xsmall"):
        for index in table.index:
            with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
                st.markdown(f"**{escape(results[index].tokenizer.name)}**")
                with st.container(key=f"after_a_pause_{index}", width="content"):
                    st.markdown(" · ".join(_harms(table.loc[index])))
            token_view.draw(shown.views, keys[index])
    if text:
        with right, st.container(key="after_a_pause_ranking"):
            _ranking(table, text)


def _scene(
    tokenizers: Sequence[Tokenizer], typed: live.Typed, style: Style
) -> Scene[tuple[list[Tokenization], list[str]]]:
    """What follows each keystroke. The result is the tokenizations, and any errors."""
    results, failures, views = [], [], dict[str, bytes]()
    text = typed[fields.TOKENIZERS_TEXT.key]
    for number, tokenizer in enumerate(tokenizers):
        try:
            results.append(cache.tokenize(tokenizer, text, add_special_tokens=False))
        except TokvizError as error:
            failures.append(str(error))
        else:
            look = Look(
                f"lineup_{number}", style, 200, f"Tokens of {tokenizer.name}", show_ids=False
            )
            views |= token_view.packed(results[-1], look)
    return Scene((results, failures), views)


def _harms(row: pd.Series) -> list[str]:
    harms = []
    if lost := row["lost_chars"]:
        harms.append(f":red[**loses {plural(lost, 'character')}**]")
    if changed := row["changed_chars"]:
        harms.append(f":red[**strips the accent from {plural(changed, 'character')}**]")
    if others := [change for change in row["changes"].split(", ") if change not in ("", "accents")]:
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
    # With spaces, a heading can wrap.
    table = table.rename(columns=lambda name: name.replace("/", " / "))
    grid.wrapped(table, "The tokenizers, by least harm and then by fewest tokens")
    st.caption(
        "Ranked by harm (⚠) first, because characters that are lost or lose their accent cost "
        "fewer tokens. Special tokens are not added."
    )
