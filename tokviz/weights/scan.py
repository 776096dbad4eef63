"""One pass over a table of embeddings, which keeps 14 bytes of each row."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokviz.sources.stored import UnreadError
from tokviz.weights.tensors import Floats, Table

Signs = NDArray[Any]
"""For each row, the fields of `SIGNS`."""

SIGNS = np.dtype(
    [
        ("distance", "<f4"),  # the cosine distance from the reference
        ("is_zero", "?"),
        ("is_mean", "?"),  # where resize_token_embeddings puts a new row
        ("twins", "<i4"),  # how many other rows are nearly the same
        ("twin", "<i4"),  # one of them
    ]
)

# Trained chat markers lie 0.007 or more from any other row, and untrained ones about 0.0001.
TWIN_DISTANCE = 0.001
ALMOST_ZERO = 0.01
"""As a share of the median row's length."""

_SAMPLED_COLUMNS = 64
_LOWEST_SCORES, _MOST_SUSPECTS = 2_048, 16_384
_LEAST_WIDTH, _MOST_ROWS, _MOST_WIDTH = 8, 1_100_000, 100_000


class RuinedError(UnreadError):
    """No model could work with these embeddings."""


def check_shape(table: Table) -> None:
    rows, width = table.shape
    if not (0 < rows <= _MOST_ROWS and _LEAST_WIDTH <= width <= _MOST_WIDTH):
        raise UnreadError(f"a table of {rows:,} by {width:,} is too small or too large to judge")


@np.errstate(all="ignore")  # what is not finite is refused below
def scan(table: Table, reference: Floats | None, suspects: Collection[int]) -> Signs:
    """Twins are looked for among `suspects` and the rows that are nearest to `reference`."""
    rows, width = table.shape
    # Rows that are nearly the same are so in any columns, and a few are cheap to keep.
    columns = np.linspace(0, width - 1, min(width, _SAMPLED_COLUMNS)).astype(int)
    sample = np.empty((rows, len(columns)), np.float32)
    squares, products = np.empty(rows, np.float32), np.zeros(rows, np.float32)
    direction, done = None if reference is None else unit(reference), 0
    for block in table.blocks([range(rows)]):
        here = slice(done, done := done + len(block))
        squares[here], sample[here] = np.vecdot(block, block), block.take(columns, axis=1)
        if direction is not None:
            products[here] = block @ direction
    lengths = np.sqrt(squares)
    if not np.isfinite(lengths).all():
        first = int(np.isfinite(lengths).argmin())
        raise RuinedError(f"the embeddings hold values that are not finite, first in row {first}")
    if not (usual_length := np.median(lengths)):
        raise RuinedError("most of the embeddings are zero")
    signs = np.zeros(rows, SIGNS)
    signs["is_zero"] = lengths < ALMOST_ZERO * usual_length
    signs["distance"] = np.where(signs["is_zero"], 0, np.clip(1 - products / lengths, 0, 2))
    lowest = [] if reference is None else np.argsort(signs["distance"])[:_LOWEST_SCORES].tolist()
    _mark_twins(signs, sample, sorted({*lowest, *(token for token in suspects if token < rows)}))
    return signs


def _mark_twins(signs: Signs, sample: Floats, suspects: list[int]) -> None:
    mean = unit(np.ones(len(sample), np.float32) @ sample)
    sample /= np.sqrt(np.vecdot(sample, sample))[:, None].clip(1e-30)
    from_mean = 1 - sample @ mean
    # Where all rows point nearly the same way, twins must be nearer still.
    nearest = min(TWIN_DISTANCE, float(np.median(from_mean)) / 20)
    signs["is_mean"] = from_mean < nearest
    ids = np.array(suspects, int)
    others = ids[:: len(ids) // _MOST_SUSPECTS + 1]
    others_sample = sample[others].T
    for first in range(0, len(ids), 512):
        some = ids[first : first + 512]
        are_twins = (sample[some] @ others_sample > 1 - nearest) & (some[:, None] != others)
        signs["twins"][some] = np.count_nonzero(are_twins, axis=1)
        signs["twin"][some] = others[are_twins.argmax(axis=1)]


def unit(vectors: Floats) -> Floats:
    """Scaled to the length 1. Zero stays zero."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-30))
