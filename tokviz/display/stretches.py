"""A picture as coloured stretches of text, for a notebook or a terminal to draw."""

from collections.abc import Iterator
from typing import NamedTuple

from tokviz.core.kinds import Kind
from tokviz.core.view import Picture, Tone
from tokviz.display.payload import tones
from tokviz.wording import visible

COLOURS = {
    Tone.GREY: "#888888",
    Tone.BLUE: "#4d9fff",
    Tone.AMBER: "#f5b01a",
    Tone.GREEN: "#2fbf71",
    Tone.PINK: "#f06aa8",
    Tone.VIOLET: "#9a7bff",
    Tone.TEAL: "#14c4cc",
}
"""Those of the token view's style sheet."""
SCALE_COLOUR = "#ff6a2b"
SCALE = {
    Tone.CERTAIN: (0.05, "none"),
    Tone.LIKELY: (0.16, "1px dotted"),
    Tone.POSSIBLE: (0.28, "1px solid"),
    Tone.UNLIKELY: (0.42, "3px double"),
    Tone.SURPRISING: (0.58, "4px solid"),
}
"""How much of that colour each step has, and the line under it, which reads without colour."""


class Stretch(NamedTuple):
    text: str
    """With every control character but the newline spelled out."""
    ids: list[int | None]
    tone: Tone | None
    """None where no token covers it."""
    kind: Kind
    group: str
    is_lost: bool
    tag: str = ""
    details: str = ""
    """Its origin in a template, or its probability."""


def stretches(picture: Picture) -> Iterator[Stretch]:
    tokens, shading = picture.tokens, picture.shading
    groups = shading.groups if shading else tones(tokens, "position")
    odds = shading and shading.odds
    for segment in tokens.segments:
        positions = slice(segment.tokens.start, segment.tokens.stop)
        end = segment.start + len(segment.text)
        ids = tokens.ids[positions]
        pieces = (tokens.tokenizer.piece(token) or ("∅" if odds else str(token)) for token in ids)
        text = _shown(segment.text or " ".join(pieces))
        is_cut = not ids and any(
            start < end and segment.start < stop for start, stop in tokens.cuts
        )
        is_lost = is_cut or bool(tokens.lost[segment.start : end].any())
        if not ids:
            yield Stretch(text, [], None, Kind.REGULAR, "cut off" if is_cut else "", is_lost)
            continue
        group = int(groups[positions].max() if odds else groups[positions.start])
        name, tone = shading.legend[group] if shading else ("", Tone(group))
        tag = name if shading and shading.names_each and group else ""
        kind, details = Kind(tokens.kinds[positions].max()), "".join(picture.origins[positions][:1])
        if odds:
            details = ", then ".join(map(odds.words, segment.tokens[:8]))
        shown = odds.ids[positions] if odds else list[int | None](ids)
        yield Stretch(text, shown, tone, kind, name, is_lost, tag, details)


def _shown(text: str) -> str:
    """An emoji keeps its joiners."""
    kept = "" if text == "\u200d" else "\n\u200d\ufe0f"
    return "".join(character if character in kept else visible(character) for character in text)
