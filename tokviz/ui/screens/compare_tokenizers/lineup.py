"""Which tokenizers are compared."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from tokviz import Tokenizer, TokvizError, settings
from tokviz.sources.presets import presets
from tokviz.ui.parts import alerts
from tokviz.ui.server import loading, memory
from tokviz.ui.shell import fields, picker
from tokviz.wording import quote

_OTHERS = ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"]
_MOST = 6
_TYPED = fields.OTHER_TOKENIZERS.companion("typed")


def choose() -> list[str]:
    field = fields.OTHER_TOKENIZERS
    if not field.is_set:
        field.set(list(filter(settings.is_allowed, _OTHERS)))
    labels = {preset.source: preset.label for preset in presets()}
    offered = [*field.get(), *picker.other_engines(), *labels]
    chosen, typed = st.columns([5, 2])
    # Nothing is typed into the list, where Enter would take a similar name in place of the typed.
    names = chosen.multiselect(
        "Compare the sidebar's tokenizer with",
        list(dict.fromkeys(offered)),
        format_func=lambda name: labels.get(name, name),
        key=field.key,
        max_selections=_MOST - 1,
        filter_mode=None,
        select_all=False,
        wrap=True,
        placeholder="Choose presets",
        persist_state="session",
    )
    # A form empties its box at once. A run would be too late for the next name.
    form = typed.form("add_another", clear_on_submit=True, border=False)
    with form.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        st.text_input("Add another", key=_TYPED.key, placeholder="A Hub ID", autocomplete="off")
        st.form_submit_button("Add", on_click=_add_typed)
    with st.container():
        alerts.show_kept(_TYPED)
    return names


def _add_typed() -> None:
    with alerts.errors_kept(_TYPED):
        for typed in (_TYPED.get() or "").split(","):
            names, name = fields.OTHER_TOKENIZERS.get(), picker.whole_name(typed.strip())
            if not name or name in names:
                continue
            if len(names) >= _MOST - 1:
                raise TokvizError(
                    f"{quote(name, 80)} was not added, because the list is full. Remove one first."
                )
            fields.OTHER_TOKENIZERS.set([*names, name])


def load_all(names: list[str]) -> list[Tokenizer]:
    """The sidebar's comes first, with and without the added tokens.

    One that fails shows its error, once, and the others carry on.
    """
    loaded: dict[str, Tokenizer] = {}
    failures: dict[str, TokvizError] = {}
    loaders: list[Callable[[], Tokenizer]] = [picker.tokenizer, picker.base_tokenizer]
    loaders += [partial(_load_if_there_is_room, name, loaded.values()) for name in names]
    for load in loaders:
        try:
            tokenizer = load()
            loaded.setdefault(tokenizer.name, tokenizer)
        except TokvizError as error:
            failures.setdefault(str(error), error)
    with st.container():
        for failure in failures.values():
            alerts.show(failure)
    if not loaded:
        raise alerts.PageStopped
    return list(loaded.values())


def _load_if_there_is_room(name: str, beside: Iterable[Tokenizer]) -> Tokenizer:
    """If they did not all fit in the cache, each edit would load them all again."""
    sizes = fields.TOKENIZER_SIZES
    if name in sizes.get():  # so that one which is known not to fit is not loaded again
        _check_room(name, beside)
    tokenizer = loading.load(picker.named(name))
    sizes.set(sizes.get() | {name: memory.estimate(tokenizer)})
    _check_room(name, beside)
    return tokenizer


def _check_room(name: str, beside: Iterable[Tokenizer]) -> None:
    if others := [other for other in beside if other.name != name and not other.origin.added]:
        needed = sum(map(memory.estimate, others)) + fields.TOKENIZER_SIZES.get()[name]
        subject = f"With {quote(name, 80)}, the tokenizers' memory"
        settings.CACHE_BYTES.check(needed, subject, "Compare fewer or smaller ones")
