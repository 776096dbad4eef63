"""One row of the dataset, with its mask, the place of the cut and its findings."""

from itertools import islice

import streamlit as st

from tokviz.datasets.rows import AuditRow, audit_rows
from tokviz.display.payload import Look
from tokviz.display.shading import by_mask_and_cut
from tokviz.errors import TokvizError
from tokviz.ui.parts import alerts, token_view
from tokviz.ui.screens.audit_data.inputs import Job
from tokviz.ui.server import large_inputs


def draw(job: Job, number: int) -> None:
    """The row is read again, because keeping every row would take many times the file's size."""
    row = _audited(job, number)
    row.number = number
    if row.error:
        alerts.error(f"Row {number:,}, at {row.where}: {row.error}")
        return
    alerts.findings(row.findings)
    for sequence in row.sequences:
        large_inputs.take_turn(4 * len(sequence.result.ids))
        tokens, name = sequence.result.tokens, f"Row {number:,} {sequence.part}".strip()
        st.markdown(f"**{name}** · {len(tokens):,} tokens")
        shading = by_mask_and_cut(sequence.mask, len(tokens), job.tokenizer.max_length)
        look = Look(f"audited_{sequence.part}", token_view.style(), 260, name, show_ids=False)
        token_view.draw(token_view.packed(tokens, look, shading))


def _audited(job: Job, number: int) -> AuditRow:
    (source,) = islice(job.dataset().rows, number - 1, number)
    try:
        return next(audit_rows(job.tokenizer, [source], job.template, job.variables))
    except TokvizError as error:  # alone, a row of no known shape is a dataset of none
        return AuditRow(number, source.where, str(error))
