"""Surprises, named: what happened, where, and the fix."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["note", "warning"]


@dataclass(frozen=True)
class Finding:
    """`where` is the place in words. `span` is the first such place in the text, if it has one."""

    code: str
    level: Level
    message: str
    where: str
    span: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"{self.level}: {self.code} ({self.where}): {self.message}"
