"""What each added token does to a text: where it matches, what it saves and what it harms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from rapidfuzz.distance import Indel
from tokenizers import AddedToken

from tokviz.core.adding import add_tokens
from tokviz.core.characters import Flags, Ints, inside_words
from tokviz.core.kinds import Kind
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.explore.added.savings import saving_of_each_match
from tokviz.findings import Span
from tokviz.lazy import cached_property

_REACH = 30
_MOST_CONTEXTS = 200


@dataclass(frozen=True)
class Effects:
    tokens: list[AddedToken]
    before: Tokenization
    after: Tokenization

    @classmethod
    def of(cls, base: Tokenizer, tokens: list[AddedToken], text: str) -> Self:
        return cls(tokens, tokenize(base, text), tokenize(add_tokens(base, tokens), text))

    @cached_property
    def ids(self) -> dict[str, int]:
        added = {token.content: at for at, token in self.after.tokenizer.backend.added.items()}
        return {token.content: added[token.content] for token in self.tokens}

    @cached_property
    def positions(self) -> Ints:
        """Those of the tokens in `after` that are matches. The model may give an old ID too."""
        after = self.after
        return np.flatnonzero(
            np.isin(after.id_array, list(self.ids.values())) & (after.kinds != Kind.INSERTED)
        )

    @cached_property
    def _matches(self) -> dict[int, list[Span]]:
        found: dict[int, list[Span]] = {token_id: [] for token_id in self.ids.values()}
        columns = (self.after.id_array, self.after.starts, self.after.ends)
        for token_id, start, end in zip(
            *(column[self.positions].tolist() for column in columns), strict=True
        ):
            found[token_id].append((start, end))
        return found

    def matches(self, token: AddedToken) -> list[Span]:
        return self._matches[self.ids[token.content]]

    @cached_property
    def savings(self) -> dict[str, int]:
        """How many tokens each one saves. They sum to the change in the whole count."""
        after = self.after
        if not len(self.positions):
            return dict.fromkeys(self.ids, 0)
        shares = saving_of_each_match(self.before, after, self.positions)
        totals = np.bincount(after.id_array[self.positions], shares, max(self.ids.values()) + 1)
        return {content: int(totals[token_id]) for content, token_id in self.ids.items()}

    @cached_property
    def _inside_words(self) -> Flags:
        return inside_words(self.after.text)

    def _cuts_a_word(self, span: Span) -> bool:
        return bool(self._inside_words[span[0]] or self._inside_words[span[1]])

    def word_around(self, span: Span) -> str:
        start, end = span
        while self._inside_words[start] and span[0] - start < _REACH:
            start -= 1
        while self._inside_words[end] and end - span[1] < _REACH:
            end += 1
        return self.after.text[start:end]

    def context(self, span: Span) -> str:
        """The span with the words on each side of it."""
        text = self.after.text
        first = max(span[0] - _REACH, 0)
        last = text.find(" ", span[1] + 1, span[1] + _REACH)
        start = text.rfind(" ", first, max(span[0] - 1, 0)) + 1 or first
        return text[start : last if last >= 0 else span[1] + _REACH]

    def cuts(self, token: AddedToken) -> list[Span]:
        """A character that took several byte tokens cuts nothing that was whole."""
        if self.before.tokenizer.splits_into_bytes(token.content.removeprefix(" ")):
            return []
        return list(filter(self._cuts_a_word, self.matches(token)))

    @cached_property
    def _lowered(self) -> str:
        return self.after.text.replace("İ", "i").lower()  # the one letter that would grow

    @cached_property
    def _is_taken(self) -> Flags:
        return self.after.characters_in(Kind.ADDED, Kind.SPECIAL)

    def misses(self, token: AddedToken) -> Iterator[Span]:
        """Where it stands in the text, in any casing, and no added token took it."""
        text, wanted = self.after.text, token.content.replace("İ", "i").lower()
        lead, size = len(wanted) - len(wanted.lstrip()), len(wanted)
        start = self._lowered.find(wanted)
        while start >= 0:
            span = start, start + size
            is_meant = not self._cuts_a_word(span) or (
                not token.single_word and text.startswith(token.content, start)
            )
            if is_meant and not self._is_taken[start + lead % size : start + size].all():
                yield span
            start = self._lowered.find(wanted, start + size)

    def decode_changes(self, token: AddedToken) -> Iterator[tuple[Span, str]]:
        """Where decoding now differs from the text in a new way, and what it gives there."""
        if self.after.decoded in (self.before.decoded, self.after.text):
            return
        text = self.after.text
        # What decoders do depends on the characters next to the token, so each pair is tried once.
        kinds = {
            (text[start - 1 : start], text[end : end + 2]): (start, end)
            for start, end in reversed(self.matches(token))
        }
        spans = sorted(kinds.values())[:_MOST_CONTEXTS]
        contexts = list(map(self.context, spans))
        old, new = (
            map(backend.decode, backend.encode(contexts))
            for backend in (self.before.tokenizer.backend, self.after.tokenizer.backend)
        )
        unknown_id = self.before.tokenizer.backend.unknown_id
        unknown = "" if unknown_id is None else self.before.tokenizer.piece(unknown_id)
        for span, context, was, now in zip(spans, contexts, old, new, strict=True):
            if _has_new_difference(*(text.replace(unknown, "") for text in (context, was, now))):
                yield span, now


def _has_new_difference(text: str, was: str, now: str) -> bool:
    """If `now` only undoes some changes of `was`, it lies on a shortest way from there to `text`.

    From `leak` to `leżak` is one edit, but by way of `leż ak` it is three.
    """
    return Indel.distance(was, now) + Indel.distance(now, text) > Indel.distance(was, text)
