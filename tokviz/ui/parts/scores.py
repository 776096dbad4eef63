"""The button that fetches a model's embeddings. Nothing is fetched without it."""

import streamlit as st

from tokviz.ui.parts import alerts
from tokviz.ui.server import loading
from tokviz.ui.server.loading import Selection
from tokviz.weights.embeddings import Embeddings
from tokviz.weights.files import megabytes


def fetch_button(size: int, selection: Selection, base: Selection | None = None) -> None:
    st.button(
        f"Read the embeddings ({megabytes(size)})",
        icon=":material/cloud_download:",
        help="Fetch only the embeddings from the Hub, to find tokens that were never trained.",
        on_click=loading.ask_for_weights,
        args=(selection, base),
    )


def read_or_offer(selection: Selection) -> Embeddings | None:
    """Those with scores. Otherwise it draws the button, or says why there are none."""
    embeddings, unfetched, problem = loading.scores(selection)
    if embeddings and embeddings.reference:
        return embeddings
    if unfetched:
        fetch_button(unfetched, selection)
    if embeddings or problem:
        alerts.caption(embeddings.method if embeddings else problem)
    return None
