"""The frame around every page: the navigation and the sidebar."""

from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.navigation.page import StreamlitPage

from tokviz.launcher import home_script
from tokviz.ui.parts import alerts, components, token_view, widgets
from tokviz.ui.server import configuration, large_inputs, process
from tokviz.ui.shell import fields, picker, run_report, share, tab

_PAGES = {
    fields.TOKENIZE: (
        "1_tokenize.py",
        "Tokenize",
        "What does the model see of my text, and why is it split so?",
    ),
    fields.COMPARE: ("2_compare.py", "Compare", "Do these two texts line up, token for token?"),
    fields.DETOKENIZE: (
        "3_detokenize.py",
        "Detokenize",
        "What do these IDs say, is this batch right, and how likely was each token of this reply?",
    ),
    fields.ADDED: (
        "4_added_tokens.py",
        "Added tokens",
        "Is this token worth adding, and what does it break?",
    ),
    fields.CHAT: (
        "5_chat_templates.py",
        "Chat templates",
        "What prompt does the template write, and what is trained on?",
    ),
    fields.TOKENIZERS: (
        "6_compare_tokenizers.py",
        "Compare tokenizers",
        "Which tokenizer suits my text or my language?",
    ),
    fields.VOCABULARY: ("7_vocabulary.py", "Vocabulary", "Is this word a token, and what else is?"),
    fields.AUDIT: ("8_audit_data.py", "Audit data", "Will this data train what I think it does?"),
    fields.CHECK: (
        "9_check_model.py",
        "Check a model",
        "Do this model's files agree, and what has changed since its base?",
    ),
}
"""Each page's file, its title, and the question that it answers."""


def page_file(path: str) -> Path:
    return home_script().parent / "pages" / _PAGES[path][0]


class Sidebar(NamedTuple):
    """The places that the sidebar keeps for a page."""

    options: DeltaGenerator
    colours: DeltaGenerator

    def offer_colours(self) -> None:
        """For a page that shows a token view with no shading of its own."""
        with self.colours:
            widgets.choice("Colour tokens by", fields.COLOUR_BY)


_sidebar: ContextVar[Sidebar | None] = ContextVar("sidebar", default=None)


def run() -> None:
    process.tune()
    pages = [st.Page(page_file(path), title=title) for path, (_, title, _) in _PAGES.items()]
    page = st.navigation(pages, position="top")
    logo, icon = (str(components.ASSETS / name) for name in ("logo.svg", "icon.svg"))
    st.set_page_config(f"{page.title} · tokviz", icon, layout="wide")
    st.logo(logo, icon_image=icon, size="large")
    with run_report.sent_afterwards(), alerts.errors(stop=False), configuration.applied():
        _draw(page)


def _draw(page: StreamlitPage) -> None:
    controls, scripts = st.sidebar.container(), st.sidebar.container()
    share.open_link(page.url_path)
    with scripts:
        tab.listen()
    with controls:
        summary = picker.draw()
        options = st.container()
        if page.url_path != fields.VOCABULARY:
            token_view.switches()
        sidebar = Sidebar(options, colours=st.container())
        share.button(page.url_path)
    with st.container(gap="xsmall"):
        st.markdown(f"*{_PAGES[page.url_path][2]}*")
        share.explain_a_damaged_link(page.url_path)
        tab.name_lost_uploads(page.url_path)
        picker.explain_stand_in()
    entered = _sidebar.set(sidebar)
    try:
        with large_inputs.page_run(), suppress(alerts.PageStopped), alerts.errors():
            page.run()
    finally:
        _sidebar.reset(entered)
    with summary:
        picker.describe()


def enter() -> Sidebar:
    """Every page calls this first.

    On a cold server, a deep link runs a page without Home.py. Then this runs the shell.
    """
    sidebar = _sidebar.get()
    if sidebar is None:
        run()
        st.stop()
    return sidebar
