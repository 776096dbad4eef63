"""Make batches as a trainer does, and leave its run as it would have been.

Its loader is never run: that would move the sampler on, and wait for other processes.
"""

import copy
import random
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from inspect import isroutine
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tokviz.errors import TokvizError, library_errors

_VALUES_IN_A_TOKEN = 200  # of an image or a sound, going by the time that it takes to read them


class Drawn(NamedTuple):
    items: list[Any]
    """The dataset's rows, as they were before the collator got them."""
    batch: Any

    @property
    def size(self) -> int:
        """In tokens, roughly."""
        if not isinstance(self.batch, Mapping):
            return len(repr(self.batch)) // 4
        sizes = (
            value.numel() // (_VALUES_IN_A_TOKEN if value.is_floating_point() else 1)
            for value in self.batch.values()
            if hasattr(value, "numel")
        )
        return max(sizes, default=0)


class Loader(NamedTuple):
    dataset: Any
    collator: Any
    batch_size: int
    shared: list[object]
    """Large objects that a collator may refer to, and that are not copied."""

    @property
    def is_stream(self) -> bool:
        return isinstance(self.dataset, import_module("torch.utils.data").IterableDataset)

    def draw(self, sampler: Iterable[Any] | None, count: int, most_tokens: int) -> list[Drawn]:
        """`sampler` gives the indexes of each batch. A stream has none."""
        data = import_module("torch.utils.data")
        # Those of the datasets library start again each time. Any other may be readable only once.
        if self.is_stream and not type(self.dataset).__module__.startswith("datasets."):
            raise TokvizError(
                f"Reading a {type(self.dataset).__name__} could use up its rows. Give check_batch "
                "a batch."
            )
        with (
            _random_state_kept(),
            library_errors("Drawing them failed", "Check the dataset and the collator."),
        ):
            collator = self._copied(self.collator)

            def collate(items: list[Any]) -> Drawn:
                return Drawn(items, collator(list(map(_with_own_lists, items))))

            if self.is_stream:
                # dill comes with datasets, and copies an iterator that a generator closes over.
                stream = import_module("dill").copy(self.dataset, recurse=True)
                own = data.DataLoader(stream, self.batch_size, collate_fn=collate)
            else:
                dataset, sampler = _with_own_generators(self.dataset), self._copied(sampler)
                own = data.DataLoader(dataset, batch_sampler=sampler, collate_fn=collate)
            batches = []
            for drawn in islice(own, count):
                batches.append(drawn)
                if (most_tokens := most_tokens - drawn.size) <= 0:
                    break
            return batches

    def _copied(self, thing: Any) -> Any:
        kept = {id(large): large for large in [self.dataset, *self.shared]}
        return thing if isroutine(thing) else copy.deepcopy(thing, kept)


def _with_own_lists(item: Any) -> Any:
    """A collator may pad a row in place."""
    if not isinstance(item, dict):
        return item
    return {key: list(value) if isinstance(value, list) else value for key, value in item.items()}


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
