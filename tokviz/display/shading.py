"""Colours with a meaning, which only the app has."""

import numpy as np

from tokviz.chat.sandbox.traced import COMPUTED, INPUT, TEMPLATE
from tokviz.core.characters import Ints
from tokviz.core.view import Shading, Tone
from tokviz.wording import clipped

_ROLES = {"system": Tone.VIOLET, "user": Tone.BLUE, "assistant": Tone.GREEN, "tool": Tone.AMBER}
_ORIGINS = {
    TEMPLATE: ("the template's own text", Tone.GREY),
    INPUT: ("the input", Tone.BLUE),
    COMPUTED: ("computed", Tone.AMBER),
}


def by_training(ids: list[int], barely_trained: frozenset[int]) -> Shading | None:
    if barely_trained.isdisjoint(ids):
        return None
    legend = [("other tokens", Tone.GREY), ("barely trained", Tone.PINK)]
    return Shading(legend, np.isin(ids, list(barely_trained)).astype(np.int64))


def by_message(roles: list[str], owners: Ints) -> Shading:
    """`owners` holds each token's message, or -1 for the template's own text."""
    legend = [
        (f"{number} {clipped(role, 20)}", _ROLES.get(role, Tone.PINK))
        for number, role in enumerate(roles, 1)
    ]
    return Shading([("template", Tone.GREY), *legend], owners + 1)


def by_origin(kinds: list[str]) -> Shading:
    return Shading(
        list(_ORIGINS.values()), np.array(list(map(list(_ORIGINS).index, kinds)), np.int64)
    )
