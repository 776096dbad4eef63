"""The one result type: a text and its tokens."""

import re
from dataclasses import dataclass

import numpy as np

from tokviz import settings
from tokviz.core.align import encode_and_align
from tokviz.core.backends.rust import RustBackend
from tokviz.core.characters import Flags, Ints, covered, is_letter, is_space, runs, utf8
from tokviz.core.kinds import Kind, Kinds, kinds_of
from tokviz.core.pieces import readable
from tokviz.core.round_trip import Change, find_changes
from tokviz.core.rules import RULES
from tokviz.core.segments import Segments
from tokviz.core.sequence import TokenSequence, TypedControl, known_max_length
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Picture, View, entries
from tokviz.errors import check_type
from tokviz.findings import Finding, Span, run
from tokviz.lazy import cached_property
from tokviz.reader import for_reader
from tokviz.wording import plural

_PREVIEW = 12  # tokens
_OFFSETS_TRIED = 20_000  # characters, as it takes a second encoding
_OPENS_A_TURN = re.compile(r"(?is).{0,80}?(system|user|developer|\[INST])")


@dataclass(frozen=True, eq=False, repr=False)
class Tokenization(TokenSequence):
    """A text and its tokens, as columns. Everything else is worked out on first use."""

    tokenizer: Tokenizer
    text: str
    id_array: Ints
    starts: Ints
    ends: Ints
    kinds: Kinds
    add_special_tokens: bool = False
    split_special_tokens: bool | None = None
    is_encoded: bool = True

    def __len__(self) -> int:
        return len(self.id_array)

    @property
    def size(self) -> int:
        """A measure of how much work there is in it."""
        return max(len(self.text), len(self))

    @cached_property
    def ids(self) -> list[int]:
        ids: list[int] = self.id_array.tolist()
        return ids

    @cached_property
    def segments(self) -> Segments:
        return Segments(self.text, self.starts, self.ends)

    @cached_property
    def _words_and_types(self) -> tuple[list[int | None], list[int]]:
        backend = self.tokenizer.rust("give word IDs")
        encoding = backend.encode_inputs(
            self.text, None, self.add_special_tokens, self.split_special_tokens
        )
        return encoding.word_ids, encoding.type_ids

    @property
    def word_ids(self) -> list[int | None]:
        """As in transformers. In a pair they start again at 0, so read them with `sequence_ids`."""
        return self._words_and_types[0]

    @property
    def type_ids(self) -> list[int]:
        if not isinstance(self.tokenizer.backend, RustBackend):
            return [0] * len(self)
        return self._words_and_types[1]

    @property
    def sequence_ids(self) -> list[int | None]:
        """0 or 1 for the text that a token comes from, and None for one that was inserted."""
        return [None if kind == Kind.INSERTED else 0 for kind in self.kinds.tolist()]

    def span_of(self, position: int) -> Span:
        return int(self.starts[position]), int(self.ends[position])

    def characters_in(self, *kinds: Kind) -> Flags:
        """Which characters belong to a token of one of these kinds."""
        chosen = np.isin(self.kinds, kinds)
        return covered(len(self.text), self.starts[chosen], self.ends[chosen])

    @cached_property
    def lost(self) -> Flags:
        """Which characters, white space aside, became the unknown token or were dropped."""
        if not self.is_encoded:
            return np.zeros(len(self.text), bool)
        dropped = self._outside_added_tokens(self.tokenizer.drops(self.text))
        return dropped | (self.characters_in(Kind.UNKNOWN) & ~is_space(self.text))

    @cached_property
    def stripped(self) -> Flags:
        """Which characters are not lost, but reach the model without their accent."""
        return self._outside_added_tokens(self.tokenizer.strips(self.text)) & ~self.lost

    def _outside_added_tokens(self, flags: Flags) -> Flags:
        """An added token may keep a character that the rest of the tokenizer would not."""
        if flags.any():
            for index in np.flatnonzero(np.isin(self.kinds, [Kind.ADDED, Kind.SPECIAL])):
                span = slice(self.starts[index], self.ends[index])
                piece = self.tokenizer.piece(self.ids[index])
                flags[span] &= np.array(
                    [character not in piece for character in self.text[span]], bool
                )
        return flags

    @cached_property
    def lost_chars(self) -> int:
        return int(self.lost.sum())

    @cached_property
    def decoded(self) -> str:
        """What the IDs decode to, without the tokens that the tokenizer inserted."""
        return self.tokenizer.backend.decode(self.id_array[self.kinds != Kind.INSERTED].tolist())

    @cached_property
    def changes(self) -> list[Change]:
        """Where `decoded` differs from the text."""
        return find_changes(self)

    @cached_property
    def published(self) -> "Tokenization | None":
        """What tokenizer.json, as published, makes of the text, if its IDs are different."""
        if self.tokenizer.published is None or not self.is_encoded:
            return None
        other, split = self.tokenizer.published.tokenizer, self.split_special_tokens
        (ids,) = other.backend.encode([self.text], split_special=split)
        prefix, suffix = other.inserted_around(ids) if self.add_special_tokens else ((), ())
        if [*prefix, *ids, *suffix] == self.ids:  # the usual case, which needs no spans
            return None
        return tokenize_text(other, self.text, self.add_special_tokens, split)

    @property
    def tokens(self) -> "Tokenization":
        return self

    @property
    def published_ids(self) -> list[int] | None:
        return None if self.published is None else self.published.ids

    @property
    def overlong(self) -> list[range]:
        return [range(len(self))] if len(self) > known_max_length(self.tokenizer) else []

    @property
    def outside_the_offsets(self) -> list[Span] | None:
        backend, text = self.tokenizer.backend, self.text[:_OFFSETS_TRIED]
        if not (isinstance(backend, RustBackend) and self.is_encoded and text):
            return None
        [(_, (starts, ends, _))] = backend.encode_with_offsets([text], trimmed=True)
        return runs(is_letter(text) & ~covered(len(text), starts, ends) & ~self.lost[: len(text)])

    @cached_property
    def is_a_prompt(self) -> bool:
        """Whether it is in the format of the chat template, whose markers it then needs."""
        tokenizer, templates = self.tokenizer, "".join(self.tokenizer.chat_templates.values())
        positions = np.flatnonzero(self.kinds == Kind.SPECIAL)
        if not templates or len(positions) < 2 or self.text[: self.starts[positions[0]]].strip():
            return False
        typed = set(map(tokenizer.piece, self.id_array[positions].tolist()))
        markers = {piece for piece in typed if piece in templates}
        by_role = {token for role, token in tokenizer.roles.items() if role in templates}
        return typed <= markers | by_role and bool(_OPENS_A_TURN.match(self.text))

    @property
    def typed_controls(self) -> list[TypedControl]:
        if not len(positions := np.flatnonzero(self.kinds == Kind.SPECIAL)) or self.is_a_prompt:
            return []
        ids = list(dict.fromkeys(self.id_array[positions].tolist()))
        how = for_reader(
            python="pass split_special_tokens=True",
            command="encode it with --split-special-tokens",
            page="turn “Typed special tokens are text” on",
        )
        fix = f"If it is meant as plain text, {how}."
        if self.split_special_tokens:
            fix = "This tokenizer cannot split it, so remove it from text that you do not trust."
        pieces, place = list(map(self.tokenizer.piece, ids)), self.place_at(int(positions[0]))
        return [
            TypedControl(pieces, place, fix, ids == [self.tokenizer.role_ids.get("mask_token")])
        ]

    @cached_property
    def findings(self) -> list[Finding]:
        return run(RULES, self).findings

    def view(self) -> View:
        first = self.tokenizer.token_bytes(self.id_array[:_PREVIEW].tolist())
        preview = "│".join(map(readable, first)) + ("│…" if len(self) > _PREVIEW else "")
        headline = f"{plural(len(self), 'token')} for {plural(len(self.text), 'character')}"
        headline += ", a prompt in its chat template's format" * self.is_a_prompt
        return View(headline, entries(self.findings), [Picture(self)], preview)


def check_text_size(text: str, subject: str = "The text") -> None:
    check_type(text, str, subject, "Give one str")
    size = len(text) if len(text) > settings.TEXT_BYTES.value else len(utf8(text))
    settings.TEXT_BYTES.check(size, subject, "Use a shorter text")


def tokenize_text(
    tok: Tokenizer, text: str, add_special_tokens: bool, split_special_tokens: bool | None
) -> Tokenization:
    check_text_size(text)
    ids, (starts, ends, _) = encode_and_align(tok, text, split_special=split_special_tokens)
    id_array = np.array(ids, np.int64)
    kinds = kinds_of(tok, id_array)
    for index in np.flatnonzero(id_array == tok.backend.unknown_id).tolist():
        was_typed = text[starts[index] : ends[index]].strip() == tok.piece(ids[index])
        kinds[index] = Kind.SPECIAL if was_typed else Kind.UNKNOWN

    prefix, suffix = tok.inserted_around(ids) if add_special_tokens else ((), ())
    around = len(prefix), len(suffix)
    return Tokenization(
        tok,
        text,
        np.concatenate([np.array(prefix, np.int64), id_array, np.array(suffix, np.int64)]),
        np.pad(starts, around, constant_values=(0, len(text))),
        np.pad(ends, around, constant_values=(0, len(text))),
        np.pad(kinds, around, constant_values=Kind.INSERTED),
        add_special_tokens,
        split_special_tokens,
    )
