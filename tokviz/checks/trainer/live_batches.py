"""Draw a trainer's first batches, and leave its run as it would have been."""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from inspect import isroutine
from itertools import islice
from typing import Any

import numpy as np

from tokviz.errors import TokvizError, library_errors


def first_batches(loader: Any, count: int, batch_size: int, shared: list[object]) -> list[Any]:
    """`shared` holds large objects that a collator may refer to, and that are not copied.

    The loader itself is never run: that would move its sampler on, and wait for other processes.
    """
    data, dataset = import_module("torch.utils.data"), loader.dataset
    while type(dataset).__name__ == "IterableDatasetShard":
        dataset = dataset.dataset
    is_stream = isinstance(dataset, data.IterableDataset)
    # Those of the datasets library start again each time. Any other may be readable only once.
    if is_stream and not type(dataset).__module__.startswith("datasets."):
        raise TokvizError(
            f"Reading a {type(dataset).__name__} could use up its rows. Give check_batch a batch."
        )

    def copied(thing: Any) -> Any:
        kept = {id(large): large for large in [dataset, *shared]}
        return thing if isroutine(thing) else copy.deepcopy(thing, kept)

    with (
        _random_state_kept(),
        library_errors("Drawing them failed", "Check the dataset and the collator."),
    ):
        collate = copied(loader.collate_fn)
        if is_stream:
            # dill comes with datasets, and also copies an iterator that a generator closes over.
            stream = import_module("dill").copy(dataset, recurse=True)
            own = data.DataLoader(stream, batch_size, collate_fn=collate)
        else:
            sampler = copied(loader.batch_sampler)
            own = data.DataLoader(
                _with_own_generators(dataset), batch_sampler=sampler, collate_fn=collate
            )
        return list(islice(own, count))


def _with_own_generators(dataset: Any) -> Any:
    """A dataset may augment its rows, with a random state of its own."""
    kinds = (
        random.Random,
        np.random.Generator,
        np.random.RandomState,
        import_module("torch").Generator,
    )
    named = getattr(dataset, "__dict__", {})
    if generators := {name: value for name, value in named.items() if isinstance(value, kinds)}:
        dataset = copy.copy(dataset)
        vars(dataset).update(copy.deepcopy(generators))
    return dataset


@contextmanager
def _random_state_kept() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with import_module("torch").random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
