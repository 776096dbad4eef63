"""The examples of one row of a dataset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tokviz.errors import TokvizError
from tokviz.examples.example import Example
from tokviz.examples.media import Media
from tokviz.examples.rules.records import RULES
from tokviz.examples.shapes.parts import Parts
from tokviz.findings import Fault, Finding, Outcomes, run
from tokviz.inputs.rows import Row
from tokviz.lazy import cached_property


@dataclass(eq=False)
class Record:
    """It has one example, or several for preferences and embeddings, or else an `error`."""

    number: int
    """Counted from 1, through all files."""
    source: Row
    error: TokvizError | None = None
    shape: str = ""
    cells: Any = None
    """Those of `source`, under our names."""
    parts: Parts = field(default_factory=dict)
    media: Media | None = None
    unused: frozenset[str] = frozenset()
    unread: Sequence[str] = ()
    """The unused columns that would make a row of their own."""
    trl_mismatches: Sequence[Fault] | None = None
    examples: list[Example] = field(default_factory=list)

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.outcomes_with(example.outcomes for example in self.examples)

    def outcomes_with(self, of_examples: Iterable[Outcomes]) -> Outcomes:
        """What two examples share, such as a fault of their prompt, is said once."""
        outcomes = run(RULES, self)
        outcomes.findings = list(map(self._placed, outcomes.findings))
        for example, own in zip(self.examples, of_examples, strict=True):
            said = {finding.message for finding in outcomes.findings}
            outcomes.findings += (
                self._placed(finding, example.name)
                for finding in own.findings
                if finding.message not in said
            )
            outcomes.checked |= own.checked
            outcomes.skips += own.skips
        return outcomes

    def _placed(self, finding: Finding, part: str = "") -> Finding:
        if finding.scope == "setup":
            return finding
        row = self.source
        in_the_data = {} if finding.place.file else {"file": row.file, "line": row.line}
        return finding.within(
            ", ".join(filter(None, [row.where, part])), row=self.number, **in_the_data
        )
