"""One row of the dataset, with its mask, the place of the cut and its findings."""

import json
from itertools import islice

import streamlit as st

from tokviz.checks.audit.audit import Audit
from tokviz.checks.audit.reading import unparsed_text
from tokviz.display.markdown import escape
from tokviz.display.payload import Look
from tokviz.examples.from_rows import from_rows
from tokviz.examples.shading import with_cut
from tokviz.ui.parts import alerts, tags, token_view
from tokviz.ui.screens.audit_data.inputs import Job, as_file
from tokviz.ui.server import large_inputs
from tokviz.wording import clipped

_LONGEST_SHOWN = 20_000


def draw(job: Job, audit: Audit, number: int) -> None:
    """The row is read again, because keeping every row would take many times the file's size."""
    (source,) = islice(job.dataset(is_whole=True).rows, number - 1, number)
    (record,) = from_rows(audit.setup, [(number, source)])
    if record.error:
        alerts.error(f"Row {number:,}, at {source.where}: {record.error}")
        if source.error:
            text = unparsed_text(as_file(job.files[audit.file_of_rows[number - 1]]), source)
        else:
            text = json.dumps(source.cells, ensure_ascii=False, default=str)
        _bad_text(text)
        return
    own = [finding for finding in record.outcomes.findings if finding.scope != "setup"]
    of_the_whole = set(audit.rows["codes"][number - 1]) - {finding.code for finding in own}
    alerts.findings(
        own + [finding for finding in audit.findings if finding.code in of_the_whole],
        are_asked_for=True,
    )
    limit, place = audit.max_length, f" · {escape(source.where)}" if job.files else ""
    for example in record.examples:
        large_inputs.take_turn(4 * len(example.ids))
        picture = with_cut(example.picture, limit)
        tokens, shading = picture.tokens, picture.shading
        name = f"Row {number:,} {example.name}".strip()
        st.markdown(f"**{escape(name)}**{place} · {len(tokens):,} tokens")
        cut = limit if limit and limit < len(tokens) else None
        look = Look(
            f"audited_{example.name}", token_view.style(), 260, name, show_ids=False, cut_at=cut
        )
        look = look._replace(opens_at=example.first_trained)
        token_view.draw(token_view.packed(tokens, look, shading))
        tags.draw(tokens, example.tags)


def _bad_text(text: str) -> None:
    # Half of a surrogate pair, which JSON can hold, could not be sent to the browser.
    shown = clipped(text.strip(), _LONGEST_SHOWN).encode(errors="backslashreplace").decode()
    if shown:
        st.code(shown, language=None, wrap_lines=True, height=260 if shown[800:] else "content")
