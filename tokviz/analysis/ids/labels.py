"""What a row of IDs is trained on, going by its labels and its attention mask."""

from enum import IntEnum

import numpy as np

from tokviz.core.characters import Ints
from tokviz.inputs.batches import Sample

IGNORED_ID = -100


class Use(IntEnum):
    TRAINED = 0
    OTHER_LABEL = 1
    NOT_TRAINED = 2
    ATTENDED = 3
    NOT_ATTENDED = 4


def uses(sample: Sample) -> Ints | None:
    if sample.labels is None and sample.attention_mask is None:
        return None
    found = np.full(len(sample.ids), Use.ATTENDED.value)
    if sample.labels is not None:
        labels = np.array(sample.labels)
        found = np.where(labels == sample.ids, Use.TRAINED, Use.OTHER_LABEL)
        found[labels == IGNORED_ID] = Use.NOT_TRAINED
    if sample.attention_mask is not None:
        # Padding that has a label is trained on all the same, and must show as that.
        found[np.equal(sample.attention_mask, 0) & (found > Use.OTHER_LABEL)] = Use.NOT_ATTENDED
    return found
