"""Colour and progress, where the output is a terminal. rich honours NO_COLOR."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from tokviz.findings import Finding
from tokviz.wording import visible

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console  # a plain `tokviz encode` starts sooner without it

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def finding(found: Finding) -> None:
    colour = "yellow" if found.level == "warning" else "blue"
    screen = console(stderr=True)
    screen.print(f"{found.level}: {found.headline}", style=f"bold {colour}", end=" ")
    screen.print(visible(f"({found.code}, {found.where})"), style="dim")
    screen.print(f"  {visible(found.message)}")


def verdict(text: str, *, is_good: bool) -> None:
    console().print(visible(text), style="bold green" if is_good else "bold red")


def counting(items: Iterable[T], unit: str) -> Iterator[T]:
    if not sys.stderr.isatty():
        yield from items
        return
    with console(stderr=True).status("Starting") as status:
        for count, item in enumerate(items, 1):
            if count % 100 == 0:
                status.update(f"{count:,} {unit}")
            yield item
