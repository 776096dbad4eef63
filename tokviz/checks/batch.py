"""`check_batch`: each row of a batch, decoded, with what its labels train."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Checked, View
from tokviz.errors import TokvizError
from tokviz.examples.from_ids import FromIds, from_ids, is_a_repeat
from tokviz.examples.labels import Task
from tokviz.findings import Finding, Outcomes, Report
from tokviz.findings.report import BEFORE_TRAINING, Tally
from tokviz.inputs.batches import Sample, is_from_torchtune, line_up, rows_of
from tokviz.inputs.ids import Row
from tokviz.lazy import cached_property
from tokviz.wording import plural


@dataclass(frozen=True, eq=False, repr=False)
class BatchCheck(Checked):
    rows: list[FromIds]
    """The inputs, and after them the labels of an encoder-decoder."""
    other_rows: list[FromIds]
    """Rows that repeat those, such as a causal model's labels. They are decoded and not checked."""
    is_torchtunes: bool = False

    @property
    def has_labels(self) -> bool:
        return any(row.has_labels for row in self.rows)

    @property
    def outcomes_by_row(self) -> Iterator[Outcomes]:
        for row in self.rows:
            name = row.name if self.rows[1:] else ""
            yield (
                row.outcomes.within(name, row=row.sample.index + 1)
                if name or self.has_labels
                else row.outcomes
            )

    @cached_property
    def _tallied(self) -> tuple[Tally, list[list[Finding]]]:
        tally = Tally(most=None)
        return tally, list(map(tally.add, self.outcomes_by_row))

    @property
    def findings_by_row(self) -> list[list[Finding]]:
        """One that is about the whole batch comes with the first row that shows it."""
        return self._tallied[1]

    @cached_property
    def report(self) -> Report:
        size = sum(row.task != Task.TARGET for row in self.rows)
        return Report(
            f"a batch of {plural(size, 'row')}, with the tokenizer {self.rows[0].tokenizer.name}",
            self._tallied[0].outcomes,
            details=[] if self.has_labels else ["It has no labels, so only its IDs were checked."],
            notices=list(dict.fromkeys(self._notices())) if self.has_labels else [],
            advice=BEFORE_TRAINING if self.has_labels else "",
        )

    def _notices(self) -> Iterator[str]:
        if self.is_torchtunes:
            yield "These keys are torchtune's, so the labels were taken as shifted by one."
        yield from self.rows[0].tokenizer.kind_notices
        for row in self.rows:
            yield from row.notices

    def view(self) -> View:
        return View.of(self.report, [row.picture for row in self.rows])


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
    is_torchtunes = (
        not shifted and is_from_torchtune(rows) and any(row.name == "labels" for row in rows)
    )
    samples = line_up(rows, shifted=shifted or is_torchtunes) or [Sample("IDs", [])]
    examples = from_ids(tokenizer, samples, skip_special_tokens=skip_special_tokens)
    repeats = [row for row in examples if is_a_repeat(row, examples[0])]
    return BatchCheck(
        [row for row in examples if not is_a_repeat(row, examples[0])], repeats, is_torchtunes
    )
