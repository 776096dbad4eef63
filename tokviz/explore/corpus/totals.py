"""What one tokenizer makes of the documents of one file, summed up as they stream by."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from tokviz.core.characters import (
    SPACE,
    CharacterTable,
    Flags,
    bounds_of,
    covered,
    distinct_characters,
    has_accent,
    is_space,
)
from tokviz.core.round_trip import REASONS, WHITE_SPACE, reasons_for
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.inputs.documents import Documents

_PERCENTILES = (50, 90, 99, 100)
# A normalizer may delete these, after which offsets slip.
_is_unusual_space = CharacterTable.matching(r"[\x0b\x0c\x85\u2028\u2029]")


@dataclass
class Totals:
    tokenizer: Tokenizer
    characters: int = 0
    bytes: int = 0
    lost_chars: int = 0
    changed_chars: int = 0
    loses_accents: bool = False
    lengths: Counter[int] = field(default_factory=Counter)
    alphabet: set[str] = field(default_factory=set)
    """The distinct characters, and two spaces in a row if they occur."""

    def add(self, texts: list[str], size: int) -> None:
        """`size` is that of all the texts as UTF-8."""
        backend = self.tokenizer.backend
        rows, whole = backend.encode(texts), "".join(texts)
        self.lengths.update(map(len, rows))
        self.characters += len(whole)
        self.bytes += size
        self.alphabet |= distinct_characters(whole)
        if any("  " in text for text in texts):
            self.alphabet.add("  ")

        # Spans are slow to find, and only some documents need them.
        bounds = bounds_of(map(len, texts))

        def count_in_each(flags: Flags) -> Any:
            return np.diff(np.searchsorted(np.flatnonzero(flags), bounds))

        stripped = count_in_each(self.tokenizer.strips(whole))
        unknown = backend.unknown_id
        has_unknown = np.array([unknown is not None and unknown in ids for ids in rows])
        is_tricky = count_in_each(self.tokenizer.drops(whole)) > 0
        is_tricky |= has_unknown & (count_in_each(_is_unusual_space(whole)) > 0)
        if accented := {at for at, token in backend.added.items() if not token.content.isascii()}:
            is_tricky |= [not accented.isdisjoint(ids) for ids in rows]
        if unknown is not None:
            is_tricky |= [self.tokenizer.piece(unknown) in text for text in texts]
        self.changed_chars += int(stripped[~is_tricky & ~has_unknown].sum())
        if with_unknown := list(compress(texts, has_unknown & ~is_tricky)):
            self._add_unknown(with_unknown)
        for text in compress(texts, is_tricky):
            result = tokenize(self.tokenizer, text)
            self._count(text, result.lost, result.stripped)

    def _add_unknown(self, texts: list[str]) -> None:
        """For documents whose offsets need no correction, so that all can be done at once."""
        backend, whole = self.tokenizer.backend, "".join(texts)
        rows, offsets = zip(*backend.encode_with_offsets(texts), strict=True)
        shifts = np.repeat(bounds_of(map(len, texts))[:-1], list(map(len, rows)))
        is_unknown = np.concatenate(rows) == backend.unknown_id
        starts, ends = (np.concatenate([own[side] for own in offsets]) + shifts for side in (0, 1))
        lost = covered(len(whole), starts[is_unknown], ends[is_unknown]) & ~is_space(whole)
        self._count(whole, lost, self.tokenizer.strips(whole) & ~lost)

    def _count(self, text: str, lost: Flags, stripped: Flags) -> None:
        self.lost_chars += int(lost.sum())
        self.changed_chars += int(stripped.sum())
        self.loses_accents |= bool((lost & has_accent(text)).any())

    def _changes(self) -> str:
        """What decoding changes, found by trying each distinct character between two letters."""
        backend = self.tokenizer.backend
        probes = [f"a{letter}a" for letter in self.alphabet]
        found: set[str] = set()
        for probe, ids in zip(probes, backend.encode(probes), strict=True):
            is_lost = backend.unknown_id in ids or self.tokenizer.drops(probe).any()
            if not is_lost and (decoded := backend.decode(ids)) != probe:
                reasons = set(reasons_for(probe, decoded))
                # A decoder spaces a comma by its neighbours, and these are not the real ones.
                found |= reasons if SPACE.search(probe) else reasons - {WHITE_SPACE}
        return ", ".join(reason for reason in REASONS if reason in found)

    def row(self, documents: Documents) -> dict[str, Any]:
        sizes = sorted(self.lengths)
        running = np.cumsum([self.lengths[size] for size in sizes])
        tokens, count = sum(size * self.lengths[size] for size in sizes), self.lengths.total()
        percentiles = {
            f"tokens_p{percent}": sizes[np.searchsorted(running, count * percent / 100)]
            if sizes
            else 0
            for percent in _PERCENTILES
        }
        return {
            "tokenizer": self.tokenizer.name,
            "file": documents.name,
            "documents": count,
            "characters": self.characters,
            "bytes": self.bytes,
            "tokens": tokens,
            "lost_chars": self.lost_chars,
            "changed_chars": self.changed_chars,
            "changes": self._changes(),
            "lost_share": self.lost_chars / (self.characters or np.nan),
            "characters_per_token": self.characters / (tokens or np.nan),
            "bytes_per_token": self.bytes / (tokens or np.nan),
            **percentiles,
            "keeps_accents": not self.changed_chars and not self.loses_accents,
            "column": documents.column,
            "skipped": documents.skipped,
        }
