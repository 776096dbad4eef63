"""The tokens of `apply_chat_template(sanitize_control_tokens=True)`.

A control token that the input spells out is then plain text, and only the template's own are read.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from tokviz.chat.sandbox.layout import Layout
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.wording import quote

SANITIZE = "sanitize_control_tokens"


def control_tokens(tokenizer: Tokenizer) -> dict[str, list[str]]:
    """For the worker: those that are certain, and those that count if the template has them."""
    listed: Any = tokenizer.saved_settings.get("chat_control_tokens")
    added = tokenizer.backend.added.values()
    others = [token.content for token in added if not (token.special or token.content.isspace())]
    return {
        "certain": [t.content for t in added if t.special or t.content in (listed or ())],
        "if_written": others if listed is None else [],
    }


def sanitized(tokenizer: Tokenizer, layout: Layout) -> Tokenization:
    edges = [0, *(at for span in layout.typed for at in span), len(layout.text)]
    columns = zip(*_pieces(tokenizer, layout.text, edges), strict=True)
    return Tokenization(tokenizer, layout.text, *map(np.concatenate, columns))  # type: ignore[arg-type]


def _pieces(tokenizer: Tokenizer, text: str, edges: list[int]) -> Iterator[list[np.ndarray]]:
    """A later piece is encoded after a newline, so that no space is put before it."""
    (newline,) = tokenizer.backend.encode(["\n"])
    plain = replace(tokenizer, backend=tokenizer.rust("sanitize a chat").without_added())
    for number, (start, end) in enumerate(pairwise(edges)):
        is_typed, piece = number % 2 == 1, text[start:end]
        if not piece:
            continue
        for lead, skipped in [("\n", newline)] * bool(number) + [("", [])]:
            found = tokenize(
                plain if is_typed else tokenizer, lead + piece, add_special_tokens=False
            )
            if found.ids[: len(skipped)] == skipped:
                break
        if is_typed and piece in map(tokenizer.piece, found.ids):
            raise TokvizError(
                f"transformers cannot sanitize {quote(piece)}, as plain text gives that token too.",
                "Remove it from the message.",
            )
        own, shift = slice(len(skipped), None), start - len(lead)
        spans = [np.maximum(edge[own] + shift, start) for edge in (found.starts, found.ends)]
        yield [found.id_array[own], *spans, found.kinds[own]]
