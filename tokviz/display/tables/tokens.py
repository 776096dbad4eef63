"""A row for each token."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tokviz.core.backends.rust import RustBackend
from tokviz.core.kinds import KIND_NAMES, Kind
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization


class TokenColumns:
    """What the table is made from. It holds no tokenizer, so a download button may keep it."""

    def __init__(
        self, result: Tokenization, labels: list[int] | None = None, *, with_words: bool = True
    ) -> None:
        """Word and type IDs take a second encoding, which is slower and larger than the first."""
        self._name, self._text, self._kinds = result.tokenizer.name, result.text, result.kinds
        self._ids, self._starts, self._ends = result.id_array, result.starts, result.ends
        self._places: dict[str, Any] = {}
        self._labels = {} if labels is None else {"label": labels}
        # llama.cpp has no word IDs.
        if with_words and result.is_encoded and type(result.tokenizer.backend) is RustBackend:
            columns: dict[str, Any] = {
                "word": result.word_ids,
                "type": result.type_ids,
                "sequence": result.sequence_ids,
            }
            self._places = {name: pd.array(values, "Int32") for name, values in columns.items()}
            if 1 not in columns["sequence"]:
                del self._places["sequence"]
        unique, self._entries = np.unique(result.id_array, return_inverse=True)
        self._pieces = list(map(result.tokenizer.piece, unique.tolist()))
        self._spellings = result.tokenizer.token_bytes(unique.tolist())

    def _column(self, of_each_id: Iterable[str]) -> pd.Series:
        return pd.Series(pd.array(list(of_each_id), "str").take(self._entries))

    def _texts(self) -> pd.Series:
        """The input that a token stands for, or its own bytes if it shares a character."""
        overlaps = self._starts[1:] < self._ends[:-1]
        shares = np.zeros(len(self._ids), bool)
        shares[1:] |= overlaps
        shares[:-1] |= overlaps
        shares &= self._kinds != Kind.UNKNOWN
        texts = self._column(map(readable, self._spellings))
        spans = map(slice, self._starts[~shares].tolist(), self._ends[~shares].tolist())
        texts[~shares] = pd.array([self._text[span] for span in spans], "str")
        return texts

    def table(self) -> pd.DataFrame:
        """Not kept: it is twice the size of all the rest, and every open page would hold one."""
        return pd.DataFrame(
            {
                "position": np.arange(len(self._ids)),
                "id": self._ids,
                **self._labels,
                "piece": self._column(self._pieces),
                "text": self._texts(),
                "bytes": self._column(data.hex(" ") for data in self._spellings),
                "start": self._starts,
                "end": self._ends,
                "kind": pd.array(KIND_NAMES, "str").take(self._kinds.astype(np.intp)),
            }
            | self._places
        )

    def to_json(self) -> str:
        document = {
            "tokenizer": self._name,
            "text": self._text,
            "ids": self._ids.tolist(),
            "tokens": self.table().to_dict("records"),
        }
        return json.dumps(document, ensure_ascii=False)
