"""The Share button, and opening its links. Only here does a text enter a URL."""

import os
from urllib.parse import urlencode, urlsplit

import streamlit as st

from tokviz.inputs import links
from tokviz.ui import messages, picker, uploads, widgets

_LONGEST_LINK = 7_000  # many servers and proxies refuse a request line of over 8 KB
_UPLOADS = {
    "compare": "pairs_file",
    "added_tokens": "suggestion_file",
    "chat_templates": "audit_file",
    "compare_tokenizers": "corpus_files",
}


def restore() -> None:
    if "share" in st.query_params:
        with messages.errors_kept("share"):
            st.session_state.update(links.decode(st.query_params.pop("share")))


def button(page: str) -> None:
    if st.button("Share", icon=":material/link:"):
        _dialog(page)


@st.dialog("Share")
def _dialog(page: str) -> None:
    link = _link(page)
    if uploads.kept("tokenizer_files"):
        messages.note(
            "A link cannot carry an uploaded tokenizer. Put it on the Hub, and choose it there."
        )
    elif len(link) > _LONGEST_LINK:
        messages.note(
            f"This input is too long for a link: it would take {len(link):,} characters, and "
            f"{_LONGEST_LINK:,} are safe. Shorten it, or send it as a file."
        )
    else:
        widgets.copy_button("Copy the link", link)
        st.code(link, language=None)
        st.caption("Whoever has it can read the tokenizer's name, the options and the input.")
        if page in _UPLOADS and uploads.kept(_UPLOADS[page]):
            messages.note("The link does not carry the files that you uploaded. Send them with it.")


def _link(page: str) -> str:
    state = st.session_state
    keys = [*links.EVERY_PAGE, *links.BY_PAGE[page]]
    if page != "added_tokens" and not state.get("apply_added_tokens"):
        keys.remove("added_tokens")
    if page == "" and "text_file" in state:
        keys.remove("text")  # it is out of sight behind the file
    shared = links.encode({key: state[key] for key in keys if state.get(key) is not None})
    return f"{_address(page)}?{urlencode(picker.parameters() | {'share': shared})}"


def _address(page: str) -> str:
    """Hosts show the app in a frame, and the address to give is the one that opens directly."""
    if host := os.environ.get("SPACE_HOST"):
        return f"https://{host.partition(',')[0]}/{page}"
    parts = urlsplit(st.context.url or "")
    root = parts.path.replace("/~/+", "").rstrip("/").removesuffix(f"/{page}")
    return parts._replace(path=f"{root}/{page}", query="", fragment="").geturl()
