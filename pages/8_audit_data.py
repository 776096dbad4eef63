"""Whether a dataset will train what you think it does."""

import streamlit as st

from tokviz.ui.parts import alerts
from tokviz.ui.screens.audit_data import columns, inputs, keeping, one_row, summary
from tokviz.ui.shell import navigation, picker

with navigation.enter().options:
    inputs.options()

left, right = st.columns([2, 3], gap="medium")
with left:
    files = inputs.files()
    names = columns.chosen(files)
with right, alerts.errors():
    job = inputs.job(picker.tokenizer(), files, names)
    audit = inputs.audited(job)
    summary.verdict(audit)
with left:
    summary.lengths(audit)
    keeping.offer(job, audit)
with right:
    code = summary.kinds(audit)

left, right = st.columns([2, 3], gap="medium")
with left:
    number = summary.rows(audit, code)
with right:
    if number is None:
        alerts.findings(
            [finding for finding in audit.findings if finding.code == code], are_asked_for=True
        )
    else:
        one_row.draw(job, audit, number)
