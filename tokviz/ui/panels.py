"""Panels that say more about a tokenization, or about its tokenizer."""

import pandas as pd
import streamlit as st

from tokviz import Tokenization, Tokenizer
from tokviz.analysis import details, snippets
from tokviz.analysis import token_table as tables
from tokviz.core.counts import count
from tokviz.ui import cache, widgets
from tokviz.wording import plural

_LONGEST_SHOWN = 20_000


def table(rows: pd.DataFrame, description: str) -> None:
    st.dataframe(rows, hide_index=True, alt=description, placeholder="")


def counts(result: Tokenization) -> None:
    sizes = cache.remember(len(result.text), count, result)
    per_token = sizes.characters_per_token
    with st.container(gap=None):
        with st.container(horizontal=True, gap="medium"):
            st.metric("Tokens", f"{sizes.tokens:,}", width="content")
            st.metric("Characters", f"{sizes.characters:,}", width="content")
            st.metric(
                "Characters per token", f"{per_token:.2f}" if per_token else None, width="content"
            )
            st.metric("Lost characters", f"{sizes.lost_chars:,}", width="content")
        facts = [
            f"{sizes.inserted:,} added by the tokenizer",
            plural(sizes.bytes, "byte"),
            plural(sizes.words, "word"),
        ]
        if sizes.tokens_per_word is not None:
            facts.append(f"{sizes.tokens_per_word:.2f} tokens per word")
        if sizes.share_of_max_length is not None:
            facts.append(
                f"{sizes.share_of_max_length:.1%} of the {result.tokenizer.max_length:,} maximum"
            )
        st.caption(" · ".join(facts))


def token_table(result: Tokenization) -> None:
    rows = cache.remember(len(result.text), tables.token_table, result)
    with st.container(horizontal=True, gap="xsmall"):
        widgets.download_table(rows, "tokens.csv")
        widgets.download("JSON", lambda: tables.tokens_json(result), "tokens.json")
    table(rows, "Every token")


def round_trip(result: Tokenization) -> None:
    if not result.changes:
        st.success("The IDs decode to exactly this text.", icon=":material/check:")
        return
    st.caption("What the IDs decode to, without the tokens that the tokenizer added")
    st.code(result.decoded[:_LONGEST_SHOWN], language=None, wrap_lines=True, height=120)
    widgets.download("The decoded text", lambda: result.decoded, "decoded.txt")
    rows = cache.remember(len(result.text), details.changes_table, result)
    table(rows, "What decoding changes")


def tokenizer_details(tokenizer: Tokenizer) -> None:
    facts, special = st.columns(2, gap="medium")
    with facts:
        table(details.facts_table(tokenizer), "Facts about the tokenizer")
    with special:
        table(details.special_tokens_table(tokenizer), "Special tokens")


def python_for(result: Tokenization) -> None:
    st.code(snippets.tokenizing(result), wrap_lines=True)
    if len(result.text) > snippets.LONGEST_LITERAL:
        widgets.download(snippets.TEXT_FILE, lambda: result.text, snippets.TEXT_FILE)
