"""A row of a trainer's dataset at each step: its texts, its IDs, and its part of a batch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tokviz.chat.render import NoTemplateError
from tokviz.checks.trainer.live_batches import Drawn
from tokviz.core.characters import shared_start
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.examples.from_ids import FromIds, from_ids, is_a_repeat
from tokviz.examples.from_rows import from_rows
from tokviz.examples.labels import Task
from tokviz.examples.media import COLUMNS
from tokviz.examples.records import Record
from tokviz.examples.setup import Setup
from tokviz.examples.shapes.parts import BESIDE_IDS, BESIDE_MESSAGES, PAIR
from tokviz.examples.shapes.shapes import SHAPES
from tokviz.inputs.batches import line_up, rows_of
from tokviz.inputs.rows import Row, plain
from tokviz.lazy import cached_property

TEXT_COLUMNS = {key for shape in SHAPES for key in shape.keys} - {
    "input_ids",
    *BESIDE_IDS,
    *COLUMNS,
}


class Run(NamedTuple):
    """What holds for every row."""

    setup: Setup
    limit: int | None
    """The length at which rows are cut, if the trainer, its collator or its tokenizer tells."""
    task: Task | None
    """What the labels are, where the model's head tells."""
    classes: int | None


@dataclass(eq=False)
class TrainerRow:
    run: Run
    where: str
    examples: list[FromIds]
    """As the model gets it: one, a pair of answers, or an encoder's input and its labels."""
    index: int | None = None
    item: Mapping[str, Any] | None = None
    """What the collator was given, if that can be told."""
    source: Record | None = None
    """Its texts, if the dataset still has them."""
    weight: float = 1
    """For how many of the dataset's rows it stands."""
    lacks_labels: bool = False

    @property
    def tokenizer(self) -> Tokenizer:
        return self.run.setup.tokenizer

    @cached_property
    def given_ids(self) -> list[int] | None:
        ids = plain(self.item.get("input_ids")) if self.item else None
        return ids if isinstance(ids, list) and all(isinstance(at, int) for at in ids) else None

    @cached_property
    def agrees_with_its_source(self) -> bool:
        """Then the source was rendered here as it was for the trainer."""
        made = self.source.examples if self.source else []
        return len(made) == len(self.examples) and all(
            ours.ids[: len(ids := kept_ids(theirs))] == ids
            for ours, theirs in zip(made, self.examples, strict=True)
        )

    @cached_property
    def cut(self) -> list[FromIds]:
        """Those of its examples that have lost their end."""
        if self.source and self.agrees_with_its_source:
            pairs = zip(self.source.examples, self.examples, strict=True)
            lengths = [(len(whole.ids), example) for whole, example in pairs]
            return [example for whole, example in lengths if whole > len(example.unpadded)]
        return [example for example in self.examples if self._looks_cut(example)]

    def _looks_cut(self, example: FromIds) -> bool:
        if example.blocks or example.task in (Task.MASKED_TOKEN, Task.NONE):
            return False
        is_shorter = example.task != Task.TARGET and len(example.ids) < len(self.given_ids or ())
        return is_shorter or len(example.unpadded) == self.run.limit


def kept_ids(example: FromIds) -> list[int]:
    return example.ids[example.unpadded.start : example.unpadded.stop]


def rows_in(
    run: Run, drawn: Drawn, indexes: Sequence[int | None], name: str
) -> Iterator[TrainerRow]:
    """`name` is the dataset's. A packed row gives a row for each of its documents."""
    examples, count = _examples(run, drawn.batch), len(drawn.items)
    are_matched = not examples or len(examples) == count or _has_two_parts(examples, drawn.items)
    if not are_matched:
        for example in examples:
            packed = len({example.sample.index for example in examples}) == count
            index = indexes[example.sample.index] if packed else None
            yield TrainerRow(run, _where(name, index), [example], index)
        return
    for at, (index, item) in enumerate(zip(indexes, drawn.items, strict=True)):
        own = _as_a_pair(examples[at::count]) if _is_a_pair(item) else examples[at::count]
        yield TrainerRow(
            run, _where(name, index), own, index, item if isinstance(item, Mapping) else None
        )


def _where(name: str, index: int | None) -> str:
    return name if index is None else f"{name}[{index}]"


def _examples(run: Run, batch: Any) -> list[FromIds]:
    if isinstance(batch, list) and isinstance(batch[0], Mapping) and "prompt" in batch[0]:
        return []  # GRPO's batches are the dataset's rows as they are
    tokenizer = run.setup.tokenizer
    examples = from_ids(tokenizer, line_up(rows_of(batch)), known_task=run.task)
    if any(example.documents[1:] for example in examples):
        parts = [example.sample.part(part) for example in examples for part in example.documents]
        examples = from_ids(tokenizer, parts, known_task=run.task)
    return [example for example in examples if not is_a_repeat(example, examples[0])]


def _is_a_pair(item: Any) -> bool:
    return isinstance(item, Mapping) and all(
        any(key.startswith(side) for key in item) for side in PAIR
    )


def _has_two_parts(examples: list[FromIds], items: list[Any]) -> bool:
    has_two = examples[0].task == Task.SOURCE or _is_a_pair(items[0])
    return has_two and len(examples) == 2 * len(items)


def _as_a_pair(answers: list[FromIds]) -> list[FromIds]:
    if len(answers) != len(PAIR):
        return answers
    shared = shared_start(*(answer.tokens.id_array for answer in answers))
    return [
        replace(answer, name=name, shared_prompt=shared)
        for answer, name in zip(answers, PAIR, strict=True)
    ]


def add_sources(rows: list[TrainerRow], dataset: Any) -> None:
    """`dataset` has the columns that the trainer removes before its collator."""
    known = [row for row in rows if row.item is not None]
    cells: list[Any] = [row.item for row in known]
    if known and hasattr(dataset, "_indices") and None not in (row.index for row in known):
        names = sorted(TEXT_COLUMNS.intersection(dataset.column_names))
        texts = dataset.with_format(None).select_columns(names)
        cells = texts.__getitems__([row.index for row in known]) if names else [{}] * len(known)
    numbered = []
    for number, (row, given) in enumerate(zip(known, cells, strict=True), 1):
        # A trainer that generates reads nothing but the prompt.
        wanted = TEXT_COLUMNS if row.examples else {"prompt", *BESIDE_MESSAGES}
        own = {key: plain(value) for key, value in given.items() if key in wanted}
        numbered += [(number, Row(own, number))] if own else []
    try:
        records = from_rows(rows[0].run.setup, numbered) if numbered else []
    except NoTemplateError:  # then the trainer has not used one either
        if not known[0].examples:
            raise TokvizError(
                "They are conversations, and the tokenizer has no template."
            ) from None
        return
    for record in records:
        row = known[record.number - 1]
        row.source = None if record.error and row.examples else record
