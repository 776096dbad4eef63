"""The tokens of `apply_chat_template(sanitize_control_tokens=True)`.

A special token that a message spells out is then plain text, and only the template's own are read.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tokviz.chat.sandbox.layout import Layout
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.wording import quote

SANITIZE = "sanitize_control_tokens"


def sanitized(tokenizer: Tokenizer, layout: Layout) -> Tokenization | None:
    """None if no message spells out such a token."""
    text, pattern = layout.text, tokenizer.special_pattern
    typed = [
        each.span()
        for start, end, _ in layout.spans or []
        for each in pattern.finditer(text, start, end)
    ]
    if not typed:
        return None
    edges = [0, *(at for span in sorted(typed) for at in span), len(text)]
    columns = zip(*_pieces(tokenizer, text, edges), strict=True)
    ids, starts, ends, kinds = map(np.concatenate, columns)
    return Tokenization(tokenizer, text, ids, starts, ends, kinds)


def _pieces(tokenizer: Tokenizer, text: str, edges: list[int]) -> Iterator[list[np.ndarray]]:
    """A later piece is encoded after a newline, so that no space is put before it."""
    (newline,) = tokenizer.backend.encode(["\n"])
    for number, (start, end) in enumerate(pairwise(edges)):
        for lead, skipped in [("\n", newline)] * bool(number) + [("", [])]:
            piece = lead + text[start:end]
            found = tokenize(
                tokenizer, piece, add_special_tokens=False, split_special_tokens=number % 2 == 1
            )
            if found.ids[: len(skipped)] == skipped:
                break
        if number % 2 and tokenizer.special_ids.intersection(found.ids):
            raise TokvizError(
                f"transformers cannot sanitize {quote(text[start:end])}, as plain text gives that "
                "token too. Remove it from the message."
            )
        own, shift = slice(len(skipped), None), start - len(lead)
        spans = [np.maximum(each[own] + shift, start) for each in (found.starts, found.ends)]
        yield [found.id_array[own], *spans, found.kinds[own]]
