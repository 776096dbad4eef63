"""Errors and findings on the page. Streamlit reads them as Markdown, so they are escaped here."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from tokviz import Finding, TokvizError
from tokviz.wording import plural

_QUOTED = re.compile(r"“([^\n\r]+?)”(?![^\s.,:;)])")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit swaps these for emoji, icons, arrows and links even when they are escaped.
_REWRITTEN = re.compile(
    r":(?=[\w+/-]+:|//)|(?<!\S)[-<>~](?=[-=>]{1,2}(?!\S))|(?<=www)(?=\.)|(?<=\w)(?=@[\w-]+\.)"
)
_MOST_FINDINGS = 6
_WORD_JOINER = "\u2060"


class Retryable(TokvizError):
    """An error that may pass, such as a failed download. `key` tells it from others on the page."""

    def __init__(self, message: str, key: str) -> None:
        super().__init__(message)
        self.key = key


def escape(text: str) -> str:
    """Markdown that reads as `text`."""
    unmatched = _REWRITTEN.sub(lambda match: match[0] + _WORD_JOINER, " ".join(text.split()))
    return _PUNCTUATION.sub(lambda match: f"\\{match[0]}", unmatched)


def code(text: str) -> str:
    """Markdown that shows one line of text as code."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.strip(" ") else ""
    text = text.replace(":material/", f":{_WORD_JOINER}material/")
    return f"{fence}{padding}{text}{padding}{fence}"


def sentence(message: str) -> str:
    """A message as Markdown, with its quoted excerpts as code."""
    parts = _QUOTED.split(message)
    return "".join(
        f"“{code(part)}”"
        if index % 2
        else " " * part.startswith(" ") + escape(part) + " " * part.endswith(" ")
        for index, part in enumerate(parts)
    )


def error(message: str) -> None:
    st.error(sentence(message), icon=":material/error:")


def note(message: str) -> None:
    st.info(sentence(message), icon=":material/info:")


@contextmanager
def errors(*, stop: bool = True) -> Iterator[None]:
    """Show a user's error here, and by default end the run. What is drawn already stays."""
    try:
        yield
    except TokvizError as problem:
        error(str(problem))
        if isinstance(problem, Retryable):
            st.button(
                "Try again",
                key=f"retry_{problem.key}",
                icon=":material/refresh:",
                on_click=forget_failures,
            )
        if stop:
            st.stop()


@contextmanager
def errors_kept(key: str) -> Iterator[None]:
    """For a callback, which runs before the page has a place for them. See `show_kept`."""
    try:
        yield
    except TokvizError as problem:
        st.session_state[f"{key}_error"] = str(problem)


def keep_note(key: str, message: str | None) -> None:
    st.session_state[f"{key}_note"] = message


def show_kept(key: str) -> None:
    for kind, show in (("error", error), ("note", note)):
        if message := st.session_state.pop(f"{key}_{kind}", None):
            show(message)


def failures() -> dict[object, str]:
    """This visitor's failed loads, kept so that each keystroke does not wait for them again."""
    remembered: dict[object, str] = st.session_state.setdefault("failures", {})
    return remembered


def forget_failures() -> None:
    failures().clear()


def findings(found: Iterable[Finding]) -> None:
    """Warnings first. The container keeps what follows in its place as findings come and go."""
    ordered = sorted(found, key=lambda each: each.level != "warning")
    with st.container(gap="xsmall"):
        for finding in ordered[:_MOST_FINDINGS]:
            body = f"**{finding.code}** · {sentence(finding.where)} · {sentence(finding.message)}"
            if finding.level == "warning":
                st.warning(body, icon=":material/warning:")
            else:
                st.info(body, icon=":material/info:")
        if rest := ordered[_MOST_FINDINGS:]:
            with st.expander(plural(len(rest), "more finding")):
                st.text("\n".join(map(str, rest)))
