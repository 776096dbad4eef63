"""The one report from which every verdict, exit status and JSON is made."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tokviz.drawable import Drawable
from tokviz.findings.rules import Finding, Outcomes
from tokviz.wording import plural

BEFORE_TRAINING = "Fix this before you train"
NO_FAULT = "No fault was found"


@dataclass(frozen=True)
class Report:
    subject: str
    """What was checked, and with which tokenizer."""
    outcomes: Outcomes
    details: Sequence[str] = ()
    """What was learnt on the way, such as the tokens on which generation stops."""
    notices: Sequence[str] = ()
    """What was guessed, skipped or substituted."""
    advice: str = ""
    """How a failing verdict begins. By default, with the first warning's headline."""
    tolerated: Collection[str] = ()
    """The codes whose warnings are shown, and do not fail."""

    def without(self, codes: Collection[str]) -> "Report":
        return replace(self, outcomes=self.outcomes.without(codes))

    @property
    def faults(self) -> dict[str, str]:
        """The headline of each code that fails the check."""
        return {
            each.code: each.headline
            for each in self.outcomes.findings
            if each.level == "warning" and each.code not in self.tolerated
        }

    @property
    def not_checked(self) -> list[str]:
        return list(dict.fromkeys(reason for _, reason in self.outcomes.skips))

    @property
    def checked(self) -> list[str]:
        return list(dict.fromkeys(self.outcomes.checked))

    @property
    def verdict(self) -> str:
        gaps = f"{plural(len(self.not_checked), 'check')} could not be made"
        if headlines := list(self.faults.values()):
            count = f"{plural(len(headlines), 'kind')} of fault"
            if headlines[1:] and not self.advice:
                count = f"1 of {count}"
            rest = f", and {gaps}" if self.not_checked else ""
            return f"{self.advice or headlines[0]}: {count} in {self.subject}{rest}."
        if self.not_checked:
            return f"Only partly checked: {gaps} on {self.subject}, and the rest passed."
        return f"{NO_FAULT} in {self.subject}."

    @property
    def lines(self) -> list[str]:
        return [*self.details, *(f"Not checked: {each}" for each in self.not_checked)]

    def exit_status(self, *, strict: bool = False) -> int:
        return int(bool(self.faults or (strict and self.not_checked)))

    def as_json(self) -> dict[str, Any]:
        names = ("verdict", "subject", "details", "checked", "not_checked", "notices")
        fields = {name: getattr(self, name) for name in names}
        return {"ok": not self.faults, **fields, "findings": self.outcomes.findings}


class Checked(Drawable):
    """What every check's result offers, from its report."""

    @property
    def report(self) -> Report:
        raise NotImplementedError

    @property
    def findings(self) -> list[Finding]:
        return self.report.outcomes.findings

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
