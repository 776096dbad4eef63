"""What every page shares: the navigation, the sidebar and the live inputs."""

from contextvars import ContextVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz.launcher import home_script
from tokviz.ui import components, large_inputs, messages, picker, share, token_editor, token_view

_PAGES = (
    ("1_tokenize.py", "Tokenize"),
    ("2_compare.py", "Compare"),
    ("3_detokenize.py", "Detokenize"),
    ("4_added_tokens.py", "Added tokens"),
    ("5_chat_templates.py", "Chat templates"),
    ("6_compare_tokenizers.py", "Compare tokenizers"),
    ("7_vocabulary.py", "Vocabulary"),
)

_options: ContextVar[DeltaGenerator | None] = ContextVar("page_options", default=None)


def run() -> None:
    folder = home_script().parent / "pages"
    pages = [st.Page(folder / file, title=title) for file, title in _PAGES]
    page = st.navigation(pages, position="top")
    logo, icon = (str(components.ASSETS / name) for name in ("logo.svg", "icon.svg"))
    st.set_page_config(f"{page.title} · tokviz", icon, layout="wide")
    st.logo(logo, icon_image=icon, size="large")
    share.restore()
    with st.sidebar:
        picker.draw()
        token_editor.sign()
        entered = _options.set(st.container())
        if page.url_path != "vocabulary":
            token_view.switches()
        share.button(page.url_path)
        components.mount("page_script", key="page_script", height=0)
    with st.container():
        messages.show_kept("share")
        picker.explain_stand_in()
    try:
        with large_inputs.page_run(), messages.errors():
            page.run()
    finally:
        _options.reset(entered)


def enter() -> DeltaGenerator:
    """Every page calls this first, and gets the place in the sidebar for its own options.

    On a cold server, a deep link runs a page without Home.py. Then this runs the shell.
    """
    options = _options.get()
    if options is None:
        run()
        st.stop()
    return options
