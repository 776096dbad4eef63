"""A rule that applies passes, finds a fault, or says why it cannot run."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

from tokviz import hooks
from tokviz.errors import TokvizError, check_type
from tokviz.findings.finding import Fault, Finding, Level, NotChecked, Scope
from tokviz.findings.report import Outcomes
from tokviz.wording import quote

Faults = Iterator[Fault | NotChecked]
Check = Callable[..., Iterable[Fault | NotChecked]]


@dataclass(frozen=True, kw_only=True)
class Rule:
    """`cause`, `fix` and `note_if` are Markdown, and go into docs/findings.md."""

    code: str
    check: Check
    needs: tuple[str | None, ...]
    """For each parameter of `check`, the subject's attribute of that name. None is the subject.

    The rule does not apply if one is None, and is not checked if one raises `NotChecked`.
    """
    headline: str
    cause: str
    fix: str
    level: Level = "warning"
    note_if: str = ""
    scope: Scope = "row"
    only_if: Callable[[Any], object] | None = None

    def run(self, subject: Any, outcomes: Outcomes) -> None:
        has_run, facts = False, []
        try:
            if self.only_if and not self.only_if(subject):
                return
            for name in self.needs:
                if (fact := getattr(subject, name) if name else subject) is None:
                    return
                facts.append(fact)
            for fault in self.check(*facts):
                has_run = True
                if isinstance(fault, NotChecked):
                    outcomes.skips.append((self.code, str(fault)))
                else:
                    outcomes.findings.append(self._finding(fault))
            has_run = True
        except NotChecked as reason:
            outcomes.skips.append((self.code, str(reason)))
        if has_run:
            outcomes.checked[self.code] = self.headline

    def _finding(self, fault: Fault) -> Finding:
        level, scope = "note" if fault.is_note else self.level, fault.scope or self.scope
        fix = fault.fix or self.fix.replace("`", "")
        return Finding(
            self.code, level, self.headline, fault.problem, fix, fault.place, scope, fault.edit
        )


@dataclass(frozen=True)
class RuleSet:
    """The rules for one kind of subject. Their findings come in the order of their declaration."""

    subject: str
    """The name of the parameter by which a rule asks for the subject itself."""
    title: str = ""
    introduction: str = ""
    rules: list[Rule] = field(default_factory=list)

    def rule(self, code: str, **fields: Any) -> Callable[[Check], Rule]:
        """Decorate a function to declare a code. `fields` are those of `Rule`."""
        return lambda check: self._add(Rule(code=code, check=check, needs=(), **fields))

    def also(self, rule: Rule, **changes: Any) -> Callable[[Check], Rule]:
        """For a subject that shows the fault of another set's rule in a wholly different way."""
        changes.setdefault("only_if", None)
        return lambda check: self._add(replace(rule, **changes, check=check))

    def _add(self, rule: Rule) -> Rule:
        names = inspect.signature(rule.check).parameters
        self.rules.append(
            replace(rule, needs=tuple(None if n == self.subject else n for n in names))
        )
        return self.rules[-1]

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)


def run(rules: Iterable[Rule], subject: object, *, without: Collection[str] = ()) -> Outcomes:
    """`without` holds the codes to leave out."""
    outcomes = Outcomes()
    for rule in rules:
        if rule.code not in without:
            rule.run(subject, outcomes)
    return outcomes


def known_codes(ignore: Iterable[str] | str) -> tuple[str, ...]:
    """A misspelt code would ignore nothing, in silence."""
    check_type(ignore, Iterable, "ignore", 'Give a list of codes, such as ["empty-reply"]')
    codes = (ignore,) if isinstance(ignore, str) else tuple(map(str, ignore))
    for code in codes:
        if code not in hooks.codes():
            near = get_close_matches(code, hooks.codes(), 1)
            fix = f"Did you mean {near[0]}?" if near else "See docs/findings.md."
            raise TokvizError(f"{quote(code)} is not the code of a finding.", fix)
    return codes
