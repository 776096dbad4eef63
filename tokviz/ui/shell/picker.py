"""The one choice of tokenizer, in the sidebar and in the URL."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from tokenizers import AddedToken

from tokviz import Tokenizer, TokvizError, add_tokens, settings
from tokviz.display.markdown import escape
from tokviz.sources.engines import ENGINES, TRANSFORMERS
from tokviz.sources.kinds.demo import DEMO
from tokviz.sources.presets import of_the_family, presets
from tokviz.sources.resolve import exists
from tokviz.ui.parts import alerts, uploads, widgets
from tokviz.ui.server import cache, loading
from tokviz.ui.server.loading import Selection
from tokviz.ui.shell import fields, tab
from tokviz.wording import plural

_AUTOMATIC = fields.ENGINE.default
_OPTIONS = ("revision", "subfolder", "engine")
_GATED = " (gated)"  # older URLs may have it after a name
_FITS_THE_BOX = 26  # characters


def draw() -> DeltaGenerator:
    """Returns the place for `describe`, which has to wait until the tokenizer is loaded."""
    query = st.query_params
    if not fields.HAS_CHOSEN.is_set:
        fields.HAS_CHOSEN.set(any(name in query for name in ("tokenizer", *_OPTIONS)))
    default = settings.default_tokenizer()
    offered = {name: name for name in (default, DEMO)} | {
        preset.source: preset.label for preset in presets()
    }
    if fields.DEFAULT_FAILURE.is_set:
        default = DEMO
        if not fields.HAS_CHOSEN.get():
            fields.TOKENIZER.set(DEMO)
    is_uploaded = bool(fields.TOKENIZER_FILES.get())
    with st.container(gap="xsmall"):
        with widgets.heading("Tokenizer"):
            st.menu_button(
                "Presets",
                list(offered),
                format_func=lambda name: escape(offered[name]),
                key=fields.PRESET.key,
                on_click=lambda: choose(fields.PRESET.get()),
                disabled=is_uploaded,
                size="small",
            )
        st.text_input(
            "Tokenizer",
            default,
            key=fields.TOKENIZER.key,
            placeholder="A Hub ID, llama or gpt-5",
            autocomplete="off",
            on_change=_on_choice,
            disabled=is_uploaded,
            label_visibility="collapsed",
            bind="query-params",
        )
    summary = st.container()
    is_open = is_uploaded or any(name in query for name in _OPTIONS)
    with st.expander("Engine, revision, upload", expanded=is_open, type="compact"):
        _more_options()
    badge = st.container()
    if added := _applied_tokens():
        label = f"With {plural(len(added), 'added token')}"
        badge.badge(label, icon=":material/add_circle:", color="orange")
    return summary


def _more_options() -> None:
    st.selectbox(
        "Engine",
        [_AUTOMATIC, *ENGINES],
        key=fields.ENGINE.key,
        help="The library that runs the files. The same model may get different IDs from each.",
        on_change=_on_change,
        bind="query-params",
    )
    for label, field, hint in (
        ("Revision", fields.REVISION, "main"),
        ("Subfolder", fields.SUBFOLDER, "None"),
    ):
        st.text_input(
            label, key=field.key, placeholder=hint, on_change=_on_change, bind="query-params"
        )
    label = "Your own tokenizer's files"
    uploads.choose_several(label, fields.TOKENIZER_FILES, settings.TOKENIZER_BYTES)
    st.caption("Of a GGUF, the start is enough: `head -c 32000000 model.gguf > start.gguf`")
    st.text_input(
        "Your Hub access token",
        key=fields.HUB_TOKEN.key,
        type="password",
        autocomplete="off",
        help="For gated and private models. It is used only for your visit.",
        on_change=fields.FAILED_LOADS.clear,
    )


def describe() -> None:
    """A name that the box cuts off, or stands for, is shown here, also if it did not load."""
    chosen = selection()
    is_another = chosen.name != fields.TOKENIZER.get().strip()
    name = chosen.name if len(chosen.name) > _FITS_THE_BOX or is_another else ""
    facts, notices = ["Uploaded" if chosen.files else escape(name)], list[str]()
    with suppress(TokvizError):  # the page shows it
        loaded = loading.load(chosen)
        if chosen.name != settings.default_tokenizer():
            fields.LOADED_WITH.set([fields.REVISION.get(), fields.SUBFOLDER.get()])
        engine, notices = loaded.origin.engine or "", list(loaded.notices)
        facts += [loaded.backend.algorithm, f"{loaded.vocab_size:,} tokens", engine]
    st.caption(" · ".join(filter(None, facts)))
    for notice in notices:
        alerts.note(notice)


def explain_stand_in() -> None:
    failure = fields.DEFAULT_FAILURE.get()
    if failure and not fields.HAS_CHOSEN.get() and not fields.TOKENIZER_FILES.get():
        alerts.note(
            f"This is demo, a small built-in tokenizer, because the default did not load. {failure}"
        )


def choose(name: str) -> None:
    fields.TOKENIZER.set(name)
    _on_choice()


def _on_choice() -> None:
    """What the model before was loaded with goes. What was typed ahead of the name stays."""
    options = fields.REVISION, fields.SUBFOLDER
    for field, before in zip(options, fields.LOADED_WITH.pop(), strict=False):
        if field.get() == before:
            field.set("")
    use_engine(_AUTOMATIC)


def use_engine(engine: str) -> None:
    fields.ENGINE.set(engine)
    _on_change()


def _on_change() -> None:
    fields.HAS_CHOSEN.set(True)
    tab.forget_uploads([fields.TOKENIZER_FILES])
    fields.FAILED_LOADS.clear()


def selection() -> Selection:
    engine = None if fields.ENGINE.get() == _AUTOMATIC else fields.ENGINE.get()
    if files := fields.TOKENIZER_FILES.get():
        return Selection("", None, engine, tuple(files))
    name = fields.TOKENIZER.get().removesuffix(_GATED).strip() or settings.default_tokenizer()
    revision, subfolder = (
        field.get().strip() or None for field in (fields.REVISION, fields.SUBFOLDER)
    )
    lost = tuple(tab.lost_files(fields.TOKENIZER_FILES))
    return _named(name)._replace(revision=revision, engine=engine, subfolder=subfolder, lost=lost)


def whole_name(name: str) -> str:
    """A family's name stands for its preset, unless a folder has that name."""
    is_a_path = settings.allows_local_files() and exists(name)
    return name if is_a_path else of_the_family(name) or name


def _named(name: str) -> Selection:
    return Selection(whole_name(name), hub_token=fields.HUB_TOKEN.get().strip())


def parameters() -> dict[str, str]:
    """The choice for a link. It names the default too, which may be another one later."""
    name, revision, engine, _, subfolder, *_ = selection()
    given = {"tokenizer": name, "revision": revision, "subfolder": subfolder, "engine": engine}
    return {key: value for key, value in given.items() if value}


def added_tokens() -> list[AddedToken]:
    return [AddedToken(**record) for record in fields.ADDED_TOKENS.get()]


def _applied_tokens() -> list[AddedToken]:
    return added_tokens() if fields.APPLY_ADDED_TOKENS.get() else []


def tokenizer() -> Tokenizer:
    """The chosen tokenizer, with the user's added tokens while those are switched on."""
    base, applied = base_tokenizer(), _applied_tokens()
    try:
        return add_tokens(base, applied) if applied else base
    except TokvizError as error:
        raise TokvizError(
            f"{error} Or switch off “Apply on the other pages”, on the Added tokens page."
        ) from error


def base_tokenizer() -> Tokenizer:
    """The chosen tokenizer. Pages ask after drawing their inputs, which then outlast an error."""
    chosen = selection()
    try:
        return loading.load(chosen)
    except TokvizError as error:
        if fields.HAS_CHOSEN.get() or chosen.files or chosen.lost or chosen.name == DEMO:
            raise
        fields.DEFAULT_FAILURE.set(str(error))
        st.rerun()


def base_loader() -> Callable[[], Tokenizer]:
    """For what outlasts the run, and so must not hold a tokenizer that the cache lets go."""
    return partial(cache.tokenizer, *loading.recipe(selection()))


def other_engines() -> list[str]:
    """Names for the chosen tokenizer under its other engines, which `named` takes."""
    chosen = selection()
    try:
        loaded = loading.load(chosen)
    except TokvizError:
        return []
    current = loaded.origin.engine or TRANSFORMERS
    return [
        f"{chosen.name or 'uploaded'} ({engine})" for engine in loaded.engines if engine != current
    ]


def named(label: str) -> loading.Selection:
    """A name that may end in an engine, as in `openai-community/gpt2 (tokenizer.json)`."""
    chosen = selection()
    for engine in ENGINES:
        if (name := label.removesuffix(f" ({engine})")) != label:
            is_chosen = name == (chosen.name or "uploaded")
            return (chosen if is_chosen else _named(name))._replace(engine=engine)
    return _named(label.strip())
