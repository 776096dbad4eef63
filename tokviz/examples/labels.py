"""What a row of IDs is trained on, going by its labels and its attention mask."""

from enum import Enum, IntEnum, auto

import numpy as np

from tokviz.core.characters import Ints
from tokviz.core.kinds import IGNORED_ID
from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenizer import Tokenizer
from tokviz.inputs.batches import Sample

_MOST_CLASSES = 100
_MOSTLY = 0.9
_SHIFTS = (1, -1, 2, -2)


class Task(Enum):
    """What the labels of a row are."""

    NONE = auto()
    NEXT_TOKEN = auto()
    SHIFTED = auto()
    MASKED_TOKEN = auto()
    CLASSES = auto()
    SOURCE = auto()
    """The row is an encoder's input, and its labels are another text."""
    TARGET = auto()
    """The row is that other text."""
    UNALIGNED = auto()


class Use(IntEnum):
    TRAINED = 0
    OTHER_LABEL = 1
    NOT_TRAINED = 2
    ATTENDED = 3
    NOT_ATTENDED = 4


def tasks_of(tokenizer: Tokenizer, inputs: list[Sample], columns: set[str]) -> list[Task]:
    """For the rows of inputs. `columns` names all that the batch has."""
    tasks = [_task_of(tokenizer, sample, columns) for sample in inputs]
    # A row in which no token became the mask token looks like something else.
    if Task.MASKED_TOKEN in tasks and not tokenizer.is_causal:
        return [Task.MASKED_TOKEN if sample.labels else Task.UNALIGNED for sample in inputs]
    # So does a row that has no tag left, or whose tags happen to equal its IDs.
    is_tagger = Task.CLASSES in tasks or (
        tokenizer.label_names and tokenizer.kind == ModelKind.ENCODER
    )
    if is_tagger and not tokenizer.is_causal:
        return [
            Task.CLASSES if sample.labels else task
            for sample, task in zip(inputs, tasks, strict=True)
        ]
    return tasks


def _task_of(tokenizer: Tokenizer, sample: Sample, columns: set[str]) -> Task:
    if sample.labels is None and (sample.label is not None or sample.has_scores):
        return Task.CLASSES
    if sample.labels is None and "labels" not in columns:
        return Task.NONE
    is_encoder_decoder = tokenizer.kind == ModelKind.ENCODER_DECODER
    if "labels" in columns and (is_encoder_decoder or "decoder_input_ids" in columns):
        return Task.TARGET if sample.column == "labels" else Task.SOURCE  # as in speech to text
    if sample.labels is None:
        return Task.UNALIGNED
    ids, labels = np.array(sample.ids, np.int64), np.array(sample.labels, np.int64)
    has_label = labels != IGNORED_ID
    is_small = has_label.any() and labels[has_label].max() < _MOST_CLASSES
    on_mask = ids[has_label] == tokenizer.role_ids.get("mask_token")
    if on_mask.any() and (on_mask.mean() >= 0.5 or not is_small):
        return Task.MASKED_TOKEN
    if (labels == ids)[has_label].all():
        return Task.NEXT_TOKEN
    if tokenizer.is_causal and shift_of(sample):
        return Task.SHIFTED
    if is_small:
        return Task.CLASSES
    if tokenizer.is_causal:
        return Task.UNALIGNED
    # Of several masked tokens, one would have become the mask token.
    return Task.CLASSES if (labels != ids)[has_label].sum() > 2 else Task.MASKED_TOKEN


def shift_of(sample: Sample) -> int | None:
    """1 if each label is the ID after its own, as when someone has shifted them by hand."""
    ids, labels = np.array(sample.ids), np.array(sample.labels)
    places = np.flatnonzero(labels != IGNORED_ID)
    for shift in _SHIFTS:
        inside = places[(places + shift >= 0) & (places + shift < len(ids))]
        if len(inside) > 1 and (labels[inside] == ids[inside + shift]).mean() >= _MOSTLY:
            return shift
    return None


def uses(sample: Sample, task: Task) -> Ints | None:
    labels = {Task.SOURCE: None, Task.TARGET: sample.ids}.get(task, sample.labels)
    if labels is None and sample.attention_mask is None:
        return None
    found = np.full(len(sample.ids), Use.ATTENDED.value)
    if labels is not None:
        is_own = np.equal(labels, sample.ids) & (task != Task.CLASSES)
        found = np.where(is_own, Use.TRAINED, Use.OTHER_LABEL)
        found[np.equal(labels, IGNORED_ID)] = Use.NOT_TRAINED
    if sample.attention_mask is not None:
        # Padding that has a label is trained on all the same, and must show as that.
        found[np.equal(sample.attention_mask, 0) & (found > Use.OTHER_LABEL)] = Use.NOT_ATTENDED
    return found
