"""Tokens that the model hardly learnt, marked in the text once their scores have been read."""

import streamlit as st

from tokviz import Tokenization, Tokenizer
from tokviz.ui.examples.texts import BARELY_TRAINED, TEXTS
from tokviz.ui.parts import alerts, scores
from tokviz.ui.server import loading
from tokviz.ui.shell import fields, picker
from tokviz.weights.embeddings import Embeddings
from tokviz.wording import listing, quote


def embeddings() -> Embeddings | None:
    """The page never waits for scores, unless its example is about them."""
    selection = picker.selection()
    with st.container():
        if fields.TEXT.get() == TEXTS[BARELY_TRAINED]:
            return scores.read_or_offer(selection)
        return loading.scores(selection).embeddings if loading.has_scores(selection) else None


def ids(read: Embeddings | None, tokenizer: Tokenizer) -> frozenset[int]:
    return read.barely_trained(tokenizer.backend.added) if read else frozenset()


def explain(read: Embeddings | None, marked: frozenset[int], result: Tokenization) -> None:
    with st.container():
        if read and (found := sorted(marked.intersection(result.ids))):
            texts = (data.decode(errors="replace") for data in result.tokenizer.token_bytes(found))
            alerts.caption(
                f"Barely trained: {listing(map(quote, texts), 8)}. The model may skip, misread or "
                f"fail to repeat such a token. {read.method}"
            )
        elif read and fields.TEXT.get() == TEXTS[BARELY_TRAINED]:
            st.caption("This model learnt all of these tokens. Vocabulary lists its least trained.")
