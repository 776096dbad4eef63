"""A table with a pair of texts in each row."""

import re
from itertools import combinations, zip_longest

import pandas as pd
from rapidfuzz import fuzz

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs.tables import Table
from tokviz.wording import plural, quote

_SAMPLE_ROWS = 20
_MOST_COLUMNS = 40
_ALIKE_BY_CHANCE = 50  # of 100: unrelated texts share letters too, and long ones would win
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_SIDES = [{"a", "b"}, {"1", "2"}, {"good", "bad"}, {"more", "less"}, {"chosen", "rejected"}]


def read_pairs(table: Table) -> pd.DataFrame:
    if len(table.columns) < 2:
        raise TokvizError(
            f"{table.name} has only one column, {quote(table.columns[0])}, and a pair needs two. "
            "Separate the texts with a comma or a tab, or name the separator in a first line, "
            "such as sep=;"
        )
    rows, size, blank = [], 0, 0
    for row in table.rows:
        size += sum(map(len, row))
        settings.FILE_BYTES.check(size, f"The text in {table.name}", "Split it")
        if row[0].strip() or any(row[1:]):  # a line of spaces is blank too
            rows.append(row)
            settings.PAIRS.check(len(rows), table.name, "Split it")
        else:
            blank += 1
    if blank:
        table.notices.append(f"Skipped in {table.name}: {plural(blank, 'row')} with no text.")
    return pd.DataFrame(rows, columns=table.columns, dtype="str")


def likely_pair(cells: pd.DataFrame) -> tuple[str, str]:
    """The two columns that are named as a pair, or else whose texts share the most.

    That leaves out IDs, labels and remarks. Where nothing tells, it is the first two with words.
    """
    sample = cells.head(_SAMPLE_ROWS)

    def likeness(pair: tuple[str, str]) -> tuple[bool, bool, bool, float]:
        are_words = all(any(map(str.isalpha, "".join(sample[name]))) for name in pair)
        vary = all(sample[name].nunique() > 1 for name in pair)
        shared = sum(
            max(fuzz.ratio(a[:500], b[:500]) - _ALIKE_BY_CHANCE, 0) * min(len(a), len(b))
            for a, b in zip(sample[pair[0]], sample[pair[1]], strict=True)
        )
        return are_words, _are_named_as_a_pair(*pair), vary, shared

    return max(combinations(cells.columns[:_MOST_COLUMNS], 2), key=likeness)


def _are_named_as_a_pair(a: str, b: str) -> bool:
    """As `word_a` and `word_b` are, or `Text 1` and `Text 2`."""
    parts_a, parts_b = ([part.lower() for part in _NAME_PART.findall(name)] for name in (a, b))
    differing = [{*both} for both in zip_longest(parts_a, parts_b) if both[0] != both[1]]
    return len(differing) == 1 and differing[0] in _SIDES and "id" not in parts_a
