"""Rows of IDs, lined up with the labels and masks that were printed beside them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress, groupby
from typing import Any

from tokviz import settings
from tokviz.core.kinds import IGNORED_ID
from tokviz.errors import TokvizError
from tokviz.inputs.ids import SCORES, Row, is_other_column, parse_ids

_NOT_IDS = (
    "_mask",
    "_masks",
    "token_type_ids",
    "position_ids",
    "word_ids",
    "offset_mapping",
    "length",
    "lengths",
    "seq_idx",
)
_LABELS = ("label", "label_ids", "labels")
_BESIDE = ("attention_mask", "position_ids")
_DECODER = "decoder_input_ids"
_ANSWERS = ("chosen", "rejected", "completion")
_LARGEST_ID = 10**18
_LOSS_MASKS = ("completion_mask", "assistant_masks", "assistant_mask", "loss_mask")


@dataclass(frozen=True)
class Sample:
    column: str
    ids: list[int]
    labels: list[int] | None = None
    attention_mask: list[int] | None = None
    position_ids: list[int] | None = None
    label: int | None = None
    """The class of the whole row."""
    has_scores: bool = False
    """Whether its labels are numbers for the whole row: a score, or one for each class."""
    unread: tuple[str, ...] = ()
    """The columns that came with it in another shape, such as an attention mask of 4 dimensions."""

    decoder_ids: list[int] | None = None
    """For an encoder-decoder's labels: what its decoder reads, if the batch has that."""

    index: int = 0
    is_alone: bool = True
    """Whether its column has no other row."""

    @property
    def name(self) -> str:
        return self.column or "IDs" if self.is_alone else f"{self.column or 'row'}[{self.index}]"

    def part(self, positions: range) -> "Sample":
        """Such as one document of a packed row."""
        names = ("ids", "labels", *_BESIDE)
        columns: dict[str, Any] = {name: getattr(self, name) for name in names}
        own = slice(positions.start, positions.stop)
        return replace(self, **{name: row and row[own] for name, row in columns.items()})


def _column_name(printed: str | None) -> str:
    """`batch.Labels` and `label_ids` are both `labels`."""
    name = (printed or "").rpartition(".")[2]
    plain = name.lower().replace(" ", "_")
    if plain in _LABELS:
        return "labels"
    return plain if plain.endswith((*_NOT_IDS, "input_ids")) else name


def line_up(rows: list[Row], *, shifted: bool = False) -> list[Sample]:
    """The inputs come first, with what fits them. Labels that are no classes also stand alone.

    `shifted` says that each label is the ID after its own.
    """
    named = _columns(rows)
    has_scores = bool(named.pop(SCORES, None))
    names = [name for name in named if not name.endswith(_NOT_IDS)]
    if rows and not names:
        raise TokvizError("These are masks or positions, not token IDs. Paste input_ids with them.")
    if not names:
        return []
    last = {"labels": 1, _DECODER: 2}
    first, *others = sorted(names, key=lambda name: (name != "input_ids", last.get(name, 0)))
    inputs = named[first]
    classes = _classes(named["labels"], inputs) if "labels" in others else None
    has_scores |= "labels" in others and _is_multi_label(named["labels"], inputs)
    is_for_tokens = "labels" in names and not (classes or has_scores)

    def beside(name: str, index: int) -> list[int] | None:
        fits = len(named[name]) == len(inputs) and len(named[name][index]) == len(inputs[index])
        return named[name][index] if fits else None

    def labels(index: int) -> list[int] | None:
        if is_for_tokens:
            return beside("labels", index)
        masks = [beside(name, index) for name in _LOSS_MASKS if named.get(name)]
        if None in masks:
            raise TokvizError("A loss mask has another shape than the IDs.", "Paste all of both.")
        columns = zip(inputs[index], *filter(None, masks), strict=True)
        return [token if all(bits) else IGNORED_ID for token, *bits in columns] if masks else None

    def decoder_ids(name: str, index: int) -> list[int] | None:
        fits = name == "labels" and len(named[_DECODER]) == len(named[name])
        return named[_DECODER][index] if fits else None

    samples = [
        Sample(
            first,
            ids,
            labels(index),
            beside("attention_mask", index),
            beside("position_ids", index),
            classes[index] if classes and not has_scores else None,
            has_scores,
            tuple(name for name in _BESIDE if named[name] and beside(name, index) is None),
            decoder_ids(first, index),
            index,
            len(inputs) == 1,
        )
        for index, ids in enumerate(inputs)
    ]
    alone = [name for name in others if is_for_tokens or name != "labels"]
    return list(map(_unshifted, samples) if shifted else samples) + [
        Sample(
            name,
            ids,
            decoder_ids=decoder_ids(name, index),
            index=index,
            is_alone=len(named[name]) == 1,
        )
        for name in alone
        for index, ids in enumerate(named[name])
    ]


def _columns(rows: list[Row]) -> dict[str, list[list[int]]]:
    """Under transformers' names."""
    named: dict[str, list[list[int]]] = defaultdict(list)
    for row in rows:
        named[_column_name(row.name)].append(row.ids)
    if is_from_torchtune(rows):
        named["input_ids"] = named.pop("tokens")
        # Its mask is true where a token is ignored.
        named["loss_mask"] = [[1 - bit for bit in row] for row in named.pop("mask", [])]
    if "input_ids" not in named and "prompt_input_ids" in named:
        named = _with_whole_answers(named)
    if "position_ids" not in named:
        sizes = [[len(list(run)) for _, run in groupby(row)] for row in named.get("seq_idx", [])]
        for lengths in named.get("seq_lengths", sizes):
            settings.IDS.check(sum(map(abs, lengths)), "seq_lengths", "Check a part of the batch")
            named["position_ids"].append([at for length in lengths for at in range(length)])
    return named


def _with_whole_answers(named: dict[str, list[list[int]]]) -> dict[str, list[list[int]]]:
    """Before TRL 1, a batch of preferences has columns for the prompt and for each answer."""

    def unpadded(part: str, column: str) -> list[list[int]]:
        rows, masks = named[f"{part}_{column}"], named.get(f"{part}_attention_mask")
        return [list(compress(*pair)) for pair in zip(rows, masks, strict=False)] if masks else rows

    whole: dict[str, list[list[int]]] = defaultdict(list)
    for part in (part for part in _ANSWERS if f"{part}_input_ids" in named):
        answers = unpadded(part, "input_ids")
        if f"{part}_labels" in named:  # then it holds its prompt
            whole["input_ids"] += answers
            whole["labels"] += unpadded(part, "labels")
            continue
        for prompt, answer in zip(unpadded("prompt", "input_ids"), answers, strict=False):
            whole["input_ids"].append(prompt + answer)
            whole["labels"].append([IGNORED_ID] * len(prompt) + answer)
    whole["attention_mask"] = [[1] * len(ids) for ids in whole["input_ids"]]
    return whole if whole["input_ids"] else named


def is_from_torchtune(rows: list[Row]) -> bool:
    names = {row.name for row in rows}
    return "tokens" in names and "input_ids" not in names and bool(names & {"mask", "labels"})


def _unshifted(sample: Sample) -> Sample:
    """The last label may be a token that the inputs no longer have."""
    if not sample.labels:
        return sample
    ids, mask, positions = [*sample.ids, IGNORED_ID], sample.attention_mask, sample.position_ids
    labels, attended = [IGNORED_ID, *sample.labels], [*(mask or [1] * len(sample.ids)), 0]
    for at in range(1, len(ids)):
        if labels[at] != IGNORED_ID and attended[at - 1] and not attended[at]:
            ids[at], attended[at] = labels[at], 1
            break
    size = len(ids) - (ids[-1] == IGNORED_ID)
    return replace(
        sample,
        ids=ids[:size],
        labels=labels[:size],
        attention_mask=mask and attended[:size],
        position_ids=positions and [*positions, positions[-1] + 1][:size],
    )


def _classes(labels: list[list[int]], inputs: list[list[int]]) -> list[int] | None:
    """One label for each row, as in sequence classification, or for each group of choices."""
    flat = [label for row in labels for label in row]
    if not flat or len(labels) not in (1, len(flat)) or all(len(ids) < 2 for ids in inputs):
        return None
    choices, rest = divmod(len(inputs), len(flat))
    if rest or not choices or (choices > 1 and not all(0 <= label < choices for label in flat)):
        return None
    return flat if choices == 1 else [int(at == right) for right in flat for at in range(choices)]


def _is_multi_label(labels: list[list[int]], inputs: list[list[int]]) -> bool:
    widths = set(map(len, labels))
    is_table = len(labels) == len(inputs) and len(widths) == 1 and widths != {len(inputs[0])}
    return is_table and max(widths) > 1 and all(set(row) <= {0, 1} for row in labels)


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
        row
        for part in parts
        for key, value in part.items()
        if _is_read(str(key), part)
        for row in _as_rows(key, value)
    ]
    if not rows:
        raise TokvizError("The batch has no input_ids. Give what the collator returns.")
    settings.IDS.check(sum(len(row.ids) for row in rows), "The batch", "Check a part of it")
    return rows


def _is_read(key: str, batch: Mapping[str, Any]) -> bool:
    if key in ("tokens", "mask"):
        return "tokens" in batch and "input_ids" not in batch
    names = ("input_ids", "labels", "seq_idx", "seq_lengths", *_BESIDE, *_LOSS_MASKS)
    return _column_name(key).endswith(names) and not is_other_column(key)


def _as_rows(key: str, value: Any) -> list[Row]:
    value = _plain(value)
    if value is None:
        return []
    value = value if isinstance(value, list) else [value]
    rows = value if _is_nested(value) else [value]
    if all(map(_is_nested, rows)):  # several choices for each question
        rows = [choice for row in rows for choice in row]
    kinds = {type(item) for row in rows for item in row}
    if kinds <= {int, bool}:
        if any(row and max(map(abs, row)) >= _LARGEST_ID for row in rows):
            raise TokvizError(f"{key} has a number that is too long for an ID.", "Give token IDs.")
        return [Row(key, list(map(int, row))) for row in rows]
    if _column_name(key) == "labels" and kinds <= {int, float}:
        return [Row(SCORES)]
    if _column_name(key) in _BESIDE:  # some have more dimensions, and then fit no row
        return [Row(key)]
    raise TokvizError(
        f"{key} is not rows of whole numbers.", "Give lists, an array or a tensor of them."
    )


def _is_nested(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(item, list) for item in values)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "numpy"):
        return value.numpy().tolist()
    if isinstance(value, list | tuple):
        return [item if isinstance(item, int) else _plain(item) for item in value]
    return value


def one_row(text: str) -> list[int]:
    """The IDs of an input that may not be a batch."""
    samples = line_up(parse_ids(text))
    if samples[1:] and samples[1].name != "labels":
        raise TokvizError("These are several rows of IDs. Paste one of them.")
    return samples[0].ids if samples else []
