"""The audit of an uploaded dataset."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

from tokviz import Tokenizer
from tokviz.datasets.audit import Audit, audit_rows
from tokviz.inputs.conversations import read_conversations
from tokviz.inputs.uploads import Upload
from tokviz.ui.parts import alerts, charts, grid, panels, uploads, widgets
from tokviz.ui.screens.chat_templates import conversation
from tokviz.ui.server import cache, large_inputs
from tokviz.ui.shell import fields

_PROGRESS_EVERY = 200
_LONGEST = 10**7


class _Report(NamedTuple):
    audit: Audit
    rows: pd.DataFrame
    texts: list[str]
    notice: str | None


def draw(tokenizer: Tokenizer, template: str | None) -> None:
    for file in uploads.choose("Conversations as JSONL or JSON", fields.AUDIT_FILE):
        if tokenizer.max_length and not fields.AUDIT_MAX_LENGTH.is_set:
            fields.AUDIT_MAX_LENGTH.set(min(tokenizer.max_length, _LONGEST))
        limit = widgets.number("Maximum length", fields.AUDIT_MAX_LENGTH, _LONGEST)
        _show(_report(tokenizer, template, file, limit), limit)


def _report(tokenizer: Tokenizer, template: str | None, file: Upload, limit: int) -> _Report:
    def run() -> _Report:
        audit, rows, texts, done = Audit(), [], [], 0
        progress = st.progress(0.0)
        records, notice = read_conversations(file.open(), file.name, file.encoding)
        for row in audit_rows(tokenizer.with_max_length(limit), records, template=template):
            audit.add(row)
            warnings = dict.fromkeys(each.code for each in row.findings if each.level == "warning")
            rows.append(
                (
                    row.record.line,
                    None if row.error else row.tokens,
                    row.trained,
                    row.error or " ".join(warnings),
                )
            )
            texts.append(row.record.text)
            done += len(row.record.text.encode())
            if len(rows) % _PROGRESS_EVERY == 0:
                large_inputs.give_way()
                progress.progress(min(done / len(file.data), 1.0), f"{len(rows):,} rows")
        progress.empty()
        table = pd.DataFrame(rows, columns=["line", "tokens", "trained", "warnings"])
        return _Report(audit, table.astype({"tokens": "Int64", "trained": "Int64"}), texts, notice)

    return cache.for_visitor(fields.AUDIT_REPORT, (tokenizer, template, file, limit), run)


def _show(report: _Report, limit: int) -> None:
    audit = report.audit
    if report.notice:
        alerts.note(report.notice)
    sizes = {
        "Conversations": audit.conversations,
        "Cut off": audit.cut_off,
        "No trained token": audit.untrained,
        "Bad lines": audit.bad_lines,
    }
    panels.figures(
        sizes | ({"Mask unavailable": audit.mask_unavailable} if audit.mask_unavailable else {})
    )
    alerts.findings(audit.findings)
    if audit.conversations:
        lengths, findings = st.columns(2, gap="medium")
        with lengths:
            charts.length_histogram(
                np.repeat(list(audit.lengths), list(audit.lengths.values())), limit
            )
        with findings:
            counted = [(code, level, count) for (level, code), count in audit.counts.most_common()]
            grid.table(
                pd.DataFrame(counted, columns=["finding", "level", "conversations"]),
                "Findings by kind",
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.download_table(report.rows, "audit.csv")
        st.caption("Select a row to open it in the editor.")
    grid.selectable_table(
        report.rows,
        "Every conversation",
        fields.AUDIT_TABLE,
        lambda index: conversation.open_conversation(report.texts[index]),
    )
