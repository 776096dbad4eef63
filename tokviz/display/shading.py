"""Colours with a meaning, for the token view."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tokviz.analysis.batches.labels import Task, Use
from tokviz.analysis.batches.row import BatchRow
from tokviz.analysis.compare.comparison import Comparison
from tokviz.core.characters import Ints
from tokviz.display.labels import clipped
from tokviz.wording import quote


class Tone(IntEnum):
    """The view's style sheet has a class for each, such as `tone0`."""

    GREY = -1
    BLUE = 0
    AMBER = 1
    GREEN = 2
    PINK = 3
    VIOLET = 4
    TEAL = 5


class Shading(NamedTuple):
    """Token `i` is of the group `legend[groups[i]]`, which has a name and a tone."""

    legend: list[tuple[str, Tone]]
    groups: Ints


_USES = {
    Use.TRAINED: ("trained on", Tone.GREEN),
    Use.OTHER_LABEL: ("trained, with another ID as its label", Tone.AMBER),
    Use.NOT_TRAINED: ("masked from the loss", Tone.GREY),
    Use.ATTENDED: ("attended to", Tone.BLUE),
    Use.NOT_ATTENDED: ("masked from attention", Tone.VIOLET),
}
_ROLES = {"system": Tone.VIOLET, "user": Tone.BLUE, "assistant": Tone.GREEN, "tool": Tone.AMBER}


def by_use(row: BatchRow) -> Shading | None:
    """A label that is not its token's own ID is named: as a class, or by its token."""
    if row.uses is None:
        return None
    is_other = row.uses == Use.OTHER_LABEL
    given = np.array(row.sample.labels or row.ids, np.int64)
    labels, entries = np.unique(given[is_other], return_inverse=True)
    names = [
        f"class {each}"
        if row.task == Task.CLASSES
        else f"label {quote(row.tokenizer.piece(each))} ({each})"
        for each in labels.tolist()
    ]
    groups = row.uses.copy()
    groups[is_other] = len(Use) + entries
    return Shading([_USES[use] for use in Use] + [(name, Tone.AMBER) for name in names], groups)


def by_mask(mask: list[int]) -> Shading:
    legend = [("not trained on", Tone.GREY), ("trained on", Tone.GREEN)]
    return Shading(legend, np.array(mask, np.int64))


def by_training(ids: list[int], barely_trained: frozenset[int]) -> Shading | None:
    if barely_trained.isdisjoint(ids):
        return None
    legend = [("other tokens", Tone.GREY), ("barely trained", Tone.PINK)]
    return Shading(legend, np.isin(ids, list(barely_trained)).astype(np.int64))


def by_mask_and_cut(mask: list[int] | None, count: int, limit: int | None) -> Shading:
    """Of `count` tokens, those past the `limit` are cut off."""
    shading = (
        Shading([("kept", Tone.BLUE)], np.zeros(count, np.int64)) if mask is None else by_mask(mask)
    )
    if limit is not None:
        shading.groups[limit:] = len(shading.legend)
    return Shading([*shading.legend, ("cut off", Tone.PINK)], shading.groups)


def by_message(roles: list[str], owners: Ints) -> Shading:
    """`owners` holds each token's message, or -1 for the template's own text."""
    legend = [
        (f"{number} {clipped(role, 20)}", _ROLES.get(role, Tone.PINK))
        for number, role in enumerate(roles, 1)
    ]
    return Shading([("template", Tone.GREY), *legend], owners + 1)


def by_difference(comparison: Comparison, names: Sequence[str]) -> list[Shading]:
    """For each of the two sides, which of its tokens the other one lacks."""
    a, b = (np.zeros(len(each), np.int64) for each in (comparison.a, comparison.b))
    for hunk in comparison.hunks:
        a[hunk.a.start : hunk.a.stop] = 1
        b[hunk.b.start : hunk.b.stop] = 1
    return [
        Shading([("in both", Tone.GREY), (f"only in {name}", tone)], groups)
        for name, tone, groups in zip(names, (Tone.AMBER, Tone.BLUE), (a, b), strict=True)
    ]
