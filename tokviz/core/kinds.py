"""What sort of token an ID is."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from tokviz.core.characters import Ints
from tokviz.core.tokenizer import Tokenizer

IGNORED_ID = -100

Kinds = NDArray[np.uint8]


class Kind(IntEnum):
    REGULAR = 0
    ADDED = 1
    SPECIAL = 2
    INSERTED = 3
    """A special token that the tokenizer put in by itself."""
    UNKNOWN = 4
    IGNORED = 5
    """-100, which labels use for a position that is not trained on."""
    INVALID = 6
    """An ID that the vocabulary lacks."""


KIND_NAMES = [kind.name.lower() for kind in Kind]


def kinds_of(tokenizer: Tokenizer, ids: Ints) -> Kinds:
    """Taken from the IDs, since `special_tokens_mask` misses special tokens typed in the text."""
    kinds = np.full(len(ids), Kind.REGULAR, np.uint8)
    kinds[np.isin(ids, list(tokenizer.backend.added))] = Kind.ADDED
    kinds[np.isin(ids, list(tokenizer.special_ids))] = Kind.SPECIAL
    return kinds
