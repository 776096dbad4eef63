"""A result as rows of coloured stretches of text, for a notebook or a terminal to draw."""

from collections.abc import Iterator
from functools import singledispatch
from typing import NamedTuple

from tokviz.chat.render import Chat
from tokviz.checks.batch import BatchCheck
from tokviz.checks.server.check import ServerCheck
from tokviz.checks.trainer.check import TrainerReport
from tokviz.core.decoding import Detokenization
from tokviz.core.kinds import Kind
from tokviz.core.tokenization import Tokenization
from tokviz.display.payload import tones
from tokviz.display.shading import Shading, Tone, by_difference, by_mask, by_use
from tokviz.examples.from_ids import BatchRow
from tokviz.explore.added.trial import Trial
from tokviz.explore.compare.comparison import Comparison
from tokviz.models.check import ModelCheck
from tokviz.models.diff import TokenizerDiff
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


class Stretch(NamedTuple):
    text: str
    """With every control character but the newline spelled out."""
    ids: list[int]
    tone: Tone | None
    """None where no token covers it."""
    kind: Kind
    group: str
    is_lost: bool
    tag: str = ""


class Picture(NamedTuple):
    title: str
    tokens: Tokenization
    shading: Shading | None = None

    def stretches(self) -> Iterator[Stretch]:
        tokens, shading = self.tokens, self.shading
        groups = shading.groups if shading else tones(tokens, "position")
        for segment in tokens.segments:
            ids, end = (
                tokens.ids[segment.tokens.start : segment.tokens.stop],
                segment.start + len(segment.text),
            )
            text = segment.text or " ".join(
                tokens.tokenizer.piece(each) or str(each) for each in ids
            )
            is_cut = not ids and any(
                start < end and segment.start < stop for start, stop in tokens.cuts
            )
            is_lost = is_cut or bool(tokens.lost[segment.start : end].any())
            if not ids:
                yield Stretch(
                    _shown(text), [], None, Kind.REGULAR, "cut off" if is_cut else "", is_lost
                )
                continue
            group = int(groups[segment.tokens.start])
            name, tone = shading.legend[group] if shading else ("", Tone(group))
            kind = Kind(tokens.kinds[segment.tokens.start : segment.tokens.stop].max())
            yield Stretch(
                _shown(text),
                ids,
                tone,
                kind,
                name,
                is_lost,
                name if shading and shading.names_each and group else "",
            )

    def legend(self) -> list[tuple[str, Tone]]:
        shading = self.shading
        return (
            [shading.legend[group] for group in dict.fromkeys(shading.groups.tolist())]
            if shading
            else []
        )


def _shown(text: str) -> str:
    """An emoji keeps its joiners."""
    return "".join(
        each if each in "\n\u200d\ufe0f" and text != "\u200d" else visible(each) for each in text
    )


@singledispatch
def pictures(result: object) -> list[Picture]:
    return []


@pictures.register
def _tokenization(result: Tokenization) -> list[Picture]:
    return [Picture("", result)]


@pictures.register
def _decoded(result: Detokenization) -> list[Picture]:
    return [Picture("", result.tokens)]


@pictures.register
def _chat(chat: Chat) -> list[Picture]:
    mask = chat.assistant_mask
    return [Picture("", chat.tokens, None if mask is None else by_mask(mask))]


@pictures.register
def _row(row: BatchRow) -> list[Picture]:
    return [Picture(row.name, row.tokens, by_use(row))]


@pictures.register
def _batch(batch: BatchCheck) -> list[Picture]:
    return [picture for row in batch.rows for picture in _row(row)]


@pictures.register
def _comparison(found: Comparison) -> list[Picture]:
    in_a, in_b = by_difference(found, ("A", "B"))
    return [Picture("A", found.a, in_a), Picture("B", found.b, in_b)]


@pictures.register
def _trial(trial: Trial) -> list[Picture]:
    return [Picture("Before", trial.before), Picture("After", trial.after)]


@pictures.register
def _diff(diff: TokenizerDiff) -> list[Picture]:
    return [] if diff.comparison is None else _comparison(diff.comparison)


@pictures.register
def _model(check: ModelCheck) -> list[Picture]:
    return pictures(check.diff)


@pictures.register
def _server(check: ServerCheck) -> list[Picture]:
    if check.comparison is None:
        return []
    ours, theirs = by_difference(check.comparison, ("training", "the server"))
    return [
        Picture("Training", check.comparison.a, ours),
        Picture("The server", check.comparison.b, theirs),
    ]


@pictures.register
def _trainer(check: TrainerReport) -> list[Picture]:
    return pictures(check.batch)
