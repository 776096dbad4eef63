"""The download of the rows that raise no warning."""

import tempfile
from functools import partial
from pathlib import Path

import streamlit as st

from tokviz.datasets.audit import Audit, run_audit
from tokviz.fixes.kept_rows import keeping
from tokviz.training.conversion import WITHOUT_IDS
from tokviz.ui.parts import widgets
from tokviz.ui.screens.audit_data.inputs import Job
from tokviz.ui.server import configuration, large_inputs


def offer(job: Job, audit: Audit) -> None:
    forms = {"As they are": None, "As TRL's messages": "messages", "As IDs and labels": "ids"}
    if audit.shapes.keys() & WITHOUT_IDS or audit.has_media:
        del forms["As IDs and labels"]
    # JSON cannot hold all that Parquet can, such as an image.
    is_parquet = any(each.name.lower().endswith((".parquet", ".arrow")) for each in job.files)
    name = "kept.parquet" if is_parquet else "kept.jsonl"
    with st.popover("Keep the rows with no warning", icon=":material/download:", size="small"):
        for label, form in forms.items():
            widgets.download(label, partial(_kept, job, form, name), name)


def _kept(job: Job, form: str | None, name: str) -> bytes:
    """The rows are audited again, as an audit does not hold them."""
    with (
        configuration.applied(),
        large_inputs.page_run(),
        tempfile.TemporaryDirectory(prefix="tokviz-") as folder,
    ):
        with keeping(path := Path(folder, name), form, []) as keeper:
            run_audit(job.setup, job.dataset(is_whole=True), keeper=keeper)
        return path.read_bytes()
