"""Which tokenizer suits a text best. Text that is lost or stripped costs no tokens."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tokviz.core.characters import has_accent
from tokviz.core.round_trip import LOSS, REASONS
from tokviz.core.tokenization import Tokenization


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Within each file: the fewest lost and changed characters first, then the fewest tokens.

    A tokenizer that strips accents also comes after every one that keeps them.
    """
    files = table.groupby("file", sort=False).ngroup()
    harm, strips = table["lost_chars"] + table["changed_chars"], table["changed_chars"] > 0
    worst_keeper = harm.where(table["keeps_accents"], 0).groupby(files).transform("max")
    counted = harm.mask(strips, np.maximum(harm, worst_keeper))
    return table.iloc[np.lexsort((table["tokens"], harm, strips, counted, files))]


def table_of(results: Sequence[Tokenization]) -> pd.DataFrame:
    """What `ranked` needs, for one text on several tokenizers."""
    return pd.DataFrame(
        {
            "tokenizer": result.tokenizer.name,
            "file": "",
            "tokens": len(result),
            "lost_chars": result.lost_chars,
            "changed_chars": int(result.stripped.sum()),
            "changes": _changes(result),
            "keeps_accents": not ((result.stripped | result.lost) & has_accent(result.text)).any(),
        }
        for result in results
    )


def _changes(result: Tokenization) -> str:
    found = {reason for change in result.changes for reason in change.reasons}
    return ", ".join(reason for reason in REASONS if reason in found - {LOSS})


def with_premium(table: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each file's tokens as a multiple of the baseline file's, for the same tokenizer."""
    tokens = table["tokens"].where((table["tokens"] > 0) & (table["characters"] > 0))
    base = tokens[table["file"] == baseline].set_axis(table["tokenizer"][table["file"] == baseline])
    return table.assign(premium=tokens / table["tokenizer"].map(base))
