"""`check_batch`: each row of a batch, decoded, with what its labels train."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tokviz.analysis.batches.labels import Task, task_of, uses
from tokviz.analysis.batches.rules import RULES
from tokviz.analysis.ids.decoding import Detokenization, detokenize
from tokviz.core.characters import Ints
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.drawable import Drawable
from tokviz.errors import TokvizError
from tokviz.findings import Finding, Outcomes
from tokviz.findings.report import BEFORE_TRAINING, Checked, Report
from tokviz.inputs.batches import Sample, line_up, rows_of
from tokviz.lazy import cached_property
from tokviz.wording import plural


@dataclass(frozen=True, eq=False, repr=False)
class BatchRow(Drawable):
    tokenizer: Tokenizer
    sample: Sample
    task: Task
    skip_special_tokens: bool = False

    @property
    def name(self) -> str:
        return self.sample.name

    @property
    def ids(self) -> list[int]:
        return self.sample.ids

    @cached_property
    def decoded(self) -> Detokenization:
        return detokenize(self.tokenizer, self.ids, skip_special_tokens=self.skip_special_tokens)

    @property
    def text(self) -> str:
        return self.decoded.text

    @property
    def tokens(self) -> Tokenization:
        return self.decoded.tokens

    @cached_property
    def uses(self) -> Ints | None:
        """The `Use` of each token, if labels or an attention mask came with the IDs."""
        return uses(self.sample, self.task)

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.decoded.outcomes + RULES.run(self)

    @property
    def findings(self) -> list[Finding]:
        return self.outcomes.findings


@dataclass(frozen=True, eq=False, repr=False)
class BatchCheck(Checked):
    rows: list[BatchRow]
    """The inputs, and after them the labels of an encoder-decoder."""
    other_rows: list[BatchRow]
    """Rows that repeat those, such as a causal model's labels. They are decoded and not checked."""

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
            notices=tokenizer.kind_notices if self.has_labels else [],
            advice=BEFORE_TRAINING if self.has_labels else "",
        )

    def _placed(self, finding: Finding, row: BatchRow) -> Finding:
        if len(self.rows) == 1 and row.task == Task.NONE:
            return finding
        index = row.name.partition("[")[2].removesuffix("]") or "0"
        where = finding.where if len(self.rows) == 1 else f"{row.name}, {finding.where}"
        return replace(finding, where=where, place=replace(finding.place, row=int(index) + 1))


def check_batch(tok: Tokenizer, batch: Mapping[str, Any] | str) -> BatchCheck:
    """`batch` is what a collator returns, with lists, arrays or tensors, or its printed text."""
    tok = as_tokenizer(tok)
    samples = line_up(rows_of(batch))
    if not any(sample.ids for sample in samples):
        raise TokvizError("The batch is empty. Give what the collator returns.")
    return check_samples(tok, samples)


def check_samples(
    tokenizer: Tokenizer, samples: list[Sample], skip_special_tokens: bool = False
) -> BatchCheck:
    columns = {sample.column for sample in samples}
    inputs = [sample for sample in samples if sample.column == samples[0].column]
    tasks = [task_of(tokenizer, sample, columns) for sample in inputs]
    rows = [
        BatchRow(tokenizer, *each, skip_special_tokens) for each in zip(inputs, tasks, strict=True)
    ]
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
