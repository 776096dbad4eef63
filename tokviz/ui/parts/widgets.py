"""Streamlit's widgets, as every page uses them. Their values outlast a change of page.

Each gets its value as its default too. After a cut connection the browser may build the page anew,
and a widget then starts from its default, and sends that to the server.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz.display.spreadsheet import to_csv
from tokviz.ui.parts import alerts, components
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Choice, Field

_MOST_TOKENS_UNASKED = 100_000


def live_area(
    label: str, field: Field[str], height: int | Literal["stretch"], placeholder: str = ""
) -> str:
    """A text area whose results follow the typing."""
    return st.text_area(
        label,
        key=field.for_widget(),
        height=height,
        placeholder=placeholder,
        label_visibility="collapsed",
        persist_state="session",
    )


def line(label: str, field: Field[str], placeholder: str, **options: Any) -> str:
    options |= {"key": field.key, "placeholder": placeholder, "persist_state": "session"}
    return str(st.text_input(label, field.get(), **options))


def bound(
    label: str,
    box: Field[str],
    value: str,
    store: Callable[[str], None],
    is_shown: Callable[[str], bool] = lambda text: False,
) -> dict[str, Any]:
    """The arguments of a box that edits a part of another field, whose `value` it shows.

    `is_shown` says whether a text is another spelling of that value.
    """
    unsent = fields.UNSENT.get()
    # A new session calls no callback for what was typed while there was none.
    if (typed := unsent.get(label, unsent.get(box.key, value))) != value:
        store(value := typed)
        box.set(value)
    elif box.is_set and not (box.get() == value or is_shown(box.get())):
        box.set(value)
    # As its default too. A value that is only set is sent once, and a rerun can displace that.
    return {"label": label, "key": box.key, "value": value, "on_change": lambda: store(box.get())}


def unsent_out_of_sight(is_of_the_box: Callable[[str], bool]) -> list[str]:
    """What no session has heard of, in boxes of a view that has been left. The tab lets it go."""
    unsent = {name: text for name, text in fields.UNSENT.get().items() if is_of_the_box(name)}
    fields.RESTORED.set([*fields.RESTORED.get(), *unsent])
    return list(unsent.values())


def switch(label: str, field: Field[bool], help: str | None = None) -> bool:
    return st.toggle(label, field.get(), key=field.key, help=help, persist_state="session")


def is_wanted(tokens: int, label: str, field: Field[bool]) -> bool:
    """Whether to draw a part of the page. For many `tokens`, that takes a switch."""
    return tokens <= _MOST_TOKENS_UNASKED or switch(label, field, "It slows each edit.")


def heading(label: str) -> DeltaGenerator:
    """A title, and beside it a row for the input's buttons."""
    row = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    row.markdown(f"**{label}**", width="stretch")
    return row


def choice(label: str, field: Choice, *, hide_label: bool = False) -> str:
    """Returns the name of the chosen option."""
    st.segmented_control(
        label,
        list(field.labels.values()),
        default=field.labels[field.get()],
        key=field.key,
        required=True,
        size="small",
        label_visibility="collapsed" if hide_label else "visible",
        persist_state="session",
    )
    return field.get()


def select(
    label: str,
    field: Field[str],
    options: Sequence[str],
    default: str | None = None,
    *,
    hide_label: bool = False,
) -> str:
    """For options that depend on the input. With no `default` among them, it is the first."""
    if field.get() not in options:
        field.set(default if default is not None and default in options else options[0])
    index = options.index(field.get())
    visibility: Literal["collapsed", "visible"] = "collapsed" if hide_label else "visible"
    return st.selectbox(
        label, options, index, key=field.key, label_visibility=visibility, persist_state="session"
    )


def several(label: str, field: Field[list[str]], options: Sequence[str]) -> list[str]:
    if not set(field.get()) <= set(options):
        field.set([option for option in field.get() if option in options])
    return st.multiselect(
        label, options, field.get(), key=field.key, placeholder="Any", persist_state="session"
    )


def number(
    label: str, field: Field[int], most: int, least: int = 1, help: str | None = None
) -> int:
    if not least <= field.get() <= most:
        field.clear()
    options: dict[str, Any] = {"key": field.for_widget(), "width": 200, "persist_state": "session"}
    return int(st.number_input(label, least, most, max(field.get(), least), help=help, **options))


def tabs(field: Choice, **panels: Callable[[], object]) -> None:
    """`panels` has a function for each option's name. Only that of the open tab is called."""
    drawn = st.tabs(list(field.labels.values()), key=field.key, on_change="rerun")
    for tab, name in zip(drawn, field.labels, strict=True):
        if tab.open:
            with tab, alerts.errors():
                panels[name]()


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
    components.mount(
        components.ASSETS / "copy_button", is_isolated=False, key=label, data=data, width="content"
    )


def download_table(table: pd.DataFrame, file_name: str) -> None:
    download("CSV", lambda: to_csv(table), file_name)
