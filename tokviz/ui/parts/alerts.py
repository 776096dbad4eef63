"""Errors, notes and findings on the page."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitDuplicateElementKey

from tokviz import Finding, TokvizError
from tokviz.core.view import View, entries
from tokviz.display import markdown
from tokviz.findings.report import Report
from tokviz.ui.server import configuration
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Field
from tokviz.wording import plural

_MOST_WARNINGS = 6


class Retryable(TokvizError):
    """An error that may pass, such as a failed download. `key` tells it from others on the page."""

    def __init__(self, message: str, key: str) -> None:
        super().__init__(message)
        self.key = key


class PageStopped(Exception):
    """Ends the page. Unlike after `st.stop`, the shell can still finish the sidebar."""


def error(message: str) -> None:
    st.error(markdown.sentence(message), icon=":material/error:")


def note(message: str) -> None:
    st.info(markdown.sentence(message), icon=":material/info:")


def verdict(report: Report) -> None:
    colour, icon = ("orange", "help") if report.not_checked else ("green", "check_circle")
    colour, icon = ("red", "cancel") if report.faults else (colour, icon)
    # Names make a verdict too long for a heading, so only its first words stand out.
    lead, rest = report.verdict_in_parts
    dimmed_while_behind = st.container(key=f"after_a_pause_{report.subject}")
    dimmed_while_behind.markdown(
        f":{colour}[:material/{icon}:] **{markdown.escape(lead)}**{markdown.sentence(rest)}"
    )


def remarks(report: Report) -> None:
    """What was learnt and guessed, and then each thing that could not be checked."""
    with st.container(gap=None):
        caption(" ".join([*report.details, *report.notices]))
        for gap in report.not_checked:
            caption(f"Not checked: {gap}")


def caption(message: str) -> None:
    st.caption(markdown.sentence(message))


def show(problem: TokvizError) -> None:
    error(str(problem))
    if isinstance(problem, Retryable):
        # A page may ask for one source twice. The first button then serves both errors.
        with suppress(StreamlitDuplicateElementKey):
            st.button(
                "Try again",
                key=f"retry_{problem.key}",
                icon=":material/refresh:",
                on_click=fields.FAILED_LOADS.clear,
            )


@contextmanager
def errors(*, stop: bool = True) -> Iterator[None]:
    """Show a user's error here, and by default end the page. What is drawn already stays."""
    try:
        yield
    except TokvizError as problem:
        show(problem)
        if stop:
            raise PageStopped from problem


@contextmanager
def errors_kept(field: Field[Any]) -> Iterator[None]:
    """For a callback, which runs before the page has a place for them. See `show_kept`."""
    try:
        with configuration.applied():
            yield
    except TokvizError as problem:
        field.companion("error").set(str(problem))


def show_kept(field: Field[Any]) -> None:
    if message := field.companion("error").pop():
        error(message)


def findings(found: Sequence[Finding] | Report, *, are_asked_for: bool = False) -> None:
    """Notes are folded away, unless they `are_asked_for`."""
    listed = View.of(found).entries if isinstance(found, Report) else entries(found)
    warnings = [entry for entry in listed if entry.finding.level == "warning"]
    with st.container(gap="xsmall"):  # it keeps what follows in its place as findings come and go
        for entry in warnings[:_MOST_WARNINGS]:
            st.warning(markdown.finding(entry), icon=":material/warning:")
        if rest := warnings[_MOST_WARNINGS:]:
            with st.expander(plural(len(rest), "more warning"), icon=":material/warning:"):
                st.markdown("\n\n".join(map(markdown.finding, rest)))
        if notes := listed[len(warnings) :]:
            headlines = " · ".join(dict.fromkeys(entry.finding.headline for entry in notes))
            with st.expander(
                f"{plural(len(notes), 'note')}: {headlines}", are_asked_for, icon=":material/info:"
            ):
                for entry in notes:
                    st.info(markdown.finding(entry))
