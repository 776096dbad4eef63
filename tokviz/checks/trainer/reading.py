"""The rows that are read of a trainer's datasets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, count, repeat
from typing import Any, NamedTuple

from tokviz.checks.trainer.live_batches import Drawn, Loader
from tokviz.checks.trainer.rows import Run, TrainerRow, add_sources, rows_in
from tokviz.checks.trainer.sampling import groups_of, lengths_of, spread
from tokviz.errors import TokvizError
from tokviz.examples.blocks import block_size
from tokviz.examples.example import Blocks
from tokviz.examples.from_ids import FromIds
from tokviz.examples.labels import Task
from tokviz.wording import plural

_CUTTING_STRATEGIES = ("wrapped", "bfd_split")


class Budget(NamedTuple):
    """How much is read at most. A row takes about 2 ms, and a token 15 microseconds more."""

    rows: int
    tokens: int


TRAINING, OTHERS = Budget(1_000, 150_000), Budget(200, 30_000)
"""The second is for an evaluation set, for the first batches, and for the smaller group of rows."""


class Reading(NamedTuple):
    rows: list[TrainerRow]
    extent: str
    """How much of the dataset that is, in words."""
    is_whole: bool = False
    is_by_the_seed: bool = False

    @property
    def examples(self) -> list[FromIds]:
        return [example for row in self.rows for example in row.examples]

    @property
    def summary(self) -> str:
        tokens = sum(int((~example.padding).sum()) for example in self.examples)
        trained = sum(int(own.trained.sum()) for own in self.examples if own.trained is not None)
        size = f": {plural(tokens, 'token')}. {trained:,} have a label" if tokens else ""
        return f"Read {self.extent}{size}."


def sample(run: Run, name: str, loader: Loader, source: Any, budget: Budget) -> Reading:
    """`source` is the dataset with all its columns."""
    if loader.is_stream:
        drawn = loader.draw(None, -(-budget.rows // loader.batch_size), budget.tokens)
        numbers = count()
        rows = [
            row
            for own in drawn
            for row in rows_in(run, own, [next(numbers) for _ in own.items], name)
        ]
        add_sources(rows, None)
        return Reading(rows, f"the first {plural(next(numbers), 'row')} of {name}, a stream")
    size, step, rows, read = len(loader.dataset), loader.batch_size, [], 0
    lengths = lengths_of(loader.dataset)
    groups = groups_of(size, lengths, run.limit)
    for group in groups:
        most_rows, most_tokens = budget if group is max(groups, key=len) else OTHERS
        chosen = spread(group, most_rows)
        batches = [chosen[at : at + step] for at in range(0, len(chosen), step)]
        drawn = loader.draw(batches, len(batches), most_tokens)
        read += (own_size := sum(len(own.items) for own in drawn))
        for row in chain.from_iterable(map(rows_in, repeat(run), drawn, batches, repeat(name))):
            row.weight = len(group) / own_size
            rows.append(row)
    rows.sort(key=lambda row: row.index or 0)
    add_sources(rows, source if hasattr(source, "__len__") and len(source) == size else None)
    if read == size:
        return Reading(rows, f"all {plural(size, 'row')} of {name}", is_whole=True)
    measured = "" if lengths is None else "the length of every row, and "
    return Reading(rows, f"{measured}{read:,} of the {size:,} rows of {name}, from all over it")


def first_batches(run: Run, drawn: list[Drawn]) -> Reading:
    rows = [
        row
        for number, own in enumerate(drawn, 1)
        for row in rows_in(run, own, [None] * len(own.items), f"batch {number}")
    ]
    add_sources(rows, None)
    extent = "the first batch" if len(drawn) == 1 else f"the first {len(drawn):,} batches"
    return Reading(rows, extent, is_by_the_seed=True)


def evaluation_sets(trainer: Any) -> Iterator[tuple[str, Any]]:
    given = getattr(trainer, "eval_dataset", None)
    if isinstance(given, Mapping):
        yield from ((f"eval_dataset[{name!r}]", dataset) for name, dataset in given.items())
    elif given is not None:
        yield "eval_dataset", given


def evaluation(run: Run, name: str, dataset: Any, loader: Loader, args: Any) -> Reading:
    """The trainer's own loader for it might first run the model, as DPO's does."""
    if run.setup.tokenizer.is_causal and getattr(args, "predict_with_generate", False):
        raise TokvizError("Its rows are prompts to generate from.")
    own, used = dataset, getattr(loader.dataset, "column_names", None)
    if hasattr(dataset, "_indices") and used and args.remove_unused_columns:
        wanted = {*used, "label", "label_ids", "labels"}
        own = dataset.remove_columns([name for name in dataset.column_names if name not in wanted])
    return sample(run, name, loader._replace(dataset=own), dataset, OTHERS)


def settle_packing(readings: list[Reading], args: Any) -> None:
    """The trainer's settings say whether rows are blocks. Else one batch's guess holds for all."""
    rows = readings[0].rows
    examples = [example for example in readings[0].examples if example.task == Task.NEXT_TOKEN]
    is_packed, size = getattr(args, "packing", None), block_size(examples)
    is_known = is_packed and getattr(args, "packing_strategy", "wrapped") in _CUTTING_STRATEGIES
    # Rows may have been packed before the trainer got them. Then an EOS parts their documents.
    is_cut = size == getattr(args, "max_length", None) and not any(map(_has_an_inner_eos, examples))
    has_made_them = is_packed is not None and (is_cut or any(own.dialogues for own in examples))
    are_texts = all(row.source for row in rows) or _begin_as_texts(
        examples, size == rows[0].run.limit
    )
    are_full = 2 * sum(len(own.unpadded) == size for own in examples) > len(examples)
    is_guessed = any(own.blocks and (are_full or own.dialogues) for own in examples)
    is_likely = is_guessed and not (has_made_them or are_texts)
    blocks = Blocks(size, is_guess=not is_known) if size and (is_known or is_likely) else None
    for row in (row for reading in readings for row in reading.rows):
        row.examples = [
            own
            if own.blocks == blocks or own.task != Task.NEXT_TOKEN
            else replace(own, blocks=blocks)
            for own in row.examples
        ]


def _has_an_inner_eos(example: FromIds) -> bool:
    eos = example.tokenizer.role_ids.get("eos_token")
    return any(eos in example.ids[part.start : part.stop - 1] for part in example.documents)


def _begin_as_texts(examples: list[FromIds], fill_the_limit: bool) -> bool:
    """Most blocks begin in the middle of a sentence."""
    starts = (own.tokenizer.special_pattern.sub("", own.text[:40]).lstrip()[:1] for own in examples)
    return fill_the_limit and sum(map(str.isupper, starts)) >= max(0.9 * len(examples), 4)
