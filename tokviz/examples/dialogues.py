"""The turns in a row of IDs, going by a template's own markers."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from tokviz.chat import stops
from tokviz.chat.turn_markers import Markers, markers_of, without_bos
from tokviz.core.media import PLACEHOLDER
from tokviz.core.tokenizer import Tokenizer
from tokviz.lazy import cached_property

_REASONING = (
    rb"\s*(?:<think>)?(?:(?!<think>).)*?</think>|\s*<think>"
    rb"|\s*\[THINK].*?\[/THINK]|\s*<\|channel>.*?<channel\|>"
)


class Turn(NamedTuple):
    """What the user gave for one role. A text that is no conversation has the role "text"."""

    role: str
    text: str
    start: int
    """Its first token, or the index of its message."""
    is_empty: bool = False
    controls: Sequence[str] = ()
    """The special tokens that it spells out."""
    may_be_meant: bool = False
    """Whether those may belong to a format of the user's own."""


class Reply(NamedTuple):
    """Positions in the row, in this order."""

    header: int
    start: int
    words: int
    """Past the reasoning and the template's own tokens, which people train or not as they like."""
    end: int
    has_stop: bool
    """Whether the token at `end` is one that ends a reply."""
    is_open: bool = False
    """Whether it is meant to go on."""


class Dialogue(NamedTuple):
    """One document of a row, if it is a conversation."""

    known: range
    """The positions from its first marker on. A stream may have been cut inside a turn."""
    replies: list[Reply]
    begins: bool = True
    """Whether it starts as a conversation does."""
    markers: Markers | None = None
    """Those by which it was read, unless it was rendered here."""
    turns: Sequence[Turn] = ()
    merges: Sequence[tuple[int, int]] = ()
    """Each token that holds both a header's end and a reply's start, and where they meet in it."""


def plain_turns(
    tokenizer: Tokenizer, prompt: str | None, reply: str, starts: tuple[int, int]
) -> list[Turn]:
    """A special token may end a reply, and may part the documents of a text that has no prompt."""
    pattern = tokenizer.special_pattern
    *inner, last = pattern.split(reply)
    found = pattern.findall(reply)
    while inner and not last.strip():
        last, _ = inner.pop(), found.pop()
    is_lost = (
        tokenizer.backend.unknown_id is not None
        and tokenizer.piece(tokenizer.backend.unknown_id) in reply
    )
    own = Turn("assistant", reply, starts[1], not (is_lost or pattern.sub("", reply).strip()))
    if prompt is None:
        return [own]
    has_a_format = bool(pattern.search(prompt.removeprefix(tokenizer.roles.get("bos_token", ""))))
    question = Turn("user", prompt, starts[0], not prompt.strip())
    return [question, own._replace(controls=found, may_be_meant=has_a_format)]


def dialogue_in(tokenizer: Tokenizer, ids: list[int], document: range) -> Dialogue | None:
    if not (formats := markers_of(tokenizer)):
        return None
    text = _Text(tokenizer, ids, document)
    head = without_bos(tokenizer, ids[document.start : document.stop][:8])
    first = [token for token in head if tokenizer.token_bytes([max(token, 0)])[0].strip()][:1]
    for markers in formats:
        openings, questions = (
            text.find(markers.replies, "assistant"),
            text.find(markers.questions, "user"),
        )
        is_first = bool(first) and not markers.first_ids.isdisjoint([*head[:1], *first])
        is_marked = is_first and stops.can_stop(tokenizer, first[0])
        if markers.guessed_format and not openings:
            continue
        if openings or is_marked or any(text.is_control(header.position) for header in questions):
            start = min([*openings, *questions], default=(document.start,))[0]
            begins = is_first or start == document.start or not markers.first_ids
            known = document if begins else range(start, document.stop)
            reader = _Reader(text, markers, openings, questions)
            return Dialogue(
                known, reader.replies, begins, markers, list(reader.turns()), reader.merges()
            )
    return None


class _Header(NamedTuple):
    position: int
    end: int
    """In bytes."""
    role: str


@lru_cache(maxsize=64)
def _any_of(texts: frozenset[str]) -> bytes:
    longest_first = sorted(texts, key=len, reverse=True)
    return b"|".join(re.escape(text.encode()) for text in longest_first)


class _Text:
    """A document's bytes, and the position of the token that each belongs to."""

    def __init__(self, tokenizer: Tokenizer, ids: list[int], document: range) -> None:
        self.tokenizer, self.ids, self.document = tokenizer, ids, document
        self._parts = tokenizer.token_bytes(max(ids[at], 0) for at in document)
        self.data = b"".join(self._parts)

    @cached_property
    def _bounds(self) -> list[int]:
        return [0, *accumulate(map(len, self._parts))]

    def offset(self, position: int) -> int:
        return self._bounds[position - self.document.start]

    def after(self, offset: int) -> int:
        """The first token that starts at or after this byte."""
        return self.document.start + bisect_left(self._bounds, offset)

    def around(self, offset: int) -> int:
        return self.document.start + bisect_right(self._bounds, offset) - 1

    def find(self, texts: frozenset[str], role: str) -> list[_Header]:
        matches = re.finditer(_any_of(texts) or b"(?!)", self.data)
        return [_Header(self.around(match.start()), match.end(), role) for match in matches]

    def is_control(self, position: int) -> bool:
        return stops.can_stop(self.tokenizer, self.ids[position])

    def leads_to_words(self, position: int, end: int) -> bool:
        """Whether the next token that is no white space, before `end`, is plain text."""
        later = (
            at for at in range(position + 1, end) if self._parts[at - self.document.start].strip()
        )
        return not self.is_control(following) if (following := next(later, None)) else False


class _Reader:
    def __init__(
        self, text: _Text, markers: Markers, openings: list[_Header], questions: list[_Header]
    ) -> None:
        self.text, self.markers, self.openings = text, markers, openings
        self.questions = [header.position for header in questions]
        by_position = {
            header.position: header for header in [*self._other_roles(), *questions, *openings]
        }
        self.headers = sorted(by_position.values())
        self.replies = list(self._replies())

    def _other_roles(self) -> Iterator[_Header]:
        """Where a question's header spells its role in plain text, any other word is a role too."""
        text, added = self.text, self.text.tokenizer.backend.added
        for question in sorted(self.markers.questions)[:1]:
            before, user, after = question.partition("user")
            if user and any(added[at].content == before.strip() for at in self.markers.own_ids):
                pattern = rb"%b(\w+)%b" % (
                    re.escape(before.encode()),
                    re.escape(after.encode()) or rb"(?=\n)",
                )
                for match in re.finditer(pattern, text.data):
                    yield _Header(text.around(match.start()), match.end(), match[1].decode())

    def _next_header(self, position: int) -> int:
        later = bisect_left(self.headers, (position,))
        return (
            self.headers[later].position if later < len(self.headers) else self.text.document.stop
        )

    def _replies(self) -> Iterator[Reply]:
        text, markers, last = self.text, self.markers, self.text.document.stop
        tokenizer, ids, end = text.tokenizer, text.ids, -1
        endings = {*markers.endings, *tokenizer.stop_ids, tokenizer.role_ids.get("eos_token")}
        lead = re.compile(rb"(?s)(?:%b)?\s*(?:%b|)" % (_REASONING, _any_of(markers.leads)))
        for header, offset, _ in self.openings:
            if header < end:  # gpt-oss opens its answer again after the reasoning
                continue
            start = text.after(offset)
            following = self.questions[bisect_left(self.questions, start) :][:1]
            # GLM's reply ends with the token that opens the next turn.
            reach = range(start, min(following[0] + 1, last) if following else last)
            stop = next((at for at in reach if ids[at] in endings), None)
            # One that is followed by more words, and then by another, was typed in the reply.
            while stop is not None and text.leads_to_words(stop, bound := self._next_header(stop)):
                if not (
                    later := [
                        at for at in range(stop + 1, min(bound + 1, last)) if ids[at] in endings
                    ]
                ):
                    break
                stop = later[0]
            end = [*following, last][0] if stop is None else stop
            skipped = lead.match(text.data, offset, text.offset(end))
            words = text.after(offset + len(skipped[0].rstrip())) if skipped else start
            yield Reply(header, start, min(words, end), end, stop is not None)

    def merges(self) -> list[tuple[int, int]]:
        text, breaks = self.text, self.markers.line_break
        ends = (
            header.end + len(breaks)
            for header in self.openings
            if breaks and text.data.startswith(breaks, header.end)
        )
        return [
            (at, end - text.offset(at)) for end in ends if text.offset(at := text.around(end)) < end
        ]

    def turns(self) -> Iterator[Turn]:
        text, markers, last = self.text, self.markers, self.text.document.stop
        replies, reached = {reply.header: reply for reply in self.replies}, 0
        for position, offset, role in self.headers:
            if position < reached:
                continue
            start, reply = text.after(offset), replies.get(position)
            end, is_closed = (
                (reply.end, reply.has_stop) if reply else self._end_of_a_question(start)
            )
            end -= bool(reply) and end > start and text.ids[end - 1] in markers.before_ending
            reached, body = (
                end,
                text.data[offset : text.offset(end)].decode(errors="replace").strip(),
            )
            if reply:
                body = min(
                    (body.removeprefix(lead) for lead in ["", *markers.leads]), key=len
                ).strip()
            # A turn that the next one breaks into holds that one's marker.
            is_broken = not is_closed and end < last and (role == "user" or (reply and not body))
            has_one_more = (is_broken and text.is_control(end)) or (
                reply and self._ends_twice(reply)
            )
            controls = self._controls(start, end) + [end] * bool(has_one_more)
            pieces = [text.tokenizer.piece(text.ids[at]) for at in controls]
            yield Turn(role, body, start, is_closed and not body, pieces)

    def _end_of_a_question(self, start: int) -> tuple[int, bool]:
        """Also whether the template has closed it there."""
        ids, markers, bound = self.text.ids, self.markers, self._next_header(start)
        if closers := [at for at in range(start, bound) if ids[at] in markers.closers]:
            return closers[-1], True
        if markers.closers or bound == self.text.document.stop:
            return bound, False
        # Phi-4's header of a reply takes in the token that ends any other turn.
        return bound - (bound > start and ids[bound - 1] in markers.endings), True

    def _ends_twice(self, reply: Reply) -> bool:
        """Not by padding, or by an EOS between conversations. At the end it is `double-eos`."""
        text = self.text
        if not reply.has_stop or reply.end + 2 >= text.document.stop:
            return False
        stop, second, third = text.ids[reply.end : reply.end + 3]
        return stop == second and third not in (stop, text.tokenizer.role_ids.get("bos_token"))

    def _controls(self, start: int, end: int) -> list[int]:
        """The special tokens that the template would not have written there."""
        text, markers, tokenizer = self.text, self.markers, self.text.tokenizer
        special = tokenizer.special_ids - {tokenizer.backend.unknown_id}
        found = [at for at in range(start, end) if text.ids[at] in special]
        # A processor writes markers of its own around an image.
        has_media = any(PLACEHOLDER.fullmatch(tokenizer.piece(text.ids[at])) for at in found)
        of_turns = {*markers.closers, *markers.endings, *markers.first_ids}

        def is_typed(at: int) -> bool:
            if text.ids[at] not in of_turns:
                return not (text.ids[at] in markers.own_ids or has_media)
            opens_again = (
                text.ids[at] in markers.first_ids and at > start and text.is_control(at - 1)
            )
            return not opens_again and (text.leads_to_words(at, end) or at == end - 1)

        return list(filter(is_typed, found))
