"""The one choice of tokenizer, in the sidebar and in the URL."""

from contextvars import ContextVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenizer, TokvizError, settings
from tokviz.sources import DEMO
from tokviz.sources.presets import PRESETS
from tokviz.ui import cache, messages

_GATED = " (gated)"

_summary: ContextVar[DeltaGenerator | None] = ContextVar("tokenizer_summary")


def draw() -> None:
    state = st.session_state
    state.setdefault("has_chosen", "tokenizer" in st.query_params or "revision" in st.query_params)
    default = settings.default_tokenizer()
    labels = [preset.source + _GATED * preset.gated for preset in PRESETS]
    current = state.get("tokenizer") or st.query_params.get("tokenizer") or default
    labels = [name for name in dict.fromkeys([current, default]) if name not in labels] + labels
    if "default_failure" in state:
        default = DEMO
        if not state["has_chosen"]:
            state["tokenizer"] = DEMO
    st.selectbox(
        "Tokenizer",
        labels,
        labels.index(default),
        key="tokenizer",
        help="Choose a preset, or type any Hub ID or URL and press Enter.",
        on_change=_on_choice,
        accept_new_options=True,
        bind="query-params",
    )
    _summary.set(st.container())
    with st.expander("Revision", expanded=bool(st.query_params.get("revision")), type="compact"):
        st.text_input(
            "Branch, tag or commit",
            key="revision",
            placeholder="main",
            on_change=_on_revision,
            bind="query-params",
        )


def explain_stand_in() -> None:
    state = st.session_state
    if "default_failure" in state and not state["has_chosen"]:
        messages.note(
            "This is demo, a small built-in tokenizer, because the default did not load. "
            + state["default_failure"]
        )


def _on_choice() -> None:
    state = st.session_state
    state["tokenizer"] = (state["tokenizer"] or DEMO).removesuffix(_GATED)
    state["revision"] = ""  # it belonged to the model before
    _on_revision()


def _on_revision() -> None:
    st.session_state["has_chosen"] = True
    messages.forget_failures()


def load(name: str, revision: str | None = None) -> Tokenizer:
    failures = messages.failures()
    if (name, revision) not in failures:
        try:
            return cache.tokenizer(name, revision)
        except TokvizError as error:
            failures[name, revision] = str(error)
    raise messages.Retryable(failures[name, revision])


def tokenizer() -> Tokenizer:
    """The chosen tokenizer. Pages ask after drawing their inputs, which then outlast an error."""
    state = st.session_state
    name = state["tokenizer"].removesuffix(_GATED).strip()
    try:
        loaded = load(name, state["revision"].strip() or None)
    except TokvizError as error:
        if state["has_chosen"] or name == DEMO:
            raise
        state["default_failure"] = str(error)
        st.rerun()
    if summary := _summary.get():
        summary.caption(f"{loaded.backend.algorithm} · {loaded.vocab_size:,} tokens")
        _summary.set(None)
    return loaded
