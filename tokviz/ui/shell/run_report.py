"""What the page's scripts are told at the end of each run."""

import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from tokviz.ui.parts import components
from tokviz.ui.server import live
from tokviz.ui.shell import fields, links, state, tab


@contextmanager
def sent_afterwards() -> Iterator[None]:
    if not fields.LIVE_HANDLE.is_set:
        fields.LIVE_HANDLE.set(secrets.token_urlsafe(32))
    setups: list[live.Setup] = []
    entered = live.this_run.set(setups)
    try:
        yield
    finally:
        live.this_run.reset(entered)
    _send(setups[-1] if setups else None)


def _send(setup: live.Setup | None) -> None:
    fields.RUNS.set(fields.RUNS.get() + 1)
    handle, typed = fields.LIVE_HANDLE.get(), setup.typed if setup else {}
    boxes = state.texts_and_numbers()
    boxes.pop(fields.HUB_TOKEN.key, None)
    report = {
        "run": fields.RUNS.get(),
        "handle": handle,
        "hasRoute": live.ROUTE_IS_UP.is_set(),
        "isOffered": live.offer(handle, setup),
        "longest": live.LONGEST,
        "checksums": {key: _checksum(text) for key, text in boxes.items()},
        "live": list(typed),
        "selection": fields.SELECTED_TOKEN.get(),
        "revision": fields.REVISION_OF_TAB.get(),
        "restored": fields.RESTORED.get(),
        "isLinked": fields.LINKED.is_set,
        "kept": {"version": links.VERSION, "fields": tab.kept_fields()},
    }
    with st.sidebar:
        components.mount(components.ASSETS / "run_report", key="run_report", data=report, height=0)


def _checksum(text: str) -> int:
    """Of the text as a browser's text area holds it."""
    return zlib.crc32(text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace"))
