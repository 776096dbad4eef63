"""The Share button, and opening its links. Only here does a text enter a URL."""

import os
import zlib
from urllib.parse import urlencode, urlsplit

import streamlit as st

from tokviz import TokvizError
from tokviz.ui.parts import alerts, widgets
from tokviz.ui.shell import fields, links, picker

_LONGEST_LINK = 7_000  # many servers and proxies refuse a request line of over 8 KB


def open_link(page: str) -> None:
    """A link decides the fields of its own page, and no others."""
    if "share" not in st.query_params:
        return
    parameter = st.query_params.pop("share")
    mark = str(zlib.crc32(parameter.encode(errors="replace")))
    if mark in fields.OPENED_LINKS.get():  # the browser's Back has led to it again
        return
    fields.OPENED_LINKS.set([*fields.OPENED_LINKS.get(), mark][-fields.MOST_LISTED :])
    try:
        shared = links.decode(parameter)
    except TokvizError as error:
        fields.LINK_ERROR.set([page, str(error)])
        return
    for key, value in shared.items():
        links.FIELDS[key].set(value)
    if fields.TEMPLATE_EDITED.key in shared:  # it is for the link's tokenizer
        fields.TEMPLATE_OWNER.clear()
    own = [field.key for field in fields.ALL if page in field.pages]
    if page != fields.ADDED:
        own.remove(fields.ADDED_TOKENS.key)
    fields.LINKED.set([*own, *shared])


def explain_a_damaged_link(page: str) -> None:
    """Until it is dismissed, or the page is left."""
    if fields.LINK_ERROR.get()[:1] != [page]:
        fields.LINK_ERROR.clear()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        alerts.error(f"{fields.LINK_ERROR.get()[1]} The input below is not the link's.")
        st.button("Dismiss", key="dismiss_link", on_click=fields.LINK_ERROR.clear)


def button(page: str) -> None:
    if st.button("Share", icon=":material/link:", key="share_button"):
        _dialog(page)


@st.dialog("Share")
def _dialog(page: str) -> None:
    link = _link(page)
    if fields.TOKENIZER_FILES.get():
        alerts.note(
            "A link cannot carry an uploaded tokenizer. Put it on the Hub, and choose it there."
        )
    elif len(link) > _LONGEST_LINK:
        alerts.note(
            f"This input is too long for a link: it would take {len(link):,} characters, and "
            f"{_LONGEST_LINK:,} are safe. Shorten it, or send it as a file."
        )
    else:
        widgets.copy_button("Copy the link", link)
        st.code(link, language=None)
        st.caption("Whoever has it can read the tokenizer's name, the options and the input.")
        if any(field.page == page and field.get() for field in fields.UPLOADS):
            alerts.note("The link does not carry the files that you uploaded. Send them with it.")


def _link(page: str) -> str:
    carried = [field for field in fields.ALL if page in field.pages]
    if page != fields.ADDED and not fields.APPLY_ADDED_TOKENS.get():
        carried.remove(fields.ADDED_TOKENS)
    if page == fields.TOKENIZE and fields.TEXT_FILE.is_set:
        carried.remove(fields.TEXT)  # it is out of sight behind the file
    if (
        fields.TEMPLATE_EDITED in carried
        and fields.TEMPLATE_EDITED.get() == fields.TEMPLATE_OFFERED.get()
    ):
        carried.remove(fields.TEMPLATE_EDITED)
    shared = links.encode({field.key: field.get() for field in carried if field.is_set})
    return f"{_address(page)}?{urlencode(picker.parameters() | {'share': shared})}"


def _address(page: str) -> str:
    """Hosts show the app in a frame, and the address to give is the one that opens directly."""
    if host := os.environ.get("SPACE_HOST"):
        return f"https://{host.partition(',')[0]}/{page}"
    parts = urlsplit(st.context.url or "")
    root = parts.path.replace("/~/+", "").rstrip("/").removesuffix(f"/{page}")
    return parts._replace(path=f"{root}/{page}", query="", fragment="").geturl()
