"""A table with a pair of texts in each row."""

from itertools import combinations, islice

import pandas as pd
from rapidfuzz import fuzz

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs.tables import Table
from tokviz.wording import quote

_SAMPLE_ROWS = 20
_MOST_COLUMNS = 40


def read_pairs(table: Table) -> pd.DataFrame:
    if len(table.columns) < 2:
        raise TokvizError(
            f"{table.name} has only one column, {quote(table.columns[0])}, and a pair needs two. "
            "Separate the texts with a comma or a tab, or name the separator in a first line, "
            "such as sep=;"
        )
    rows = list(islice(table.rows, settings.PAIRS.value + 1))
    settings.PAIRS.check(len(rows), table.name, "Split it")
    return pd.DataFrame(rows, columns=table.columns, dtype="str")


def likely_pair(cells: pd.DataFrame) -> tuple[str, str]:
    """The two columns whose texts share the most, which leaves out IDs, labels and remarks."""
    sample = cells.head(_SAMPLE_ROWS)

    def likeness(pair: tuple[str, str]) -> tuple[bool, float]:
        rows = list(zip(sample[pair[0]], sample[pair[1]], strict=True))
        are_words = all(any(map(str.isalpha, "".join(sample[name]))) for name in pair)
        return are_words, sum(fuzz.ratio(a[:500], b[:500]) * min(len(a), len(b)) for a, b in rows)

    return max(combinations(cells.columns[:_MOST_COLUMNS], 2), key=likeness)
