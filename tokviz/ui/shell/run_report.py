"""What the page's scripts are told at the end of each run, and what the tab keeps for a reload."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import streamlit as st

from tokviz import TokvizError
from tokviz.inputs.json_files import check_plain
from tokviz.ui.parts import components
from tokviz.ui.server import live
from tokviz.ui.shell import fields, links

_LONGEST_SENT = 200_000  # characters. The tab keeps a longer text itself, as it is typed.


@contextmanager
def sent_afterwards() -> Iterator[None]:
    setups: list[live.Setup] = []
    entered = live.this_run.set(setups)
    try:
        yield
    finally:
        live.this_run.reset(entered)
    _send(setups[-1] if setups else None)


def _send(setup: live.Setup | None) -> None:
    if not fields.LIVE_HANDLE.is_set:
        fields.LIVE_HANDLE.set(live.new_handle())
    fields.RUNS.set(fields.RUNS.get() + 1)
    fields.UNSENT.clear()
    handle, typed = fields.LIVE_HANDLE.get(), setup.typed if setup else {}
    report = {
        "run": fields.RUNS.get(),
        "handle": handle,
        "hasRoute": live.ROUTE_IS_UP.is_set(),
        "isOffered": live.offer(handle, setup),
        "longest": live.LONGEST,
        "checksums": {key: _checksum(text) for key, text in typed.items()},
        "selection": fields.SELECTED_TOKEN.get(),
        "isRestored": fields.IS_RESTORED.get(),
        "kept": {"version": links.VERSION, "fields": _kept_fields()},
        "parts": [key for key in typed if key not in links.FIELDS],
    }
    with st.sidebar:
        folder, key = components.ASSETS / "run_report", fields.RUN_REPORT.key
        components.mount(folder, key=key, data=report, height=0, on_kept_change=_restore)


def _checksum(text: str) -> int:
    """Of the text as a browser's text area holds it."""
    return zlib.crc32(text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace"))


def _kept_fields() -> dict[str, Any]:
    """None stands for a long text, of which the tab has its own copy."""
    kept = {}
    for key, field in links.FIELDS.items():
        if not field.is_set:
            continue
        value = field.get()
        if field is fields.IDS and value == fields.IDS_OFFERED.get():
            continue
        if len(str(value)) <= _LONGEST_SENT:
            kept[key] = value
        elif isinstance(value, str):
            kept[key] = None
    return kept


def _restore() -> None:
    kept = fields.RUN_REPORT.get().get("kept")
    fields.IS_RESTORED.set(True)
    with suppress(TokvizError, KeyError, TypeError, ValueError):  # then the example stays
        for key, value in links.checked(kept["fields"], kept["version"]).items():
            links.FIELDS[key].set(value)
        unsent = {label: str(text) for label, text in dict(kept["unsent"]).items()}
        check_plain(unsent, "The input")
        fields.UNSENT.set(unsent)
