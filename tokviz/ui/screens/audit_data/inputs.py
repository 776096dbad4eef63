"""The dataset, the options, and the run of the audit."""

from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokviz import Tokenizer, TokvizError
from tokviz.chat.render import NoTemplateError
from tokviz.checks.audit.audit import Audit, run_audit
from tokviz.checks.audit.locating import File
from tokviz.checks.audit.reading import Dataset, Part, dataset_in
from tokviz.checks.audit.summary import Summary
from tokviz.core.model_kind import ModelKind
from tokviz.examples.example import TRL_MAX_LENGTH
from tokviz.examples.setup import Setup
from tokviz.examples.shapes.columns import used_columns
from tokviz.inputs.json_files import parse_json
from tokviz.inputs.rows import Row, numbered, size_of
from tokviz.inputs.uploads import Upload
from tokviz.ui.examples.dataset import ROWS
from tokviz.ui.parts import uploads, widgets
from tokviz.ui.screens.chat_templates import edits, template
from tokviz.ui.server import cache, large_inputs, loading
from tokviz.ui.shell import fields, picker

_PROGRESS_EVERY = 100
_LONGEST = 10**7


class Job(NamedTuple):
    setup: Setup
    files: list[Upload]
    has_scores: bool = False
    """An audit is made again once the embeddings have been read."""

    def dataset(self, *, is_whole: bool = False) -> Dataset:
        """Unless it `is_whole`, the columns that no shape uses are left unread."""
        if not self.files:
            return Dataset("the example", numbered(ROWS), [])
        part = Part(columns=None if is_whole else used_columns(self.setup.columns))
        dataset = dataset_in(list(map(as_file, self.files)), part)
        return dataset._replace(rows=map(_in_turn, dataset.rows))


def as_file(upload: Upload) -> File:
    return File(upload.name, upload.open, upload.encoding)


def _in_turn(row: Row) -> Row:
    large_inputs.take_turn(size_of(row))
    return row


def options() -> None:
    widgets.number("Maximum length", fields.AUDIT_MAX_LENGTH, _LONGEST, least=0)
    st.caption("Your trainer's, or 0 if you do not know it. TRL cuts at 1,024 by default.")
    widgets.choice("Train on", fields.AUDIT_LOSS)
    widgets.line("Template variables", fields.AUDIT_VARIABLES, '{"enable_thinking": false}')


def files() -> list[Upload]:
    label = "A dataset as JSONL, JSON, Parquet, CSV or text"
    chosen = list(map(uploads.with_encoding, uploads.choose_several(label, fields.AUDIT_FILES)))
    if not chosen:
        st.caption("This is an example with a few planted faults, cut as by TRL. Upload your own.")
    return chosen


def job(tokenizer: Tokenizer, chosen: list[Upload], columns: dict[str, str]) -> Job:
    variables = parse_json(fields.AUDIT_VARIABLES.get().strip() or "{}", "The variables' box")
    if not isinstance(variables, dict):
        raise TokvizError('The variables are not an object. Write them as {"name": value}.')
    # An encoder cannot read past its own limit, whatever a trainer is told.
    limit = fields.AUDIT_MAX_LENGTH.get() or (0 if chosen else TRL_MAX_LENGTH)
    own = tokenizer.max_length
    is_over = tokenizer.kind == ModelKind.ENCODER and own and own < limit
    limited = tokenizer if is_over else tokenizer.with_max_length(limit or None)
    has_scores = loading.has_scores(picker.selection())
    edits.settle(tokenizer)
    setup = Setup(limited, edits.current(tokenizer), variables, fields.AUDIT_LOSS.get(), columns)
    return Job(setup, chosen, has_scores)


def audited(job: Job) -> Audit:
    progress = st.empty()
    try:
        return cache.for_visitor(fields.AUDIT_REPORT, job, lambda: _run(job, progress))
    except NoTemplateError:
        template.offer_a_starter(job.setup.tokenizer)


def give_way(row: Summary) -> None:
    if row.number % _PROGRESS_EVERY == 0:
        large_inputs.give_way()


def _run(job: Job, progress: DeltaGenerator) -> Audit:
    fields.AUDIT_ROW.clear()

    def on_row(row: Summary) -> None:
        give_way(row)
        if row.number % _PROGRESS_EVERY == 0:
            progress.caption(f":material/hourglass: Auditing: {row.number:,} rows so far")

    weights = loading.weights(picker.selection())
    audit = run_audit(job.setup, job.dataset(), on_row, weights)
    progress.empty()
    return audit
