"""Colours with a meaning, for the token view."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tokviz.core.characters import Ints
from tokviz.display.labels import clipped
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.labels import Use
from tokviz.explore.compare.comparison import Comparison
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
    names_each: bool = False
    """Whether a group's name is written beside each of its tokens, but for the first group's."""


_USES = {
    Use.TRAINED: ("trained on", Tone.GREEN),
    Use.OTHER_LABEL: ("trained, with another ID as its label", Tone.AMBER),
    Use.NOT_TRAINED: ("masked from the loss", Tone.GREY),
    Use.ATTENDED: ("attended to", Tone.BLUE),
    Use.NOT_ATTENDED: ("masked from attention", Tone.VIOLET),
}
_TONES = [each for each in Tone if each != Tone.GREY]
_ROLES = {"system": Tone.VIOLET, "user": Tone.BLUE, "assistant": Tone.GREEN, "tool": Tone.AMBER}


def by_use(row: BatchRow) -> Shading | None:
    """A label that is not its token's own ID is named: as a class, or by its token."""
    if row.tags:
        return by_tag(row.tags)
    if row.uses is None:
        return None
    is_other = row.uses == Use.OTHER_LABEL
    given = np.array(row.sample.labels or row.ids, np.int64)
    labels, entries = np.unique(given[is_other], return_inverse=True)
    names = [f"label {quote(row.tokenizer.piece(each))} ({each})" for each in labels.tolist()]
    groups = row.uses.copy()
    groups[is_other] = len(Use) + entries
    return Shading([_USES[use] for use in Use] + [(name, Tone.AMBER) for name in names], groups)


def by_tag(tags: Sequence[str | None]) -> Shading:
    """B-PER and I-PER share a tone."""
    names = sorted({each for each in tags if each is not None})
    kinds = list(dict.fromkeys(each.partition("-")[2] or each for each in names if each != "O"))
    tones = {kind: Tone(at % len(_TONES)) for at, kind in enumerate(kinds)}
    legend = [
        (clipped(each, 30), tones.get(each.partition("-")[2] or each, Tone.GREY)) for each in names
    ]
    groups = {name: at for at, name in enumerate(names, 1)}
    return Shading(
        [("no label", Tone.GREY), *legend],
        np.array([groups.get(each or "", 0) for each in tags], np.int64),
        True,
    )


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
    return with_cut(shading, limit)


def with_cut(shading: Shading, limit: int | None) -> Shading:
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
