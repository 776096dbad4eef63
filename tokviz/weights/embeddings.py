"""What is kept of a model's embeddings once they have been read."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tokviz.core.tokenizer import Tokenizer
from tokviz.lazy import cached_property
from tokviz.weights.reference import find_reference, token_count
from tokviz.weights.scan import Signs, check_shape, scan
from tokviz.weights.tensors import Table, rows_of

NO_REFERENCE = (
    "There are no scores, because no rows were found that training cannot have touched: no bytes "
    "that UTF-8 never uses, no spare rows and no reserved tokens."
)

_SPARE_ROWS = 1_024
_LOW = 0.1
"""As a share of the median score."""


@dataclass(frozen=True, eq=False)
class Embeddings:
    input: Signs
    output: Signs | None
    """None if the input's rows serve as the output's too."""
    reference: str
    """The rows that the distances are measured from, in words. Empty if none were found."""

    @property
    def distances(self) -> NDArray[np.float32] | None:
        signs = self.input if self.output is None else self.output
        return signs["distance"] if self.reference else None

    @cached_property
    def flawed(self) -> list[int]:
        """The IDs whose row is almost zero, the mean or a twin, on either side."""
        sides = [signs for signs in (self.input, self.output) if signs is not None]
        found = (signs["is_zero"] | signs["is_mean"] | (signs["twins"] > 0) for signs in sides)
        return sorted({at for flags in found for at in np.flatnonzero(flags).tolist()})

    @cached_property
    def _low_scores(self) -> list[int]:
        if self.distances is None:
            return []
        return np.flatnonzero(self.distances < _LOW * np.median(self.distances)).tolist()

    def barely_trained(self, added: Container[int]) -> frozenset[int]:
        """A well-trained marker may score low, so an added token must have a flaw too."""
        flawed = set(self.flawed)
        return frozenset(at for at in self._low_scores if at not in added or at in flawed)

    @property
    def method(self) -> str:
        if not self.reference:
            return NO_REFERENCE
        return (
            f"The score is the cosine distance of a token's output embedding from the mean of "
            f"{self.reference}. A low score is a sign of little training, and not a proof."
        )


def scanned(tokenizer: Tokenizer, inputs: Table, outputs: Table | None) -> Embeddings:
    for table in filter(None, [inputs, outputs]):
        check_shape(table)
    reference = find_reference(outputs or inputs, tokenizer)
    size = token_count(tokenizer)
    suspects = {*tokenizer.backend.added, *tokenizer.special_ids, *range(size, size + _SPARE_ROWS)}
    suspects.update(reference.ids if reference else [])
    scored = scan(outputs or inputs, reference.mean if reference else None, suspects)
    description = reference.description if reference else ""
    if outputs is None:
        return Embeddings(scored, None, description)
    ids = [token for token in reference.ids if token < inputs.shape[0]] if reference else []
    mean = rows_of(inputs, ids).mean(axis=0) if ids else None
    return Embeddings(scan(inputs, mean, suspects), scored, description)
