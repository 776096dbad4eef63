"""The server's side of the tab, which owns the inputs: restoring them, and what it should keep.

The tab's side is assets/page_script/3_tab.js.
"""

from contextlib import suppress
from typing import Any

import streamlit as st

from tokviz import TokvizError
from tokviz.display.markdown import sentence
from tokviz.ui.parts import components, example_menu
from tokviz.ui.shell import fields, links
from tokviz.ui.shell.state import Field, Uploads
from tokviz.wording import listing, quote

_LONGEST_SENT = 200_000  # characters. The tab keeps a longer text itself, as it is typed.


def listen() -> None:
    """Before any field is drawn. A callback would not be called in a new session's first run."""
    folder, handle = components.ASSETS / "page_script", fields.LIVE_HANDLE.get()
    sync = components.mount(
        folder,
        is_isolated=False,
        key="page_script",
        data=handle,
        height=0,
        on_sync_change=lambda: None,
    ).sync
    fields.UNSENT.clear()
    fields.REVISION_OF_TAB.clear()  # it counts only if this run gets to its end
    with suppress(TokvizError, KeyError, TypeError, ValueError, AttributeError):
        fields.REVISION_OF_TAB.set(str(sync["revision"]))
        if sync["restore"].get("session") != handle:
            _restore(sync["restore"])


def _restore(kept: dict[str, Any]) -> None:
    """A link, and a widget that has been used since, are newer than what the tab has kept."""
    typed = {
        key: text
        for key, text in kept["unsent"].items()
        if key in links.KEPT and links.KEPT[key].accepts(text)
    }
    fields.RESTORED.set(list(typed))
    if not fields.LINKED.is_set:
        fields.UNSENT.set(
            {key: text for key, text in kept["unsent"].items() if isinstance(text, str)}
        )
    older = links.checked(kept["fields"], kept["version"], links.KEPT)
    inputs = older | links.checked(typed, links.VERSION, links.KEPT)
    displaced = {key: inputs.pop(key) for key in fields.LINKED.get() if key in inputs}
    # A text that was typed before the tab's own had come back.
    displaced |= {key: older[key] for key in kept["touched"] if key in typed and key in older}
    if fields.TEMPLATE_EDITED.key in fields.LINKED.get():
        inputs.pop(fields.TEMPLATE_OWNER.key, None)
    opened = inputs.pop(fields.OPENED_LINKS.key, [])
    fields.OPENED_LINKS.set(
        list(dict.fromkeys([*opened, *fields.OPENED_LINKS.get()]))[-fields.MOST_LISTED :]
    )
    for key, value in inputs.items():
        field = links.KEPT[key]
        is_newer = key in kept["touched"] and key not in typed and field.is_set
        if not is_newer:
            field.set_if_different(value)
    _offer_back({key: value for key, value in displaced.items() if links.KEPT[key].get() != value})


def _offer_back(displaced: dict[str, Any]) -> None:
    if template := displaced.pop(fields.TEMPLATE_EDITED.key, None):
        fields.EARLIER_TEMPLATES.set(
            list(dict.fromkeys([*fields.EARLIER_TEMPLATES.get(), template]))
        )
    if any(value != links.KEPT[key].default for key, value in displaced.items()):
        example_menu.remember(displaced)


def kept_fields() -> dict[str, Any]:
    """None stands for a long text, of which the tab has its own copy."""
    uploaded = [f"{field.key}/{file.name}" for field in fields.UPLOADS for file in field.get()]
    lost = [f"{field.key}/{name}" for field in fields.UPLOADS for name in lost_files(field)]
    fields.LOST_UPLOADS.set(lost)
    kept: dict[str, Any] = {}
    for key, field in links.KEPT.items():
        value = field.get()
        if not field.is_set or (field in fields.OFFERED and value == fields.OFFERED[field].get()):
            continue
        if len(str(value)) <= _LONGEST_SENT:
            kept[key] = value
        elif isinstance(value, str):
            kept[key] = None
    # If the tab ever gives these back, it is to a session that has none of the files.
    return kept | {fields.LOST_UPLOADS.key: [*lost, *uploaded][: fields.MOST_LISTED]}


def lost_files(field: Field[Any]) -> list[str]:
    """The names of the files that an earlier session had there, until others are uploaded."""
    listed = (entry.partition("/") for entry in fields.LOST_UPLOADS.get())
    return [] if field.get() else [name for key, _, name in listed if key == field.key]


def name_lost_uploads(page: str) -> None:
    own = [field for field in fields.UPLOADS if field.page in (page, None)]
    if names := [name for field in own for name in lost_files(field)]:
        message = (
            f"Uploads do not outlast a reload or a restart, so {listing(map(quote, names))} must "
            "be uploaded again."
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(sentence(message), icon=":material/upload_file:")
            st.button("Go on without", key="forget_uploads", on_click=forget_uploads, args=(own,))


def forget_uploads(uploads: list[Uploads]) -> None:
    keys = tuple(f"{field.key}/" for field in uploads)
    fields.LOST_UPLOADS.set(
        [lost for lost in fields.LOST_UPLOADS.get() if not lost.startswith(keys)]
    )
