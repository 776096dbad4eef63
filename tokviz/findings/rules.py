"""Rules and findings. A rule that applies passes, finds a fault, or says why it cannot run."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Generic, Literal, TypeVar

from tokviz.findings.edits import Edit
from tokviz.wording import line_and_column, visible

Level = Literal["note", "warning"]
Scope = Literal["row", "batch", "setup"]
"""What a finding is about. One about the batch, or the tokenizer and template, is said once."""
Span = tuple[int, int]
Result = TypeVar("Result")

_RULE_MODULES = (
    "tokviz.core.rules",
    "tokviz.core.id_rules",
    "tokviz.explore.compare.rules",
    "tokviz.explore.added.rules",
    "tokviz.examples.rules.rendering",
    "tokviz.examples.rules.content",
    "tokviz.examples.rules.labels",
    "tokviz.examples.rules.masks",
    "tokviz.examples.rules.tags",
    "tokviz.examples.rules.row_rules",
    "tokviz.examples.rules.records",
    "tokviz.examples.rules.encoder_rules",
    "tokviz.checks.audit.rules",
    "tokviz.models.rules",
    "tokviz.models.template_rules",
    "tokviz.models.weight_rules",
    "tokviz.models.diff_rules",
    "tokviz.checks.trainer.rules",
    "tokviz.checks.server.rules",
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
    scope: Scope = "row"
    edit: Edit | None = field(default=None, compare=False)
    """The change to a file that fixes it, if there is one."""

    def __str__(self) -> str:
        return visible(f"{self.level}: {self.code} ({self.where}): {self.message}")


@dataclass(frozen=True)
class Fault:
    """What a check reports. Its rule adds the code, the headline and the level."""

    message: str
    where: str
    place: Place = Place()
    is_note: bool = False
    """Whether this is the harmless case that the rule's `note_if` describes."""
    scope: Scope | None = None
    """If it is not the rule's."""
    edit: Edit | None = None

    @classmethod
    def in_text(cls, text: str, span: Span, message: str, *, is_note: bool = False) -> "Fault":
        return cls(message, line_and_column(text, span[0]), Place(span), is_note)


class NotChecked(Exception):
    """A check raises this when it lacks something. Its message is "What: why not"."""

    def __init__(self, reason: str, *, ran_in_part: bool = False) -> None:
        super().__init__(reason)
        self.ran_in_part = ran_in_part


@dataclass
class Outcomes:
    findings: list[Finding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    """The codes of the rules that ran."""
    skips: list[tuple[str, str]] = field(default_factory=list)
    """The code of each rule that could not run, and the reason."""

    def __add__(self, other: "Outcomes") -> "Outcomes":
        return Outcomes(
            self.findings + other.findings, self.checked + other.checked, self.skips + other.skips
        )

    def without(self, codes: Collection[str]) -> "Outcomes":
        return Outcomes(
            [each for each in self.findings if each.code not in codes],
            [code for code in self.checked if code not in codes],
            [skip for skip in self.skips if skip[0] not in codes],
        )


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
    scope: Scope = "row"
    only_if: Callable[[Result], object] | None = None
    """Whether it applies. If it does not, it is neither checked nor missed."""

    def run(self, result: Result, outcomes: Outcomes) -> None:
        if self.only_if and not self.only_if(result):
            return
        has_run = False
        try:
            for fault in self.check(result):
                outcomes.findings.append(self._finding(fault))
                has_run = True
        except NotChecked as reason:
            outcomes.skips.append((self.code, str(reason)))
            if not (has_run or reason.ran_in_part):
                return
        outcomes.checked.append(self.code)

    def _finding(self, fault: Fault) -> Finding:
        level, scope = "note" if fault.is_note else self.level, fault.scope or self.scope
        message, where, place = fault.message, fault.where, fault.place
        return Finding(
            self.code, level, message, where, place.span, self.headline, place, scope, fault.edit
        )


@dataclass(frozen=True)
class RuleSet(Generic[Result]):
    """The rules for one kind of result. Their findings come in the order of their declaration."""

    title: str
    introduction: str
    rules: list[Rule[Result]] = field(default_factory=list)

    def rule(self, code: str, **fields: Any) -> Callable[[Check[Result]], Rule[Result]]:
        """Decorate a check to declare a new code. `fields` are those of `Rule`."""
        return lambda check: self._add(Rule(code=code, check=check, **fields))

    def reuse(self, rule: Rule[Any], **changes: Any) -> Callable[[Check[Result]], Rule[Result]]:
        """Decorate a check that finds the fault of another set's rule in this kind of result."""
        return lambda check: self._add(replace(replace(rule, only_if=None), check=check, **changes))

    def _add(self, rule: Rule[Result]) -> Rule[Result]:
        self.rules.append(rule)
        return rule

    def run(self, result: Result, *, without: Collection[str] = ()) -> Outcomes:
        """`without` holds the codes to skip."""
        outcomes = Outcomes()
        for rule in self.rules:
            if rule.code not in without:
                rule.run(result, outcomes)
        return outcomes


def registry() -> list[RuleSet[Any]]:
    """The rule set of every feature."""
    return [import_module(module).RULES for module in _RULE_MODULES]
