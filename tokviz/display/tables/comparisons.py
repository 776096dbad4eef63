"""Comparisons as tables: the differences of one pair, and the verdicts on many."""

from collections.abc import Iterable

import pandas as pd

from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.explore.compare.comparison import Comparison, compare_texts
from tokviz.wording import quote

_MOST_TOKENS = 12
_VERDICTS = ["tokens_a", "tokens_b", "same_count", "same_positions", "same_ids", "shared_prefix"]


def hunks_table(comparison: Comparison) -> pd.DataFrame:
    def spelled(result: Tokenization, tokens: range) -> str:
        ids = result.ids[tokens.start : tokens.stop][:_MOST_TOKENS]
        parts = result.tokenizer.token_bytes(ids)
        shown = (
            quote(readable(part)) if part else str(token)
            for token, part in zip(ids, parts, strict=True)
        )
        return " ".join([*shown, "…"] if len(tokens) > _MOST_TOKENS else shown)

    rows = [
        (a.start, spelled(comparison.a, a), b.start, spelled(comparison.b, b), len(b) - len(a))
        for a, b in comparison.hunks
    ]
    return pd.DataFrame(
        rows, columns=["position in A", "A has", "position in B", "B has", "difference"]
    )


def verdicts_table(
    tokenizer: Tokenizer, pairs: Iterable[tuple[str, str]], **options: bool
) -> pd.DataFrame:
    rows = []
    for a, b in pairs:
        found = compare_texts(tokenizer, a, b, **options)
        codes = dict.fromkeys(finding.code for finding in found.findings)
        verdicts = found.same_count, found.same_positions, found.same_ids, found.shared_prefix
        rows.append((a, b, len(found.a), len(found.b), *verdicts, " ".join(codes)))
    table = pd.DataFrame(rows, columns=["a", "b", *_VERDICTS, "findings"])
    return table.astype({"same_positions": "boolean"})


def with_own_columns(verdicts: pd.DataFrame, cells: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    """The pair, the verdicts, and the file's other columns. The file's columns keep their names."""

    def unused(name: str) -> str:
        return unused(f"{name} (new)") if name in cells else name

    ours = verdicts.drop(columns=["a", "b"]).rename(columns=unused)
    return pd.concat([cells[[a, b]], ours, cells.drop(columns=[a, b])], axis=1)
