"""The one report from which every verdict, exit status and JSON is made."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tokviz.findings.finding import Finding, Level
from tokviz.wording import plural

BEFORE_TRAINING = "Fix this before you train"
MOST_EXAMPLES = 3
_MOST_SETUP_FINDINGS = 50

Kind = tuple[Level, str]


@dataclass
class Outcomes:
    findings: list[Finding] = field(default_factory=list)
    checked: dict[str, str] = field(default_factory=dict)
    """The headline of each rule that ran, by its code."""
    skips: list[tuple[str, str]] = field(default_factory=list)
    """The code of each rule that could not run, and the reason."""
    counts: Counter[Kind] = field(default_factory=Counter)
    """Of a dataset or a batch: how many rows have each kind of finding."""

    def __add__(self, other: "Outcomes") -> "Outcomes":
        return Outcomes(
            self.findings + other.findings,
            self.checked | other.checked,
            self.skips + other.skips,
            self.counts + other.counts,
        )

    def without(self, codes: Collection[str]) -> "Outcomes":
        return Outcomes(
            [finding for finding in self.findings if finding.code not in codes],
            {code: headline for code, headline in self.checked.items() if code not in codes},
            [skip for skip in self.skips if skip[0] not in codes],
            Counter({kind: count for kind, count in self.counts.items() if kind[1] not in codes}),
        )

    def within(self, outer: str, **parts: Any) -> "Outcomes":
        """In a row or a batch. A finding on the tokenizer or the template stays where it is."""
        return self.changed(
            lambda found: found if found.scope == "setup" else found.within(outer, **parts)
        )

    def changed(self, change: Callable[[Finding], Finding]) -> "Outcomes":
        return replace(self, findings=list(map(change, self.findings)))


class Tally:
    """The outcomes of many rows. It keeps the first few findings of each kind, and counts all."""

    def __init__(self, most: int | None = MOST_EXAMPLES) -> None:
        self.rows, self.counts, self._most = 0, Counter[Kind](), most
        self._kept: dict[Kind, list[Finding]] = {}
        self._last_kept: dict[Kind, int] = {}
        self._checked: dict[str, str] = {}
        self._skips: dict[tuple[str, str], None] = {}
        self._rows_skipped = Counter[str]()

    def add(self, row: Outcomes) -> list[Finding]:
        """Returns those of its findings that are kept."""
        self.rows += 1
        self._checked.update(row.checked)
        if row.skips:
            self._skips |= dict.fromkeys(row.skips)
            self._rows_skipped.update({reason for _, reason in row.skips})
        if not row.findings:
            return []
        self.counts.update({finding.kind for finding in row.findings})
        return list(filter(self._keep, row.findings))

    def _keep(self, finding: Finding) -> bool:
        kept = self._kept.setdefault(finding.kind, [])
        if finding.scope != "row":
            is_new = all(old.place.key != finding.place.key for old in kept)
            has_room = is_new and len(kept) < _MOST_SETUP_FINDINGS
        else:
            is_new = self._last_kept.get(finding.kind) != self.rows
            has_room = self._most is None or (is_new and len(kept) < self._most)
        if has_room:
            kept.append(finding)
            self._last_kept[finding.kind] = self.rows
        return has_room

    @property
    def outcomes(self) -> Outcomes:
        def counted(reason: str) -> str:
            count = self._rows_skipped[reason]
            share = f" That holds for {count:,} of {plural(self.rows, 'row')}."
            return reason + share * (self.rows > 1)

        findings = [finding for kept in self._kept.values() for finding in kept]
        skips = [(code, counted(reason)) for code, reason in self._skips]
        return Outcomes(findings, self._checked, skips, self.counts)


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
    """The codes of faults that are in few enough rows. They are shown, and do not fail."""

    reach: str = ""
    """The parts of the subject that a pass is about, if it is not about all."""

    def without(self, codes: Collection[str]) -> "Report":
        return replace(self, outcomes=self.outcomes.without(codes))

    @property
    def findings(self) -> list[Finding]:
        return warnings_first(self.outcomes.findings)

    @property
    def faults(self) -> dict[str, str]:
        """The headline of each code that fails the check."""
        return {
            finding.code: finding.headline
            for finding in self.outcomes.findings
            if finding.level == "warning" and finding.code not in self.tolerated
        }

    @property
    def not_checked(self) -> list[str]:
        return list(dict.fromkeys(reason for _, reason in self.outcomes.skips))

    @property
    def checked(self) -> list[str]:
        return list(self.outcomes.checked)

    @property
    def verdict_in_parts(self) -> tuple[str, str]:
        """Its first words, which may stand out, and the rest."""
        gaps = f"{plural(len(self.not_checked), 'check')} could not be made"
        if headlines := list(self.faults.values()):
            count = plural(len(headlines), "problem")
            if headlines[1:] and not self.advice:
                count = f"1 of {count}"
            rest = f", and {gaps}" if self.not_checked else ""
            return self.advice or headlines[0], f": {count} in {self.subject}{rest}."
        if few := {finding.code for finding in self.outcomes.findings} & set(self.tolerated):
            rest = f", and {gaps}" if self.not_checked else ""
            return (
                "Within the tolerance",
                f": {plural(len(few), 'problem')} in {self.subject}{rest}.",
            )
        if self.not_checked:
            return "Only partly checked", f": {gaps} on {self.subject}, and the rest passed."
        return "No fault was found", f" in {self.reach}{' of ' * bool(self.reach)}{self.subject}."

    @property
    def verdict(self) -> str:
        return "".join(self.verdict_in_parts)

    def exit_status(self, *, strict: bool = False) -> int:
        return int(bool(self.faults or (strict and self.not_checked)))

    def as_json(self) -> dict[str, Any]:
        names = ("verdict", "subject", "details", "checked", "not_checked", "notices", "findings")
        return {"ok": not self.faults} | {name: getattr(self, name) for name in names}


def warnings_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.level != "warning")
