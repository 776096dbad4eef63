"""Audit the rows of a batch: read, render, tokenize and check each."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

from tokviz.chat import pool
from tokviz.chat.render import Chat, NoTemplateError, Request, job_for, tokenized
from tokviz.chat.sandbox.layout import Answer, Refusal
from tokviz.checks.batch import input_rows
from tokviz.chunking import head
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.from_strings import Result, Sequence, TextSequence, sequences, tokenized_texts
from tokviz.examples.media import COLUMNS, Media, media_in
from tokviz.examples.rules import encoder_rules
from tokviz.examples.rules import records as answer_rules
from tokviz.examples.rules.row_rules import RULES
from tokviz.examples.setup import Setup
from tokviz.examples.shapes import shapes
from tokviz.examples.shapes.columns import new_names, renamed, usual_columns
from tokviz.examples.shapes.encoders import Encoded, Input, encoded
from tokviz.examples.shapes.trl import Difference, conversions, differences, of_names
from tokviz.findings import Finding, Outcomes
from tokviz.inputs.batches import Sample
from tokviz.inputs.rows import Row, size_of
from tokviz.lazy import cached_property
from tokviz.wording import listing, quote

BAD_ROW = "bad-row"

_FIRST_IN_SAMPLE, _SAMPLE_STEP = 500, 20
_ROWS_TO_JUDGE = 200


@dataclass(eq=False)
class AuditRow:
    number: int
    """Counted from 1, through all files."""
    source: Row
    error: str | None = None
    shape: str = ""
    unused: set[str] = field(default_factory=set)
    unread: tuple[str, ...] = ()
    """The unused columns that would make a row of their own."""
    conversions: set[str] = field(default_factory=set)
    cells: Any = None
    """Those of `source`, under our names."""
    media: Media | None = None
    differences: list[Difference] = field(default_factory=list)
    examples: shapes.Examples = field(default_factory=dict)
    sequences: list[Sequence] = field(default_factory=list)
    engines_disagree: bool = False

    @property
    def where(self) -> str:
        return self.source.where

    @property
    def is_sampled(self) -> bool:
        """Whether it is laid out with no help from a row like it."""
        return self.number <= _FIRST_IN_SAMPLE or self.number % _SAMPLE_STEP == 0

    @cached_property
    def outcomes(self) -> Outcomes:
        """Without `engines-disagree`, which is slow to word, and is said once for a dataset."""
        found = Outcomes()
        for part, result, _ in self.sequences:
            if isinstance(result, TextSequence | Encoded):
                continue
            if isinstance(result, Chat):
                own = result.outcomes(without=["engines-disagree"])
            else:
                own = result.outcomes
            said = {each.message for each in found.findings}
            new = [_in_part(each, part) for each in own.findings if each.message not in said]
            found += Outcomes(new, own.checked, own.skips)
        sets = RULES, answer_rules.RULES, encoder_rules.RULES
        return sum((each.run(self) for each in sets), found)

    @property
    def findings(self) -> list[Finding]:
        """Its own, with their place. Those on the tokenizer and the template are not among them."""
        own = [] if self.error else self.outcomes.findings
        return [self._placed(each) for each in own if each.scope != "setup"]

    @property
    def codes(self) -> tuple[str, ...]:
        return (BAD_ROW,) if self.error else tuple({each.code: 0 for each in self.findings})

    def _placed(self, finding: Finding) -> Finding:
        place = replace(finding.place, row=self.number)
        return replace(finding, where=f"{self.where}: {finding.where}", place=place)


def _in_part(finding: Finding, part: str) -> Finding:
    return replace(finding, where=f"{part}, {finding.where}") if part else finding


class _Parsed(NamedTuple):
    row: AuditRow
    examples: dict[str, Request | shapes.Text | Sample | Input]
    jobs: list[dict[str, Any]]


def audit_rows(setup: Setup, rows: Iterable[Row]) -> list[AuditRow]:
    """For a few rows, whose tokens are all kept."""
    setup, rows = with_a_known_shape(setup, iter(rows))
    return audit_batch(setup, list(enumerate(rows, 1)))


def audit_batch(setup: Setup, numbered: list[tuple[int, Row]]) -> list[AuditRow]:
    return _tokenized_rows(setup, [_parse(setup, *each) for each in numbered])


def with_a_known_shape(setup: Setup, rows: Iterator[Row]) -> tuple[Setup, Iterator[Row]]:
    """Common names of columns are taken. An unknown shape is one error, not one for each row."""
    first, unknown = head(rows, _ROWS_TO_JUDGE, size_of), dict[str, Any]()
    cells = next((row.cells for row in first if row.cells), None)
    columns = setup.columns or usual_columns(
        cells, is_for_embedding=setup.tokenizer.is_for_embedding
    )
    setup = replace(setup, columns=columns)
    for row in first:
        given = renamed(row.cells, columns)
        with suppress(TokvizError):
            cells = shapes.as_cells(given)
            has_all = not isinstance(given, dict) or given.keys() >= columns.keys()
            if has_all and (
                shapes.shape_of(cells) or (isinstance(given, dict) and shapes.shape_of(given))
            ):
                return setup, chain(first, rows)
            unknown |= row.cells if isinstance(row.cells, dict) else cells
    if not first:
        raise TokvizError("The dataset is empty. Give one that has rows.")
    keys = list(map(str, unknown))
    if keys and (
        lacking := {each.lower() for each in columns.values()} - set(map(str.lower, keys))
    ):
        raise TokvizError(
            f"The dataset has no column {listing(map(quote, sorted(lacking)))}. Choose among "
            f"{listing(map(quote, keys), 12)}."
        )
    if keys:
        raise shapes.unknown_shape(unknown, "The dataset")
    return setup, chain(first, rows)


def _parse(setup: Setup, number: int, source: Row) -> _Parsed:
    row = AuditRow(number, source, source.error)
    if row.error:
        return _Parsed(row, {}, [])
    try:
        row.cells = renamed(source.cells, setup.columns)
        cells = shapes.as_cells(row.cells)
        shape = shapes.checked_shape(cells, row.cells, setup.tokenizer)
        row.examples = shape.read(cells)
        examples = {
            part: _request(setup, each, shape.name) if isinstance(each, shapes.Talk) else each
            for part, each in row.examples.items()
        }
        requests = (each for each in examples.values() if isinstance(each, Request))
        is_quick = {"may_borrow_layout": not row.is_sampled}
        jobs = [job_for(setup.tokenizer, each) | is_quick for each in requests]
    except NoTemplateError:
        raise
    except TokvizError as error:
        row.error = str(error)
        return _Parsed(row, {}, [])
    row.shape, row.conversions = shape.name, conversions(shape, cells)
    row.differences = differences(shape, cells, row.cells)
    if row.cells is not source.cells and shape.name not in shapes.ENCODER_SHAPES:
        names = new_names(source.cells, setup.columns).items()
        row.differences += of_names({ours: theirs for ours, theirs in names if ours in shape.keys})
    if isinstance(first := next(iter(row.examples.values())), shapes.Talk):
        given = row.cells | cells if isinstance(row.cells, dict) else cells
        row.media = media_in(given, first.conversation.messages, setup.tokenizer)
    row.unused = {
        str(key) for key in cells if key not in shape.keys and not (row.media and key in COLUMNS)
    }
    row.unread = shapes.rival_columns({key: cells[key] for key in cells if key in row.unused})
    return _Parsed(row, examples, jobs)


def _request(setup: Setup, talk: shapes.Talk, shape: str) -> Request:
    conversation = talk.conversation
    if setup.variables:  # a row's own outrank them
        conversation = replace(
            conversation, variables={**setup.variables, **conversation.variables}
        )
    return Request(
        conversation,
        setup.template,
        add_generation_prompt=talk.is_prompt,
        is_training_row=not talk.is_prompt,
        prompt_messages=talk.prompt_messages,
        trains_all=setup.trains_all(shape),
    )


def _lay_out(batch: list[_Parsed]) -> list[Answer]:
    jobs = [job for each in batch for job in each.jobs]
    try:
        return pool.lay_out(jobs) if jobs else []
    except TokvizError as error:
        if len(batch) > 1:  # find the rows at fault
            return [answer for each in batch for answer in _lay_out([each])]
        if isinstance(error, pool.RunawayError):  # each further row might take as long
            raise TokvizError(f"The audit ended at {batch[0].row.where}. {error}") from error
        return [Refusal(str(error))] * len(jobs)


def _tokenized_rows(setup: Setup, batch: list[_Parsed]) -> list[AuditRow]:
    tokenizer = setup.tokenizer
    examples = [example for each in batch for example in each.examples.values()]
    requests = [each for each in examples if isinstance(each, Request)]
    chats = iter(tokenized(tokenizer, requests, _lay_out(batch)))
    texts = iter(
        tokenized_texts(tokenizer, [each for each in examples if isinstance(each, shapes.Text)])
    )
    for row, parts, *_ in batch:
        results: dict[str, Result] = {}
        for part, example in parts.items():
            if isinstance(example, Sample):
                (results[part],) = input_rows(setup.with_its_template, [example], {"labels"})
            elif isinstance(example, Input):
                try:
                    results[part] = encoded(tokenizer, example)
                except TokvizError as error:
                    row.error = str(error)
            elif isinstance(example, shapes.Text):
                results[part] = next(texts)
            elif isinstance(chat := next(chats), Refusal):
                row.error = chat.message
            else:
                results[part] = chat
        row.sequences = sequences(results, trains_all=setup.trains_all(row.shape))
    rows = [each.row for each in batch]
    _compare_engines(tokenizer, rows)
    return rows


def _compare_engines(tokenizer: Tokenizer, rows: list[AuditRow]) -> None:
    if tokenizer.published is None:
        return
    texts = [
        (row, result.text, result.own_ids if isinstance(result, TextSequence) else result.ids)
        for row in rows
        for _, result, _ in row.sequences
        if not isinstance(result, BatchRow | Encoded) and not getattr(result, "sanitized", None)
    ]
    others = tokenizer.published.tokenizer.backend.encode([text for _, text, _ in texts])
    for (row, _, ids), other in zip(texts, others, strict=True):
        row.engines_disagree |= ids != other
    for row in rows:
        inputs = (each for _, each, _ in row.sequences if isinstance(each, Encoded))
        row.engines_disagree |= any(each.tokens.published is not None for each in inputs)
