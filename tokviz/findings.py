"""Findings, the rules that raise them, and the registry of all rules."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Generic, Literal, TypeVar

from tokviz.wording import line_and_column

Level = Literal["note", "warning"]
Span = tuple[int, int]
Result = TypeVar("Result")

_RULE_MODULES = (
    "tokviz.core.rules",
    "tokviz.analysis.ids.rules",
    "tokviz.analysis.batches.rules",
    "tokviz.analysis.compare.rules",
    "tokviz.analysis.added.rules",
    "tokviz.chat.rules",
    "tokviz.chat.content_rules",
    "tokviz.datasets.row_rules",
    "tokviz.datasets.rules",
    "tokviz.models.rules",
    "tokviz.models.template_rules",
    "tokviz.models.diff_rules",
)


@dataclass(frozen=True)
class Place:
    """Where a finding is, for programs. A part that does not apply is None."""

    span: Span | None = None
    """The start and the end in the text, in characters."""
    side: str | None = None
    """Which of two compared texts: "A" or "B"."""
    row: int | None = None
    """The row of a dataset, counted from 1."""
    message: int | None = None
    """The message of a conversation, counted from 1."""
    file: str | None = None
    key: str | None = None
    """A key in `file`, or the name of a setting."""


@dataclass(frozen=True)
class Finding:
    """What happened, where, and the fix. `where` is the place in words."""

    code: str
    level: Level
    message: str
    where: str
    span: Span | None = None
    headline: str = ""
    place: Place = Place()

    def __str__(self) -> str:
        return f"{self.level}: {self.code} ({self.where}): {self.message}"


@dataclass(frozen=True)
class Fault:
    """What a check reports. Its rule adds the code, the headline and the level."""

    message: str
    where: str
    place: Place = Place()
    is_note: bool = False
    """Whether this is the harmless case that the rule's `note_if` describes."""

    @classmethod
    def in_text(cls, text: str, span: Span, message: str, *, is_note: bool = False) -> "Fault":
        return cls(message, line_and_column(text, span[0]), Place(span), is_note)


Check = Callable[[Result], Iterable[Fault]]


@dataclass(frozen=True, kw_only=True)
class Rule(Generic[Result]):
    """`cause`, `fix` and `note_if` are Markdown, and go into docs/findings.md."""

    code: str
    check: Check[Result]
    headline: str
    cause: str
    fix: str
    level: Level = "warning"
    note_if: str = ""

    def run(self, result: Result) -> list[Finding]:
        return [
            Finding(
                self.code,
                "note" if fault.is_note else self.level,
                fault.message,
                fault.where,
                fault.place.span,
                self.headline,
                fault.place,
            )
            for fault in self.check(result)
        ]


@dataclass(frozen=True)
class RuleSet(Generic[Result]):
    """The rules for one kind of result. Their findings come in the order of their declaration."""

    title: str
    introduction: str
    rules: list[Rule[Result]] = field(default_factory=list)

    def rule(
        self,
        code: str,
        *,
        headline: str,
        cause: str,
        fix: str,
        level: Level = "warning",
        note_if: str = "",
    ) -> Callable[[Check[Result]], Rule[Result]]:
        """Decorate a check to declare a new code."""

        def declare(check: Check[Result]) -> Rule[Result]:
            words = {"headline": headline, "cause": cause, "fix": fix, "note_if": note_if}
            self.rules.append(Rule(code=code, check=check, level=level, **words))
            return self.rules[-1]

        return declare

    def reuse(self, rule: Rule[Any], **changes: Any) -> Callable[[Check[Result]], Rule[Result]]:
        """Decorate a check that finds the fault of another set's rule in this kind of result."""

        def declare(check: Check[Result]) -> Rule[Result]:
            self.rules.append(replace(rule, check=check, **changes))
            return self.rules[-1]

        return declare

    def run(self, result: Result, *, without: Collection[str] = ()) -> list[Finding]:
        """`without` holds the codes to skip."""
        rules = (rule for rule in self.rules if rule.code not in without)
        return [finding for rule in rules for finding in rule.run(result)]


def registry() -> list[RuleSet[Any]]:
    """The rule set of every feature."""
    return [import_module(module).RULES for module in _RULE_MODULES]
