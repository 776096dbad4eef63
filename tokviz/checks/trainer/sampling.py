"""Which rows of a dataset are read. They are the same in every run, whatever its seed.

The longest rows are a group of their own, so that they are counted exactly, however few they are.
"""

from typing import Any

import numpy as np

from tokviz.core.characters import Ints

_ANSWERS = ("chosen", "rejected", "completion")


def groups_of(size: int, lengths: Ints | None, limit: int | None) -> list[Ints]:
    """`limit` is the length from which a row may be cut, if that is known."""
    is_long = np.zeros(size, bool)
    if lengths is not None and size:
        is_long = lengths >= (limit or lengths.max())
    return [np.flatnonzero(flags) for flags in (is_long, ~is_long) if flags.any()]


def spread(indexes: Ints, most: int) -> list[int]:
    """One from each equal stretch, shuffled so that the first few are spread too.

    A fixed step could miss a fault that comes at fixed steps.
    """
    generator = np.random.default_rng(0)
    edges = np.linspace(0, len(indexes), min(most, len(indexes)) + 1).astype(np.int64)
    return list(generator.permutation(indexes[generator.integers(edges[:-1], edges[1:])]).tolist())


def lengths_of(dataset: Any) -> Ints | None:
    """Of every row of a `datasets.Dataset`. Arrow tells them without reading any ID."""
    if not hasattr(dataset, "_indices") or dataset.format["type"] == "custom":
        return None
    import pyarrow as pa
    import pyarrow.compute as pc

    columns = {
        name.removesuffix("_ids").removesuffix("_input"): np.asarray(
            pc.list_value_length(column).fill_null(0), np.int64
        )
        for name in dataset.column_names
        if name.endswith("_ids") and pa.types.is_list((column := dataset.data.column(name)).type)
    }
    answers = [columns[name] + columns.get("prompt", 0) for name in _ANSWERS if name in columns]
    lengths: Ints | None = np.max(answers, axis=0) if answers else columns.get("input")
    if lengths is None or dataset._indices is None:
        return lengths
    return lengths.take(np.asarray(dataset._indices.column(0), np.int64))
