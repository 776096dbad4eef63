"""Colour and progress, where the output is a terminal. rich honours NO_COLOR."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

from tokviz.core.view import Entry, Picture
from tokviz.findings.report import Report
from tokviz.wording import visible

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")

_BRACKETS = {"trained on": ("⟦", "⟧"), "cut off": ("✂", "")}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console  # a plain `tokviz encode` starts sooner without it

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def finding(entry: Entry) -> None:
    found, where = entry
    colour = "yellow" if found.level == "warning" else "blue"
    screen = console(stderr=True)
    screen.print(f"{found.level}: {found.headline}", style=f"bold {colour}", end=" ")
    screen.print(visible(f"({found.code}, {where})"), style="dim")
    screen.print(f"  {visible(found.problem)}\n  Fix: {visible(found.fix)}")


def verdict(report: Report) -> None:
    colour = "red" if report.faults else "yellow" if report.not_checked else "green"
    console().print(visible(report.verdict), style=f"bold {colour}")


@contextmanager
def progress(unit: str) -> Iterator[Callable[[int], object]]:
    """Yields what takes the count so far."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    with console(stderr=True).status("Starting") as status:
        yield lambda count: status.update(f"{count:,} {unit}")


def counting(items: Iterable[T], unit: str) -> Iterator[T]:
    with progress(unit) as show:
        for count, item in enumerate(items, 1):
            if count % 100 == 0:
                show(count)
            yield item


def draw(picture: Picture) -> None:
    """Without colour, bars show the boundaries, and ⟦ ⟧ what is trained on."""
    from rich.text import Text

    from tokviz.display.stretches import COLOURS, SCALE, SCALE_COLOUR, stretches

    screen, text = console(), Text()
    has_colour = bool(screen.color_system) and not screen.no_color
    for group, members in groupby(stretches(picture), lambda stretch: stretch.group):
        opening, closing = _BRACKETS.get(group, ("", ""))
        text.append(opening)
        for stretch in members:
            shown = stretch.text.replace("\n", "↵\n") if stretch.ids else stretch.text
            if len(stretch.ids) > 1:
                shown += str(len(stretch.ids)).translate(_RAISED)
            if has_colour and stretch.tone is not None:
                emphasis = "strike " if stretch.is_lost else "bold " if stretch.kind else ""
                share, _ = SCALE.get(stretch.tone, (1 / 3, ""))
                fill = _pale(COLOURS.get(stretch.tone, SCALE_COLOUR), share)
                text.append(shown, f"{emphasis}#000000 on {fill}")
            else:
                text.append(shown)
            if stretch.ids and (picture.shading or not has_colour) and not shown.endswith("\n"):
                text.append("│", "dim")
        text.append(closing)
    screen.print(text)


def _pale(colour: str, share: float) -> str:
    """Black reads on it, whatever the terminal's own background is."""
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(int(255 - share * (255 - channel) + 1e-6) for channel in channels).hex()
