"""Rows of IDs, lined up with the labels and masks that were printed beside them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs.ids import Row, parse_ids

IGNORED_ID = -100

_NOT_IDS = (
    "_mask",
    "_masks",
    "token_type_ids",
    "position_ids",
    "word_ids",
    "offset_mapping",
    "length",
    "lengths",
)
_LABELS = ("label", "label_ids", "labels")
_BESIDE = ("attention_mask", "position_ids")
_LARGEST_ID = 10**18
_LOSS_MASKS = ("completion_mask", "assistant_masks", "assistant_mask", "loss_mask")


@dataclass(frozen=True)
class Sample:
    name: str
    ids: list[int]
    labels: list[int] | None = None
    attention_mask: list[int] | None = None
    position_ids: list[int] | None = None
    label: int | None = None
    """The class of the whole row."""
    unread: tuple[str, ...] = ()
    """The columns that came with it in another shape, such as an attention mask of 4 dimensions."""

    @property
    def column(self) -> str:
        return self.name.partition("[")[0]


def _column_name(printed: str | None) -> str:
    """`batch.Labels` and `label_ids` are both `labels`."""
    name = (printed or "").rpartition(".")[2]
    plain = name.lower().replace(" ", "_")
    if plain in _LABELS:
        return "labels"
    return plain if plain.endswith((*_NOT_IDS, "input_ids")) else name


def line_up(rows: list[Row]) -> list[Sample]:
    """The inputs come first, with what fits them. Labels that are no classes also stand alone."""
    named: dict[str, list[list[int]]] = defaultdict(list)
    for row in rows:
        named[_column_name(row.name)].append(row.ids)
    names = [name for name in named if not name.endswith(_NOT_IDS)]
    if rows and not names:
        raise TokvizError("These are masks or positions, not token IDs. Paste input_ids with them.")
    if not names:
        return []
    first, *others = sorted(names, key=lambda name: (name != "input_ids", name == "labels"))
    inputs = named[first]
    classes = _classes(named["labels"], inputs) if "labels" in others else None

    def title(name: str, index: int) -> str:
        return f"{name or 'row'}[{index}]" if len(named[name]) > 1 else name or "IDs"

    def beside(name: str, index: int) -> list[int] | None:
        fits = len(named[name]) == len(inputs) and len(named[name][index]) == len(inputs[index])
        return named[name][index] if fits else None

    def labels(index: int) -> list[int] | None:
        if "labels" in names:
            return None if classes else beside("labels", index)
        masks = [beside(name, index) for name in _LOSS_MASKS if named.get(name)]
        if None in masks:
            raise TokvizError("A loss mask has another shape than the IDs. Paste all of both.")
        columns = zip(inputs[index], *filter(None, masks), strict=True)
        return [each if all(bits) else IGNORED_ID for each, *bits in columns] if masks else None

    samples = [
        Sample(
            title(first, index),
            ids,
            labels(index),
            beside("attention_mask", index),
            beside("position_ids", index),
            classes[index] if classes else None,
            tuple(name for name in _BESIDE if named[name] and beside(name, index) is None),
        )
        for index, ids in enumerate(inputs)
    ]
    alone = [name for name in others if not (classes and name == "labels")]
    return samples + [
        Sample(title(name, index), ids) for name in alone for index, ids in enumerate(named[name])
    ]


def _classes(labels: list[list[int]], inputs: list[list[int]]) -> list[int] | None:
    """One label for each row, as in sequence classification."""
    flat = [label for row in labels for label in row]
    is_one_each = len(flat) == len(inputs) and len(labels) in (1, len(inputs))
    return flat if is_one_each and any(len(ids) > 1 for ids in inputs) else None


def rows_of(batch: object) -> list[Row]:
    """From a mapping of lists, arrays or tensors, a list of such, or the printed text."""
    if isinstance(batch, str):
        return parse_ids(batch)
    parts: Any = batch if isinstance(batch, list) else [batch]
    if not parts or not all(isinstance(part, Mapping) for part in parts):
        raise TokvizError(
            f"The batch is of the type {type(batch).__name__}. Give what the collator returns: a "
            "mapping with input_ids."
        )
    rows = [
        Row(key, ids)
        for part in parts
        for key, value in part.items()
        if _column_name(str(key)).endswith(("input_ids", "labels", *_BESIDE, *_LOSS_MASKS))
        for ids in _as_rows(key, value)
    ]
    if not rows:
        raise TokvizError("The batch has no input_ids. Give what the collator returns.")
    settings.IDS.check(sum(len(row.ids) for row in rows), "The batch", "Check a part of it")
    return rows


def _as_rows(key: str, value: Any) -> list[list[int]]:
    value = _plain(value)
    if value is None:
        return []
    value = value if isinstance(value, list) else [value]
    rows = value if value and all(isinstance(each, list) for each in value) else [value]
    if all(isinstance(each, int) for row in rows for each in row):
        if any(row and max(map(abs, row)) >= _LARGEST_ID for row in rows):
            raise TokvizError(f"{key} has a number that is too long for an ID. Give token IDs.")
        return [list(map(int, row)) for row in rows]
    if _column_name(key) in _BESIDE:  # some have more dimensions, and then fit no row
        return [[]]
    raise TokvizError(
        f"{key} is not rows of whole numbers. Give lists, an array or a tensor of them."
    )


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "numpy"):
        return value.numpy().tolist()
    if isinstance(value, list | tuple):
        return [each if isinstance(each, int) else _plain(each) for each in value]
    return value


def one_row(text: str) -> list[int]:
    """The IDs of an input that may not be a batch."""
    samples = line_up(parse_ids(text))
    if samples[1:] and samples[1].name != "labels":
        raise TokvizError("These are several rows of IDs. Paste one of them.")
    return samples[0].ids if samples else []
