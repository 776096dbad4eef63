"""A model's check and a diff, as tables."""

import pandas as pd

from tokviz.models.check import ModelCheck
from tokviz.models.diff import TokenizerDiff
from tokviz.wording import visible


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
