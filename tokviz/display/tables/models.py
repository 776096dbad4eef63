"""A model's check and a diff, as tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from tokviz.findings import RuleSet
from tokviz.findings.report import Report
from tokviz.models.check import ModelCheck
from tokviz.models.diff import TokenizerDiff
from tokviz.wording import visible


class Checklist(NamedTuple):
    """What became of each rule. A rule that ran only in part has not passed."""

    found: list[str]
    not_checked: list[str]
    passed: list[str]
    """The headlines of the faults that were looked for, and not found."""


def checklist(report: Report, sets: Sequence[RuleSet[Any]]) -> Checklist:
    headlines = {rule.code: rule.headline for each in sets for rule in each.rules}
    found = {each.code: f"{each.headline} (a note)" for each in report.outcomes.findings}
    open_codes = {*found, *(code for code, _ in report.outcomes.skips)}
    passed = [headlines[code] for code in report.checked if code not in open_codes]
    return Checklist(list((found | report.faults).values()), report.not_checked, passed)


def declared_table(check: ModelCheck) -> pd.DataFrame:
    """⚠ marks a token that is not the loaded tokenizer's, or on which generation does not stop."""
    rows: dict[str, dict[str, str]] = {}
    for role, file, tokens, differs in check.special_tokens:
        row = rows.setdefault(file, {"where": file})
        row[role.upper()] = f"⚠ {visible(tokens)}" if differs else visible(tokens)
    return pd.DataFrame(rows.values())


def changes_table(diff: TokenizerDiff) -> pd.DataFrame:
    rows = [
        (change, *entry) for change, entries in diff.changes._asdict().items() for entry in entries
    ]
    table = pd.DataFrame(rows, columns=["change", "token", "ID in A", "ID in B"])
    return table.astype({"ID in A": "Int64", "ID in B": "Int64"})
