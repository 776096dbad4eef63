"""The rules for a dataset as a whole."""

from typing import TYPE_CHECKING

from tokviz.findings import Fault, Faults, Place, RuleSet

if TYPE_CHECKING:
    from tokviz.checks.audit.audit import Audit

RULES = RuleSet("audit", "A whole dataset", "These come with the rules for its rows.")


@RULES.rule(
    "data-converted",
    level="note",
    headline="We chose how to read the data",
    cause="An encoding, a split or the meaning of a column was picked, or lines were skipped.",
    fix="Have your trainer read it the same way.",
)
def data_converted(reading_notices: list[str]) -> Faults:
    if reading_notices:
        yield Fault(" ".join(reading_notices), Place("the dataset"))


@RULES.rule(
    "duplicate-row",
    level="note",
    headline="Some rows are repeated",
    cause="A row has the same IDs as an earlier one, within the maximum length.",
    fix="Remove the repeats, unless they are meant to weigh more.",
)
def duplicate_row(audit: "Audit") -> Faults:
    if len(audit.duplicates[0]):
        place, earlier = (audit.place_of(int(indexes[0]) + 1) for indexes in audit.duplicates)
        yield Fault(f"It has the same IDs as {earlier.words}, within the maximum length.", place)
