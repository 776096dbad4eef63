"""A row for each token."""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tokviz.core.kinds import KIND_NAMES, Kind
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization


def token_table(result: Tokenization) -> pd.DataFrame:
    """`text` is the input that a token stands for, or its own bytes if it shares a character."""
    unique, inverse = np.unique(result.id_array, return_inverse=True)
    spellings = result.tokenizer.token_bytes(unique.tolist())

    def column(of_each_id: Iterable[str]) -> pd.Series:
        return pd.Series(pd.array(list(of_each_id), "str").take(inverse))

    starts, ends = result.starts, result.ends
    overlaps = starts[1:] < ends[:-1]
    shares = np.zeros(len(result), bool)
    shares[1:] |= overlaps
    shares[:-1] |= overlaps
    shares &= result.kinds != Kind.UNKNOWN
    texts = column(map(readable, spellings))
    spans = map(slice, starts[~shares].tolist(), ends[~shares].tolist())
    texts[~shares] = pd.array([result.text[span] for span in spans], "str")
    return pd.DataFrame(
        {
            "position": np.arange(len(result)),
            "id": result.id_array,
            "piece": column(map(result.tokenizer.piece, unique.tolist())),
            "text": texts,
            "bytes": column(each.hex(" ") for each in spellings),
            "start": starts,
            "end": ends,
            "kind": pd.array(KIND_NAMES, "str").take(result.kinds.astype(np.intp)),
        }
    )


def tokens_json(tokenizer_name: str, text: str, table: pd.DataFrame) -> str:
    document = {
        "tokenizer": tokenizer_name,
        "text": text,
        "ids": table["id"].tolist(),
        "tokens": table.to_dict("records"),
    }
    return json.dumps(document, ensure_ascii=False)
