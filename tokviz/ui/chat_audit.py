"""The audit of an uploaded data set."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

from tokviz import Tokenizer
from tokviz.chat.dataset import Audit, audit_rows
from tokviz.inputs.conversations import read_conversations
from tokviz.ui import cache, charts, chat_editor, messages, panels, uploads, widgets

_PROGRESS_EVERY = 200


class _Report(NamedTuple):
    audit: Audit
    rows: pd.DataFrame
    texts: list[str]
    notice: str | None


def draw(tokenizer: Tokenizer, template: str | None) -> None:
    for file in uploads.choose("Conversations as JSONL or JSON", "audit_file"):
        limit = widgets.number(
            "Maximum length", "audit_max_length", min(tokenizer.max_length or 2048, 10**7), 10**7
        )
        _show(_report(tokenizer, template, file, limit), limit)


def _report(
    tokenizer: Tokenizer, template: str | None, file: uploads.Upload, limit: int
) -> _Report:
    def run() -> _Report:
        audit, rows, texts, done = Audit(), [], [], 0
        progress = st.progress(0.0)
        records, notice = read_conversations(file.open(), file.name)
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
                progress.progress(min(done / len(file.data), 1.0), f"{len(rows):,} rows")
        progress.empty()
        table = pd.DataFrame(rows, columns=["line", "tokens", "trained", "warnings"])
        return _Report(audit, table.astype({"tokens": "Int64", "trained": "Int64"}), texts, notice)

    return cache.for_visitor("audit_report", (tokenizer, template, file, limit), run)


def _show(report: _Report, limit: int) -> None:
    audit = report.audit
    if report.notice:
        messages.note(report.notice)
    sizes = {
        "Conversations": audit.conversations,
        "Cut off": audit.cut_off,
        "No trained token": audit.untrained,
        "Bad lines": audit.bad_lines,
    }
    panels.figures(
        sizes | ({"Mask unavailable": audit.mask_unavailable} if audit.mask_unavailable else {})
    )
    if audit.conversations:
        lengths, findings = st.columns(2, gap="medium")
        with lengths:
            charts.length_histogram(
                np.repeat(list(audit.lengths), list(audit.lengths.values())), limit
            )
        with findings:
            counted = [
                (code, level, count) for (level, code), count in audit.findings.most_common()
            ]
            panels.table(
                pd.DataFrame(counted, columns=["finding", "level", "conversations"]),
                "Findings by kind",
            )
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.download_table(report.rows, "audit.csv")
        st.caption("Select a row to open it in the editor.")
    panels.selectable_table(
        report.rows,
        "Every conversation",
        "audit_table",
        lambda index: chat_editor.open_conversation(report.texts[index]),
    )
