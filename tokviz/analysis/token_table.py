"""A row for each token."""

import json

import numpy as np
import pandas as pd

from tokviz.core.kinds import KIND_NAMES, Kind
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization


def token_table(result: Tokenization) -> pd.DataFrame:
    """`text` is the input that a token stands for, or its own bytes if it shares a character."""
    unique, inverse = np.unique(result.id_array, return_inverse=True)
    pieces = np.array([result.tokenizer.piece(each) for each in unique.tolist()], object)
    spellings = result.tokenizer.token_bytes(unique.tolist())

    starts, ends = result.starts, result.ends
    overlaps = starts[1:] < ends[:-1]
    shares = np.zeros(len(result), bool)
    shares[1:] |= overlaps
    shares[:-1] |= overlaps
    shares &= result.kinds != Kind.UNKNOWN
    texts = [
        readable(spellings[index]) if shared else result.text[start:end]
        for index, shared, start, end in zip(
            inverse.tolist(), shares.tolist(), starts.tolist(), ends.tolist(), strict=True
        )
    ]
    return pd.DataFrame(
        {
            "position": np.arange(len(result)),
            "id": result.id_array,
            "piece": pd.array(pieces[inverse], "str"),
            "text": pd.array(texts, "str"),
            "bytes": pd.array(
                np.array([each.hex(" ") for each in spellings], object)[inverse], "str"
            ),
            "start": starts,
            "end": ends,
            "kind": np.array(KIND_NAMES)[result.kinds],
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
