"""Panels that say more about a tokenization, or about its tokenizer."""

from collections.abc import Iterable, Mapping
from functools import partial

import streamlit as st

from tokviz import Tokenization, Tokenizer
from tokviz.core.counts import count
from tokviz.core.tokenize import Composite
from tokviz.display import snippets
from tokviz.display.scene import Figure, figure_text
from tokviz.display.spreadsheet import to_csv
from tokviz.display.tables.tokenizers import changes_table, facts_table, special_tokens_table
from tokviz.display.tables.tokens import TokenColumns
from tokviz.ui.parts import grid, widgets
from tokviz.ui.server import cache
from tokviz.ui.shell import fields
from tokviz.wording import plural

_LONGEST_SHOWN = 20_000

VERDICTS = {True: "✓ Yes", False: "✗ No", None: "Does not apply"}
_COLOURS = dict(zip(VERDICTS.values(), ("green", "red", "gray"), strict=True))


def plain_text(text: str, file_name: str) -> None:
    """To read, to copy and to download. A long one is not shown."""
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        widgets.download(file_name, text, file_name)
        if len(text) > _LONGEST_SHOWN:
            return
        widgets.copy_button("Copy", text)
    st.code(f"\n{text}\n", language=None, wrap_lines=True)  # it takes a newline off each end


def python(code: str) -> None:
    st.code(code, wrap_lines=True)
    widgets.copy_button("Copy the code", code)


def figures(
    values: Mapping[str, Figure],
    labels: Iterable[str] | None = None,
    helps: Mapping[str, str] | None = None,
) -> None:
    """A row of large figures: all, or those with these `labels`."""
    with st.container(horizontal=True, gap="medium", width="content"):
        for label in labels or values:
            text = figure_text(values[label])
            shown = f":{_COLOURS[text]}[{text}]" if text in _COLOURS else text
            st.metric(label, shown, width="content", help=(helps or {}).get(label))


def counts(result: Tokenization, main_figures: Mapping[str, Figure]) -> None:
    sizes = cache.remember(result.size, count, result)
    with st.container(gap=None):
        figures(main_figures)
        facts = [
            f"{sizes.inserted:,} added by the tokenizer",
            plural(sizes.bytes, "byte"),
            plural(sizes.words, "word"),
        ]
        if sizes.tokens_per_word is not None:
            facts.append(f"{sizes.tokens_per_word:.2f} tokens per word")
        if sizes.share_of_max_length is not None:
            facts.append(
                f"{sizes.share_of_max_length:.1%} of the maximum of {result.tokenizer.maximum}"
            )
        st.caption(" · ".join(facts))


def token_table(result: Tokenization, labels: list[int] | None = None) -> None:
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        label = "Show this long table, and add word and type IDs to the downloads"
        is_shown = widgets.is_wanted(len(result), label, fields.LONG_TABLE)
        columns = cache.remember(result.size, TokenColumns, result, labels, with_words=is_shown)
        widgets.download("CSV", lambda: to_csv(columns.table()), "tokens.csv")
        widgets.download("JSON", columns.to_json, "tokens.json")
    if is_shown:
        grid.table(columns.table(), "Every token")


def round_trip(result: Tokenization) -> None:
    if not result.changes:
        st.success("The IDs decode to exactly this text.", icon=":material/check:")
        return
    st.caption("What the IDs decode to, without the tokens that the tokenizer added")
    plain_text(result.decoded, "decoded.txt")
    rows = cache.remember(result.size, changes_table, result)
    grid.table(rows, "What decoding changes")


def tokenizer_details(tokenizer: Tokenizer) -> None:
    facts, special = st.columns(2, gap="medium")
    with facts:
        grid.table(facts_table(tokenizer), "Facts about the tokenizer")
    with special:
        grid.table(special_tokens_table(tokenizer), "Special tokens")


def python_for(result: Tokenization) -> None:
    python(snippets.tokenizing(result))
    text = str(result.inputs.text) if isinstance(result, Composite) else result.text
    if len(text) > snippets.LONGEST_LITERAL:
        widgets.download(snippets.TEXT_FILE, text, snippets.TEXT_FILE)


def python_for_ids(tokens: Tokenization, skip_special_tokens: bool) -> None:
    python(snippets.decoding(tokens, skip_special_tokens))
    if len(tokens) > snippets.LONGEST_LITERAL:
        widgets.download(snippets.IDS_FILE, partial(str, tokens.ids), snippets.IDS_FILE)
