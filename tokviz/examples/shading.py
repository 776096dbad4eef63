"""An example's loss mask, its tags and its cut, as colours."""

from collections.abc import Sequence

import numpy as np

from tokviz.core.characters import Flags
from tokviz.core.view import HUES, Picture, Shading, Tone
from tokviz.wording import clipped


def by_mask(mask: Flags) -> Shading:
    legend = [("not trained on", Tone.GREY), ("trained on", Tone.GREEN)]
    return Shading(legend, mask.astype(np.int64))


def by_tag(tags: Sequence[str | None]) -> Shading:
    """B-PER and I-PER share a tone."""
    names = sorted({tag for tag in tags if tag is not None})
    kinds = dict.fromkeys(name.partition("-")[2] or name for name in names if name != "O")
    tones = {kind: HUES[index % len(HUES)] for index, kind in enumerate(kinds)}
    legend = [
        (clipped(name, 30), tones.get(name.partition("-")[2] or name, Tone.GREY)) for name in names
    ]
    group_of = {name: index for index, name in enumerate(names, 1)}
    groups = np.array([group_of.get(tag or "", 0) for tag in tags], np.int64)
    return Shading([("no label", Tone.GREY), *legend], groups, names_each=True)


def with_cut(picture: Picture, limit: int | None) -> Picture:
    """The tokens past the `limit` are cut off."""
    kept = Shading([("kept", Tone.BLUE)], np.zeros(len(picture.tokens), np.int64))
    legend, groups, *_ = picture.shading or kept
    if limit is not None:
        groups = np.where(np.arange(len(groups)) < limit, groups, len(legend))
    return picture._replace(shading=Shading([*legend, ("cut off", Tone.PINK)], groups))
