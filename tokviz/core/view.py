"""What is drawn of a result, as data. The app, a notebook and a terminal each draw a `View`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tokviz import hooks
from tokviz.core.characters import Ints
from tokviz.core.hunks import Hunk, diff
from tokviz.findings import Finding, Report
from tokviz.findings.report import Kind, warnings_first
from tokviz.wording import listing, plural, quote

if TYPE_CHECKING:
    from tokviz.core.tokenization import Tokenization


class Tone(IntEnum):
    """The token view's style sheet has a class for each, such as `tone0`."""

    GREY = -1
    BLUE = 0
    AMBER = 1
    GREEN = 2
    PINK = 3
    VIOLET = 4
    TEAL = 5
    # A scale, from a token that was expected to one that was not.
    CERTAIN = 10
    LIKELY = 11
    POSSIBLE = 12
    UNLIKELY = 13
    SURPRISING = 14


HUES = [tone for tone in Tone if Tone.BLUE <= tone <= Tone.TEAL]

NEVER = -9999.0
"""The log-probability by which servers say "too unlikely to tell"."""


class Alternative(NamedTuple):
    token: str
    logprob: float


class Odds(NamedTuple):
    """For each token: how likely it was, and what else might have stood there."""

    logprobs: list[float | None]
    alternatives: list[list[Alternative]]
    ids: list[int | None]
    """A server's reply may have none."""

    def words(self, position: int) -> str:
        if (logprob := self.logprobs[position]) is None:
            return "no probability"
        others = self.alternatives[position][:3]
        likeliest = ", ".join(f"{quote(token)} {percent(own)}" for token, own in others)
        return percent(logprob) + f" (likeliest: {likeliest})" * bool(others)


def percent(logprob: float) -> str:
    """The token view's script has the same."""
    share = 100 * math.exp(logprob)
    if share < 0.001:
        return "under 0.001%"
    return "over 99.9%" if share > 99.9 else f"{share:.{3 if share >= 10 else 2}g}%"


class Shading(NamedTuple):
    """Token `i` is of the group `legend[groups[i]]`, which has a name and a tone."""

    legend: list[tuple[str, Tone]]
    groups: Ints
    names_each: bool = False
    """Whether a group's name is written beside each of its tokens, but for the first group's."""
    odds: Odds | None = None

    @property
    def shown_legend(self) -> list[tuple[str, Tone]]:
        """The groups that are in use, and every step of a scale."""
        used = [self.legend[group] for group in dict.fromkeys(self.groups.tolist())]
        steps = [entry for entry in self.legend if entry[1] >= Tone.CERTAIN]
        return [*steps, *(entry for entry in used if entry[1] < Tone.CERTAIN)]


class Picture(NamedTuple):
    tokens: "Tokenization"
    title: str = ""
    shading: Shading | None = None
    origins: Sequence[str] = ()
    """For each token of a prompt: its line in the template, and its field."""


def side_by_side(
    sides: "Sequence[Tokenization]", names: Sequence[str], hunks: Sequence[Hunk] = ()
) -> list[Picture]:
    """Two tokenizations, each shaded where the other lacks its tokens."""
    pictures, hunks = [], hunks or diff(*(tokens.id_array for tokens in sides))
    for side, (tokens, name) in enumerate(zip(sides, names, strict=True)):
        groups = np.zeros(len(tokens), np.int64)
        for hunk in hunks:
            groups[hunk[side].start : hunk[side].stop] = 1
        legend = [("in both", Tone.GREY), (f"only in {name}", (Tone.AMBER, Tone.BLUE)[side])]
        pictures.append(Picture(tokens, name, Shading(legend, groups)))
    return pictures


class Entry(NamedTuple):
    """A finding as it is shown. In a dataset or a batch, it stands for all of its kind."""

    finding: Finding
    where: str

    def __str__(self) -> str:
        return self.finding.as_line(self.where)


def entries(findings: Sequence[Finding], counts: Mapping[Kind, int] | None = None) -> list[Entry]:
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(warnings_first(findings)):
        groups.setdefault(finding.kind if finding.place.row else index, []).append(finding)
    return [
        Entry(group[0], _places(group, (counts or {}).get(group[0].kind, 0)))
        for group in groups.values()
    ]


def _places(group: list[Finding], rows: int) -> str:
    first, *others = (finding.where for finding in group)
    if rows > 1:
        return f"{plural(rows, 'row')}{', first at' if group[0].place.row else ':'} {first}"
    return f"{first}, and also {listing(others, 2)}" if others else first


@dataclass(frozen=True)
class View:
    headline: str
    entries: Sequence[Entry] = ()
    pictures: Sequence[Picture] = ()
    preview: str = ""
    """The start of the tokens or the text, for where no picture can be drawn."""
    figures: Mapping[str, int] = field(default_factory=dict)
    report: Report | None = None
    """A check's. Its verdict is the headline."""
    lines: Sequence[str] = ()
    """What a result with no report says beside its headline."""

    @classmethod
    def of(
        cls,
        report: Report,
        pictures: Sequence[Picture] = (),
        figures: Mapping[str, int] | None = None,
    ) -> "View":
        found = entries(report.outcomes.findings, report.outcomes.counts)
        return cls(report.verdict, found, pictures, figures=figures or {}, report=report)

    @property
    def totals(self) -> str:
        return " · ".join(f"{name}: {count:,}" for name, count in self.figures.items())

    @property
    def gaps(self) -> list[str]:
        return self.report.not_checked if self.report else []

    @property
    def remarks(self) -> list[str]:
        """What a check says beside its verdict, its notices and its findings."""
        return [
            *(self.report.details if self.report else self.lines),
            *(f"Not checked: {gap}" for gap in self.gaps),
        ]

    @property
    def notices(self) -> Sequence[str]:
        return self.report.notices if self.report else ()


class Drawable:
    """A result that prints a summary, and draws itself in a notebook."""

    def view(self) -> View:
        raise NotImplementedError

    def __repr__(self) -> str:
        return hooks.draw(self.view(), "as_text")

    def _repr_html_(self) -> str:
        return hooks.draw(self.view(), "as_html")


class Checked(Drawable):
    """What every check's result offers, from its report."""

    if TYPE_CHECKING:  # it may be a field

        @property
        def report(self) -> Report: ...

    def view(self) -> View:
        return View.of(self.report)

    @property
    def findings(self) -> list[Finding]:
        return self.report.findings

    @property
    def ok(self) -> bool:
        """Whether there is no warning. See `not_checked` for the rules that could not run."""
        return not self.report.faults

    @property
    def verdict(self) -> str:
        return self.report.verdict

    @property
    def checked(self) -> list[str]:
        """The codes of the rules that ran."""
        return self.report.checked

    @property
    def not_checked(self) -> list[str]:
        """What could not be checked, and why. None of it is a pass."""
        return self.report.not_checked

    @property
    def notices(self) -> list[str]:
        return list(self.report.notices)
