"""One row of the dataset, with its mask, the place of the cut and its findings."""

import json
from itertools import islice

import streamlit as st

from tokviz.checks.audit.audit import Audit
from tokviz.checks.audit.reading import unparsed_text
from tokviz.display.labels import clipped
from tokviz.display.markdown import escape
from tokviz.display.payload import Look
from tokviz.display.shading import by_mask_and_cut, by_tag, with_cut
from tokviz.errors import TokvizError
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.records import AuditRow, audit_rows
from tokviz.examples.shapes.encoders import Encoded
from tokviz.inputs.rows import Row
from tokviz.ui.parts import alerts, tags, token_view
from tokviz.ui.screens.audit_data.inputs import Job
from tokviz.ui.server import large_inputs

_LONGEST_SHOWN = 20_000


def draw(job: Job, audit: Audit, number: int) -> None:
    """The row is read again, because keeping every row would take many times the file's size."""
    (source,) = islice(job.dataset(is_whole=True).rows, number - 1, number)
    row = _audited(audit, source)
    row.number = number
    if row.error:
        alerts.error(f"Row {number:,}, at {row.where}: {row.error}")
        if source.error:
            text = unparsed_text(job.file(audit.file_of_rows[number - 1]), source)
        else:
            text = json.dumps(source.cells, ensure_ascii=False, default=str)
        _bad_text(text)
        return
    of_the_whole = set(audit.rows["codes"][number - 1]) - set(row.codes)
    alerts.findings(
        [*row.findings, *(each for each in audit.findings if each.code in of_the_whole)]
    )
    limit = audit.max_length
    place = f" · {escape(row.where)}" if job.files else ""
    for sequence in row.sequences:
        large_inputs.take_turn(4 * len(sequence.result.ids))
        tokens, name = sequence.result.tokens, f"Row {number:,} {sequence.part}".strip()
        st.markdown(f"**{name}**{place} · {len(tokens):,} tokens")
        shading = by_mask_and_cut(sequence.mask, len(tokens), limit)
        tagged = sequence.result.tags if isinstance(sequence.result, Encoded | BatchRow) else []
        shading = with_cut(by_tag(tagged), limit) if any(tagged) else shading
        cut = limit if limit and limit < len(tokens) else None
        key = f"audited_{sequence.part}"
        look = Look(key, token_view.style(), 260, name, show_ids=False, cut_at=cut)
        token_view.draw(token_view.packed(tokens, look, shading))
        tags.draw(tokens, tagged)


def _bad_text(text: str) -> None:
    # Half of a surrogate pair, which JSON can hold, could not be sent to the browser.
    shown = clipped(text.strip(), _LONGEST_SHOWN).encode(errors="backslashreplace").decode()
    if shown:
        st.code(shown, language=None, wrap_lines=True, height=260 if shown[800:] else "content")


def _audited(audit: Audit, source: Row) -> AuditRow:
    try:
        return audit_rows(audit.setup, [source])[0]
    except TokvizError as error:  # alone, a row of no known shape is a dataset of none
        return AuditRow(1, source, str(error))
