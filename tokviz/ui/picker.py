"""The one choice of tokenizer, in the sidebar and in the URL."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenizer, TokvizError, add_tokens, settings
from tokviz.sources import DEMO
from tokviz.sources.engines import ENGINES, TRANSFORMERS
from tokviz.sources.presets import presets
from tokviz.ui import cache, loading, messages, token_editor, uploads
from tokviz.ui.loading import Choice

AUTOMATIC = "default"
_GATED = " (gated)"
_FITS_THE_BOX = 26  # characters

_summary: ContextVar[DeltaGenerator | None] = ContextVar("tokenizer_summary")


def draw() -> None:
    state, query = st.session_state, st.query_params
    state.setdefault(
        "has_chosen", any(name in query for name in ("tokenizer", "revision", "engine"))
    )
    default = settings.default_tokenizer()
    current = state.get("tokenizer") or query.get("tokenizer") or default
    labels = [preset.source + _GATED * preset.gated for preset in presets()]
    labels = [
        name for name in dict.fromkeys([current, default, DEMO]) if name not in labels
    ] + labels
    if "default_failure" in state:
        default = DEMO
        if not state["has_chosen"]:
            state["tokenizer"] = DEMO
    is_uploaded = bool(uploads.kept("tokenizer_files"))
    st.selectbox(
        "Tokenizer",
        labels,
        labels.index(default),
        key="tokenizer",
        help="Choose a preset, or type any Hub ID or URL and press Enter.",
        on_change=_on_choice,
        accept_new_options=True,
        disabled=is_uploaded,
        bind="query-params",
    )
    _summary.set(st.container())
    is_open = is_uploaded or "revision" in query or "engine" in query
    with st.expander("Engine, revision, upload", expanded=is_open, type="compact"):
        _more_options()


def _more_options() -> None:
    st.selectbox(
        "Engine",
        [AUTOMATIC, *ENGINES],
        key="engine",
        help="The library that runs the files. The same model may get different IDs from each.",
        on_change=_on_change,
        bind="query-params",
    )
    st.text_input(
        "Revision", key="revision", placeholder="main", on_change=_on_change, bind="query-params"
    )
    uploads.choose(
        "Your own tokenizer's files",
        "tokenizer_files",
        several=True,
        limit=settings.TOKENIZER_BYTES,
    )
    st.text_input(
        "Your Hub access token",
        key="hub_token",
        type="password",
        autocomplete="off",
        help="For gated and private models. It is used for your visit alone.",
        on_change=messages.forget_failures,
    )


def explain_stand_in() -> None:
    state = st.session_state
    if (
        "default_failure" in state
        and not state["has_chosen"]
        and not uploads.kept("tokenizer_files")
    ):
        messages.note(
            "This is demo, a small built-in tokenizer, because the default did not load. "
            + state["default_failure"]
        )


def _on_choice() -> None:
    state = st.session_state
    state["tokenizer"] = (state["tokenizer"] or DEMO).removesuffix(_GATED)
    state["revision"] = ""  # it belonged to the model before
    use_engine(AUTOMATIC)


def use_engine(engine: str) -> None:
    st.session_state["engine"] = engine
    _on_change()


def _on_change() -> None:
    st.session_state["has_chosen"] = True
    messages.forget_failures()


def _chosen() -> Choice:
    state = st.session_state
    engine = None if state["engine"] == AUTOMATIC else state["engine"]
    if files := uploads.kept("tokenizer_files"):
        return Choice("", None, engine, tuple(files))
    return Choice(
        state["tokenizer"].removesuffix(_GATED).strip(), state["revision"].strip() or None, engine
    )


def parameters() -> dict[str, str]:
    """The choice for a link. It names the default too, which may be another one later."""
    name, revision, engine, _ = _chosen()
    given = {"tokenizer": name, "revision": revision, "engine": engine}
    return {key: value for key, value in given.items() if value}


def tokenizer() -> Tokenizer:
    """The chosen tokenizer, with the user's added tokens while those are switched on."""
    base, applied = base_tokenizer(), token_editor.applied()
    try:
        return add_tokens(base, applied) if applied else base
    except TokvizError as error:
        raise TokvizError(
            f"{error} Or switch off “Apply on the other pages”, on the Added tokens page."
        ) from error


def base_tokenizer() -> Tokenizer:
    """The chosen tokenizer. Pages ask after drawing their inputs, which then outlast an error."""
    state, chosen = st.session_state, _chosen()
    try:
        loaded = loading.load(chosen)
    except TokvizError as error:
        if state["has_chosen"] or chosen.files or chosen.name == DEMO:
            raise
        state["default_failure"] = str(error)
        st.rerun()
    if summary := _summary.get():
        facts = [
            chosen.files and "Uploaded",
            len(chosen.name) > _FITS_THE_BOX and messages.escape(chosen.name.rpartition("/")[2]),
            loaded.backend.algorithm,
            f"{loaded.vocab_size:,} tokens",
            loaded.origin.engine,
        ]
        summary.caption(" · ".join(str(fact) for fact in facts if fact))
        _summary.set(None)
    return loaded


def base_loader() -> Callable[[], Tokenizer]:
    """For what outlasts the run, and so must not hold a tokenizer that the cache lets go."""
    return partial(cache.tokenizer, *loading.recipe(_chosen()))


def other_engines() -> list[str]:
    """Names for the chosen tokenizer under its other engines, which `load_named` takes."""
    chosen = _chosen()
    try:
        loaded = loading.load(chosen)
    except TokvizError:
        return []
    current = loaded.origin.engine or TRANSFORMERS
    return [
        f"{chosen.name or 'uploaded'} ({engine})" for engine in loaded.engines if engine != current
    ]


def load_named(label: str) -> Tokenizer:
    """A name that may end in an engine, as in `openai-community/gpt2 (tokenizer.json)`."""
    chosen = _chosen()
    for engine in ENGINES:
        if (name := label.removesuffix(f" ({engine})")) != label:
            is_chosen = name == (chosen.name or "uploaded")
            return loading.load(
                chosen._replace(engine=engine) if is_chosen else Choice(name, None, engine)
            )
    return loading.load(Choice(label.strip()))
