"""The verdict on a dataset, its lengths, its findings by kind, and the rows of one kind."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from tokviz.checks.audit.audit import Audit
from tokviz.display.markdown import sentence
from tokviz.ui.parts import alerts, charts, grid, panels, widgets
from tokviz.ui.screens.chat_templates import edits
from tokviz.ui.shell import fields
from tokviz.wording import visible

_ALL = "all"


def verdict(audit: Audit) -> None:
    totals = audit.totals
    alerts.verdict(audit.report)
    is_known = totals["tokens"] and audit.rows["trained"].notna().any()
    figures: dict[str, int | str | None] = {
        "Rows": totals["conversations"] + totals["bad_lines"],
        "Tokens": totals["tokens"],
        "Trained": f"{totals['trained_tokens'] / totals['tokens']:.0%}" if is_known else None,
        "Cut off": totals["cut_off"],
        "No trained token": totals["no_trained_token"],
        "Bad lines": totals["bad_lines"],
    }
    with st.container(gap=None):
        panels.figures(figures)
        edited = ["The template is your edited one."] if edits.is_edited() else []
        alerts.remarks(replace(audit.report, notices=[*audit.notices, *edited]))


def lengths(audit: Audit) -> None:
    if audit.lengths and audit.max_length:
        each = np.repeat(list(audit.row_lengths), list(audit.row_lengths.values()))
        charts.length_histogram(each, audit.max_length)
        marks = " · ".join(f"{share}%: {audit.percentile(share):,}" for share in (50, 90, 99))
        st.caption(f"{marks} · longest: {audit.totals['longest']:,}")


def kinds(audit: Audit) -> str:
    """Returns the chosen code, which is at first that of the first warning."""
    counts = Counter(code for codes in audit.rows["codes"] for code in codes)
    labels: dict[str, str] = {}
    for found in audit.findings:
        icon = "warning" if found.level == "warning" else "info"
        count = f" ({counts[found.code]:,})" if counts[found.code] else ""
        labels.setdefault(found.code, f":material/{icon}: {sentence(found.headline)}{count}")
    labels[_ALL] = "All rows"
    if fields.AUDIT_KIND.get() not in labels:
        fields.AUDIT_KIND.set(_ALL if audit.ok else next(iter(labels)))
    st.pills(
        "Findings by kind",
        list(labels),
        format_func=labels.__getitem__,
        key=fields.AUDIT_KIND.key,
        required=True,
        wrap=True,
        on_change=fields.AUDIT_ROW.clear,
        label_visibility="collapsed",
    )
    return fields.AUDIT_KIND.get()


def rows(audit: Audit, code: str) -> int | None:
    """Returns the number of the row to show. None for a fact, which is about no one row."""
    table = audit.rows.assign(codes=audit.rows["codes"].str.join(" ").astype("str"))
    if audit.file_sizes[1:]:
        names = np.array([visible(name) for name, _ in audit.file_sizes], object)
        table.insert(1, "file", pd.Series(names[audit.file_of_rows], dtype="str"))
    if code != _ALL:
        table = table[[code in codes for codes in audit.rows["codes"]]]
    if table.empty:
        st.caption("This is about the whole dataset, the template or the tokenizer.")
        return None
    numbers = table["row"].tolist()
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.download_table(table, "audit.csv")
        st.caption("Click a row to see it.")
    grid.selectable_table(
        table,
        "The rows",
        fields.AUDIT_ROW.companion(code),
        lambda index: fields.AUDIT_ROW.set(numbers[index]),
        height=min(35 * len(table) + 38, 260),
    )
    number: int = fields.AUDIT_ROW.get() if fields.AUDIT_ROW.get() in numbers else numbers[0]
    return number
