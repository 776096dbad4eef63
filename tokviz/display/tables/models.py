"""A model's check and a diff, as tables."""

import pandas as pd

from tokviz.findings.report import Report
from tokviz.models.check import ModelCheck
from tokviz.models.diff import TokenizerDiff
from tokviz.wording import visible


def checklist(report: Report) -> tuple[list[str], list[str]]:
    """The headlines of what was found, and of the faults that were looked for and not found.

    A rule that ran only in part has not passed.
    """
    found = {finding.code: f"{finding.headline} (a note)" for finding in report.outcomes.findings}
    open_codes = {*found, *(code for code, _ in report.outcomes.skips)}
    passed = [
        headline for code, headline in report.outcomes.checked.items() if code not in open_codes
    ]
    return list((found | report.faults).values()), passed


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
    ids = [f"ID in {name}" for name in diff.names]
    return pd.DataFrame(rows, columns=["change", "token", *ids]).astype(dict.fromkeys(ids, "Int64"))
