"""The download of the rows that raise no warning."""

import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from tokviz import TokvizError
from tokviz.checks.audit.audit import Audit, run_audit
from tokviz.checks.audit.kept_rows import keeping
from tokviz.examples.shapes.conversion import WITHOUT_IDS
from tokviz.inputs.rows import is_columnar
from tokviz.outputs import writing
from tokviz.ui.parts import alerts, widgets
from tokviz.ui.screens.audit_data.inputs import Job, give_way
from tokviz.ui.shell import fields


class Kept(NamedTuple):
    name: str
    data: bytes
    summary: str


def offer(job: Job, audit: Audit) -> None:
    """The file is made before it is offered, as a download itself can show no error."""
    forms = {"As they are": None, "As TRL's messages": "messages", "As IDs and labels": "ids"}
    if audit.shapes.keys() & WITHOUT_IDS or audit.has_media:
        del forms["As IDs and labels"]
    with st.container(horizontal=True, vertical_alignment="center"):
        label = st.menu_button(
            "Keep the rows with no warning", list(forms), icon=":material/filter_alt:", size="small"
        )
    with st.container(gap="xsmall"), alerts.errors(stop=False):
        if label:
            with st.spinner("Writing the rows…"):
                fields.AUDIT_KEPT.set((audit, _kept(job, forms[label])))
        made_for, kept = fields.AUDIT_KEPT.get() or (None, None)
        if made_for is not audit:
            fields.AUDIT_KEPT.clear()
        elif kept:
            widgets.download(f"Download {kept.name}", partial(bytes, kept.data), kept.name)
            alerts.caption(kept.summary)


def _kept(job: Job, form: str | None) -> Kept:
    """The rows are audited again, as an audit does not hold them."""
    # JSON cannot hold all that Parquet can, such as an image.
    name = "kept.parquet" if any(is_columnar(file.name) for file in job.files) else "kept.jsonl"
    dataset = job.dataset(is_whole=True)
    with tempfile.TemporaryDirectory(prefix="tokviz-") as folder:
        path = Path(folder, name)
        with writing() as outputs, keeping(outputs, path, form, dataset) as keeper:
            run_audit(job.setup, dataset, give_way, keeper=keeper)
        assert keeper
        summary = keeper.summary.replace(str(path), name)
        if not keeper.kept:
            raise TokvizError(f"There is nothing to download. {summary}")
        return Kept(name, path.read_bytes(), summary)
