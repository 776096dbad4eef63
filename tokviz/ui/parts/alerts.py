"""Errors, notes and findings on the page."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitDuplicateElementKey

from tokviz import Finding, TokvizError
from tokviz.display import markdown
from tokviz.findings.report import NO_FAULT, Report
from tokviz.ui.server import configuration
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Field
from tokviz.wording import plural

_MOST_FINDINGS = 6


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
    lead = report.verdict.partition(": ")[0] if report.faults or report.not_checked else NO_FAULT
    rest = markdown.sentence(report.verdict.removeprefix(lead))
    dimmed_while_behind = st.container(key=f"after_a_pause_{report.subject}")
    dimmed_while_behind.markdown(f":{colour}[:material/{icon}:] **{markdown.escape(lead)}**{rest}")


def remarks(report: Report) -> None:
    """What was learnt and guessed, and then each thing that could not be checked."""
    with st.container(gap=None):
        caption(" ".join([*report.details, *report.notices]))
        for each in report.not_checked:
            caption(f"Not checked: {each}")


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


def findings(found: Iterable[Finding]) -> None:
    """Warnings first. The container keeps what follows in its place as findings come and go."""
    ordered = sorted(found, key=lambda each: each.level != "warning")
    with st.container(gap="xsmall"):
        for finding in ordered[:_MOST_FINDINGS]:
            if finding.level == "warning":
                st.warning(markdown.finding(finding), icon=":material/warning:")
            else:
                st.info(markdown.finding(finding), icon=":material/info:")
        if rest := ordered[_MOST_FINDINGS:]:
            with st.expander(plural(len(rest), "more finding")):
                st.markdown("\n\n".join(map(markdown.finding, rest)))
