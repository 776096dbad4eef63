"""Tables as CSV that is safe to open in a spreadsheet."""

import csv
import re

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")


def as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running a cell as a formula.

    A cell that starts with one gets another, so removing the first always gives the cell back.
    """
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """With a byte order mark, without which Excel does not read UTF-8."""
    safe = table.astype(object).map(as_text, na_action="ignore").rename(columns=as_text)
    return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")
