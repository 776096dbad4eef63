"""`check_batch`: each row of a batch, decoded, with what its labels train."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tokviz.core.characters import shared_start
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.examples.blocks import are_blocks, as_blocks
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.labels import Task, tasks_of
from tokviz.findings import Finding, Outcomes
from tokviz.findings.report import BEFORE_TRAINING, Checked, Report
from tokviz.inputs.batches import Sample, is_from_torchtune, line_up, rows_of
from tokviz.inputs.ids import Row
from tokviz.lazy import cached_property
from tokviz.wording import plural


@dataclass(frozen=True, eq=False, repr=False)
class BatchCheck(Checked):
    rows: list[BatchRow]
    """The inputs, and after them the labels of an encoder-decoder."""
    other_rows: list[BatchRow]
    """Rows that repeat those, such as a causal model's labels. They are decoded and not checked."""
    reading_notices: tuple[str, ...] = ()

    @cached_property
    def findings_by_row(self) -> list[list[Finding]]:
        said: set[str] = set()
        by_row = []
        for row in self.rows:
            found = [each for each in row.findings if each.code not in said]
            said.update(each.code for each in found if each.scope != "row")
            by_row.append([self._placed(each, row) for each in found])
        return by_row

    @property
    def has_labels(self) -> bool:
        return any(row.task != Task.NONE for row in self.rows)

    @cached_property
    def report(self) -> Report:
        tokenizer = self.rows[0].tokenizer
        size = sum(row.task != Task.TARGET for row in self.rows)
        outcomes = Outcomes(
            [finding for found in self.findings_by_row for finding in found],
            [code for row in self.rows for code in row.outcomes.checked],
            [skip for row in self.rows for skip in row.outcomes.skips],
        )
        return Report(
            f"a batch of {plural(size, 'row')}, with the tokenizer {tokenizer.name}",
            outcomes,
            details=[] if self.has_labels else ["It has no labels, so only its IDs were checked."],
            notices=list(dict.fromkeys(self._notices())) if self.has_labels else [],
            advice=BEFORE_TRAINING if self.has_labels else "",
        )

    def _notices(self) -> Iterator[str]:
        yield from self.reading_notices
        yield from self.rows[0].tokenizer.kind_notices
        for row in self.rows:
            yield from row.notices

    def _placed(self, finding: Finding, row: BatchRow) -> Finding:
        if len(self.rows) == 1 and row.task == Task.NONE:
            return finding
        index = row.name.partition("[")[2].removesuffix("]") or "0"
        where = finding.where if len(self.rows) == 1 else f"{row.name}, {finding.where}"
        return replace(finding, where=where, place=replace(finding.place, row=int(index) + 1))


def check_batch(
    tok: Tokenizer,
    batch: Mapping[str, Any] | str,
    *,
    shifted: bool = False,
    label_names: Iterable[str] | None = None,
) -> BatchCheck:
    """`batch` is what a collator returns, with lists, arrays or tensors, or its printed text.

    `shifted` says that each label is already the ID after its own, as in torchtune.
    `label_names` are those of the classes, by default from the model's `id2label`.
    """
    tok, rows = as_tokenizer(tok).with_label_names(label_names), rows_of(batch)
    if not any(row.ids for row in rows):
        raise TokvizError("The batch is empty. Give what the collator returns.")
    return check_rows(tok, rows, shifted=shifted)


def check_rows(
    tokenizer: Tokenizer,
    rows: list[Row],
    skip_special_tokens: bool = False,
    *,
    shifted: bool = False,
) -> BatchCheck:
    is_taken = not shifted and is_from_torchtune(rows) and any(row.name == "labels" for row in rows)
    samples = line_up(rows, shifted=shifted or is_taken) or [Sample("IDs", [])]
    notices = ("These keys are torchtune's, so the labels were taken as shifted by one.",)
    check = check_samples(tokenizer, samples, skip_special_tokens)
    return replace(check, reading_notices=notices) if is_taken else check


def input_rows(
    tokenizer: Tokenizer, inputs: list[Sample], columns: set[str], skip_special_tokens: bool = False
) -> list[BatchRow]:
    """`columns` names all that the batch has."""
    with_tasks = zip(inputs, tasks_of(tokenizer, inputs, columns), strict=True)
    rows = [BatchRow(tokenizer, *each, skip_special_tokens) for each in with_tasks]
    return as_blocks(rows) if are_blocks(rows) else _paired(rows)


def _paired(rows: list[BatchRow]) -> list[BatchRow]:
    """DPO's batch has the chosen answers, and then the rejected ones."""
    half = len(rows) // 2
    for at in range(half if len(rows) == 2 * half else 0):
        a, b = rows[at], rows[at + half]
        shared = shared_start(np.array(a.ids), np.array(b.ids))
        if all(each.has_label.any() and each.has_label.argmax() == shared for each in (a, b)):
            rows[at], rows[at + half] = (replace(each, shared_prompt=shared) for each in (a, b))
    return rows


def check_samples(
    tokenizer: Tokenizer, samples: list[Sample], skip_special_tokens: bool = False
) -> BatchCheck:
    columns = {sample.column for sample in samples}
    inputs = [sample for sample in samples if sample.column == samples[0].column]
    rows = input_rows(tokenizer, inputs, columns, skip_special_tokens)
    tasks = [row.task for row in rows]
    others = []
    for sample in samples[len(inputs) :]:
        is_labels = sample.column == "labels"
        task = Task.TARGET if is_labels and Task.SOURCE in tasks else Task.NONE
        row = BatchRow(tokenizer, sample, task, skip_special_tokens)
        if task == Task.TARGET or sample.column not in ("labels", "decoder_input_ids"):
            rows.append(row)
        elif not (is_labels and Task.CLASSES in tasks):  # a class is no token
            others.append(row)
    return BatchCheck(rows, others)
