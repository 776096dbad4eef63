"""Where the replies are in a row of IDs, going by a template's own markers."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from tokviz.chat import stops
from tokviz.chat.turn_markers import Markers, markers_of, without_bos
from tokviz.core.tokenizer import Tokenizer

_REASONING = (
    rb"\s*(?:<think>)?(?:(?!<think>).)*?</think>|\s*<think>"
    rb"|\s*\[THINK].*?\[/THINK]|\s*<\|channel>.*?<channel\|>"
)


class Reply(NamedTuple):
    """Positions in the row, in this order."""

    header: int
    start: int
    words: int
    """Past the reasoning and the template's own tokens, which people train or not as they like."""
    end: int
    has_stop: bool
    """Whether the token at `end` is one that ends a reply."""


class Dialogue(NamedTuple):
    """One document of a row, if it has a chat format's markers."""

    known: range
    """The positions from its first marker on. A stream may have been cut inside a turn."""
    replies: list[Reply]
    begins: bool
    """Whether it starts as a conversation does."""
    markers: Markers


def dialogue_in(tokenizer: Tokenizer, ids: list[int], document: range) -> Dialogue | None:
    text = _Text(tokenizer, ids, document)
    head = without_bos(tokenizer, ids[document.start : document.stop][:8])
    first = [each for each in head if tokenizer.token_bytes([max(each, 0)])[0].strip()][:1]
    for markers in markers_of(tokenizer):
        openings, questions = text.find(markers.replies), text.find(markers.questions)
        is_first = bool(first) and not markers.first_ids.isdisjoint([*head[:1], *first])
        is_marked = is_first and stops.can_stop(tokenizer, first[0])
        if markers.guessed_format and not openings:
            continue
        if openings or is_marked or any(text.is_control(start) for start, _ in questions):
            start = min([*openings, *questions], default=(document.start,))[0]
            begins = is_first or start == document.start or not markers.first_ids
            replies = list(_replies(text, markers, openings, [at for at, _ in questions]))
            known = document if begins else range(start, document.stop)
            return Dialogue(known, replies, begins, markers)
    return None


class _Text:
    """A document's bytes, and the position of the token that each belongs to."""

    def __init__(self, tokenizer: Tokenizer, ids: list[int], document: range) -> None:
        self.tokenizer, self.ids, self.document = tokenizer, ids, document
        parts = tokenizer.token_bytes(max(ids[at], 0) for at in document)
        self.data, self._bounds = b"".join(parts), [0, *accumulate(map(len, parts))]

    def offset(self, position: int) -> int:
        return self._bounds[position - self.document.start]

    def after(self, offset: int) -> int:
        """The first token that starts at or after this byte."""
        return self.document.start + bisect_left(self._bounds, offset)

    def find(self, texts: frozenset[str]) -> list[tuple[int, int]]:
        """The first token of each match, and the byte at which it ends."""
        longest_first = sorted((re.escape(each.encode()) for each in texts), key=len, reverse=True)
        return [
            (self.document.start + bisect_right(self._bounds, match.start()) - 1, match.end())
            for match in re.finditer(b"|".join(longest_first) or b"(?!)", self.data)
        ]

    def is_control(self, position: int) -> bool:
        return stops.can_stop(self.tokenizer, self.ids[position])


def _replies(
    text: _Text, markers: Markers, openings: list[tuple[int, int]], questions: list[int]
) -> Iterator[Reply]:
    tokenizer, ids, last = text.tokenizer, text.ids, text.document.stop
    endings = {*markers.endings, *tokenizer.stop_ids, tokenizer.role_ids.get("eos_token")}
    leads = sorted((re.escape(each.encode()) for each in markers.leads), key=len, reverse=True)
    lead = re.compile(rb"(?s)(?:%b)?\s*(?:%b|)" % (_REASONING, b"|".join(leads)))
    end = -1
    for header, offset in openings:
        if header < end:  # gpt-oss opens its answer again after the reasoning
            continue
        start = text.after(offset)
        following = questions[bisect_left(questions, start) :][:1]
        # GLM's reply ends with the token that opens the next turn.
        reach = range(start, min(following[0] + 1, last) if following else last)
        stop = next((at for at in reach if ids[at] in endings), None)
        end = [*following, last][0] if stop is None else stop
        skipped = lead.match(text.data, offset, text.offset(end))
        words = text.after(offset + len(skipped[0].rstrip())) if skipped else start
        yield Reply(header, start, min(words, end), end, stop is not None)
