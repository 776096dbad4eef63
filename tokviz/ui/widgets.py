"""Streamlit's widgets, as every page uses them. Their values outlast a change of page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz.analysis.spreadsheet import to_csv
from tokviz.ui import components, messages

Inputs = Mapping[str, object]

_MOST_KEPT = 4


def live_area(
    label: str, key: str, default: str, height: int | Literal["stretch"], placeholder: str = ""
) -> str:
    """A text area that reruns the page on each keystroke and keeps its text between pages."""
    st.session_state.setdefault(key, default)
    return st.text_area(
        label,
        key=key,
        height=height,
        placeholder=placeholder,
        label_visibility="collapsed",
        persist_state="session",
    )


def switch(label: str, key: str, default: bool = False, help: str | None = None) -> bool:
    st.session_state.setdefault(key, default)
    return st.toggle(label, key=key, help=help, persist_state="session")


def heading(label: str) -> DeltaGenerator:
    """A title, and beside it a row for the input's buttons."""
    row = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    row.markdown(f"**{label}**", width="stretch")
    return row


def example_menu(key: str, choices: Mapping[str, Inputs]) -> None:
    """Each choice sets some inputs, by their keys."""
    state = st.session_state
    offered = dict(choices)
    for age, inputs in enumerate(state.get(f"{key}_own", [])):
        offered[f"Your own input, {age} before that" if age else "Back to your own input"] = inputs

    def choose() -> None:
        replace_inputs(key, offered[state[key]], choices)

    st.menu_button("Examples", list(offered), key=key, on_click=choose, size="small")


def replace_inputs(menu_key: str, inputs: Inputs, examples: Mapping[str, Inputs]) -> None:
    """What the user typed there is kept, and the example menu offers it back."""
    state = st.session_state
    current, own = {name: state.get(name) for name in inputs}, state.get(f"{menu_key}_own", [])
    is_known = current in [*examples.values(), *own, state.get(f"{menu_key}_given")]
    if any(current.values()) and not is_known:
        state[f"{menu_key}_own"] = [current, *own][:_MOST_KEPT]
    state[f"{menu_key}_given"] = inputs
    state.update(inputs)


def choice(label: str, key: str, options: Sequence[str], *, hide_label: bool = False) -> str:
    if st.session_state.get(key) not in options:
        st.session_state[key] = options[0]
    chosen = st.segmented_control(
        label,
        options,
        key=key,
        required=True,
        size="small",
        label_visibility="collapsed" if hide_label else "visible",
        persist_state="session",
    )
    return chosen or options[0]


def download(label: str, content: str | Callable[[], bytes | str], file_name: str) -> None:
    """The file is made on the click, not on every keystroke.

    Streamlit keeps a function for as long as the page is open. One that holds a tokenizer would
    keep it in memory after the cache has let it go.
    """
    make = content.encode if isinstance(content, str) else content
    st.download_button(
        label, make, file_name, on_click="ignore", icon=":material/download:", size="small"
    )


def copy_button(label: str, text: str) -> None:
    data = {"label": label, "text": text}
    # In a dialog, Tab does not reach into a shadow root.
    components.mount("copy_button", is_isolated=False, key=label, data=data, width="content")


def download_table(table: pd.DataFrame, file_name: str) -> None:
    download("CSV", lambda: to_csv(table), file_name)


def select(
    label: str, key: str, options: Sequence[str], default: int = 0, *, hide_label: bool = False
) -> str:
    if st.session_state.get(key) not in options:
        st.session_state[key] = options[min(default, len(options) - 1)]
    visibility: Literal["collapsed", "visible"] = "collapsed" if hide_label else "visible"
    return st.selectbox(
        label, options, key=key, label_visibility=visibility, persist_state="session"
    )


def number(label: str, key: str, default: int, most: int, help: str | None = None) -> int:
    if not 1 <= st.session_state.get(key, 0) <= most:
        st.session_state[key] = default
    return int(
        st.number_input(label, 1, most, key=key, help=help, width=200, persist_state="session")
    )


def tabs(key: str, panels: Mapping[str, Callable[[], object]]) -> None:
    """Only the open tab is worked out."""
    if key in st.session_state and st.session_state[key] not in panels:
        del st.session_state[key]
    for tab, draw in zip(
        st.tabs(list(panels), key=key, on_change="rerun"), panels.values(), strict=True
    ):
        if tab.open:
            with tab, messages.errors():
                draw()


def several(label: str, key: str, options: Sequence[str]) -> list[str]:
    state = st.session_state
    if not set(state.get(key, [])) <= set(options):
        state[key] = [each for each in state[key] if each in options]
    return st.multiselect(label, options, key=key, placeholder="Any", persist_state="session")
