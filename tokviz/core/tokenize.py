"""`tokenize`: a text, a pair of texts or lists of words, whole or truncated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tokviz.core.characters import Flags, Ints, bounds_of
from tokviz.core.kinds import Kind
from tokviz.core.objects import as_tokenizer
from tokviz.core.round_trip import Change
from tokviz.core.tokenization import Tokenization, check_text_size, tokenize_text
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.findings import Place, Span
from tokviz.lazy import cached_property
from tokviz.wording import line_and_column

Words = str | list[str]

TRUNCATIONS = ("longest_first", "only_second")


class Inputs(NamedTuple):
    text: Words
    pair: Words | None
    max_length: int | None
    truncation: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Composite(Tokenization):
    """Its text is the first and then the second, each with a space between its words."""

    inputs: Inputs
    encoding: Any
    parts: list[tuple[int, Tokenization]]
    """Each text or word on its own and uncut, with its start in the whole text."""
    cut_spans: list[Span]
    second_start: int

    def place_of(self, span: Span) -> Place:
        """Lines and columns count from the start of each text."""
        if self.inputs.pair is None or span[0] < self.second_start:
            return super().place_of(span)
        words = line_and_column(self.text[self.second_start :], span[0] - self.second_start)
        return Place(f"the second text, {words}", span)

    @property
    def word_ids(self) -> list[int | None]:
        return list(self.encoding.word_ids)

    @property
    def type_ids(self) -> list[int]:
        return list(self.encoding.type_ids)

    @property
    def sequence_ids(self) -> list[int | None]:
        return list(self.encoding.sequence_ids)

    @property
    def cuts(self) -> list[Span]:
        return self.cut_spans

    @property
    def outside_the_offsets(self) -> list[Span] | None:
        if self.inputs.pair is None and not isinstance(self.inputs.text, str):
            return None
        found = ((at, part.outside_the_offsets or []) for at, part in self.parts[:2])
        return [(at + start, at + end) for at, spans in found for start, end in spans]

    @cached_property
    def lost(self) -> Flags:
        lost = np.zeros(len(self.text), bool)
        for start, part in self.parts:
            lost[start : start + len(part.text)] = part.lost
        for start, end in self.cuts:
            lost[start:end] = False
        return lost

    @cached_property
    def changes(self) -> list[Change]:
        return [
            change._replace(start=start + change.start, end=start + change.end)
            for start, part in self.parts
            for change in part.changes
        ]

    @cached_property
    def published(self) -> Tokenization | None:
        if self.tokenizer.published is None:
            return None
        options = self.add_special_tokens, self.split_special_tokens
        other = _composite(self.tokenizer.published.tokenizer, self.inputs, *options)
        return None if other.ids == self.ids else other


def tokenize(
    tok: Tokenizer,
    text: str | Sequence[str],
    *,
    add_special_tokens: bool = True,
    split_special_tokens: bool | None = None,
    pair: str | Sequence[str] | None = None,
    max_length: int | None = None,
    truncation: str = "longest_first",
) -> Tokenization:
    """The IDs that transformers gives, with the place of each token in the text.

    A list is of words, as with `is_split_into_words`. `max_length` truncates the longer text first,
    or with `truncation="only_second"` the second alone, as question answering does.
    Unless `split_special_tokens` is given, it is what the tokenizer's config says.

    >>> tokenize(load("openai-community/gpt2"), "Hello").ids
    [15496]
    """
    tok = as_tokenizer(tok)
    if truncation not in TRUNCATIONS:
        raise TokvizError(
            f"truncation is {truncation!r}. Give {' or '.join(map(repr, TRUNCATIONS))}."
        )
    if pair == "":  # as in transformers
        pair = None
    if pair is None and max_length is None and not isinstance(text, list | tuple):
        return tokenize_text(tok, _checked(text), add_special_tokens, split_special_tokens)
    inputs = Inputs(
        _checked(text),
        None if pair is None else _checked(pair),
        tok.with_max_length(max_length).max_length if max_length is not None else None,
        TRUNCATIONS[0] if pair is None else truncation,
    )
    if inputs.pair is not None and isinstance(inputs.text, str) != isinstance(inputs.pair, str):
        raise TokvizError("One of the pair is a text, and one a list of words. Give two of a kind.")
    return _composite(tok, inputs, add_special_tokens, split_special_tokens)


def _checked(text: Any) -> Any:
    if not isinstance(text, list | tuple):
        check_text_size(text)
        return text
    for word in text:
        check_text_size(word, "A word")
    return list(text)


def _composite(
    tok: Tokenizer, inputs: Inputs, add_special: bool, split_special: bool | None
) -> Composite:
    backend = tok.rust("take pairs, words or a maximum length")
    sequences = [
        [given] if isinstance(given, str) else given for given in inputs[:2] if given is not None
    ]
    texts = [" ".join(words) for words in sequences]
    check_text_size("".join(texts))
    side = str(tok.saved_settings.get("truncation_side") or "right")
    truncation = None if inputs.max_length is None else (inputs.max_length, side, inputs.truncation)
    if truncation and add_special:
        inserted = backend.pipeline.num_special_tokens_to_add(inputs.pair is not None)
        if truncation[0] < inserted + len(sequences):
            raise TokvizError(
                f"A maximum length of {truncation[0]} leaves no room beside the {inserted} tokens "
                f"that the tokenizer adds. Give at least {inserted + len(sequences)}."
            )
    if truncation and inputs.truncation == "only_second":
        needed = (
            len(
                backend.encode_inputs(
                    inputs.text, inputs.pair and inputs.pair[:0], add_special, split_special
                )
            )
            + 1
        )
        if truncation[0] < needed:
            raise TokvizError(
                f"The first text fills the maximum length of {truncation[0]:,}, so cutting the "
                f"second is not enough. Give at least {needed:,}, or truncate both."
            )
    encoding = backend.encode_inputs(
        inputs.text, inputs.pair, add_special, split_special, truncation
    )

    owners = np.array(
        [-1 if sequence is None else sequence for sequence in encoding.sequence_ids], np.int64
    )
    edges = bounds_of(map(len, texts)).tolist()
    # An inserted token stands before the first text, between the two, or after the last.
    last_text = np.maximum.accumulate(owners) if len(owners) else owners
    starts: Ints = np.array(edges)[last_text + 1]
    ends, kinds = starts.copy(), np.full(len(owners), Kind.INSERTED, np.uint8)
    parts, cuts = [], []
    for number, words in enumerate(sequences):
        offsets = (edges[number] + bounds_of(len(word) + 1 for word in words)).tolist()
        own = [
            (at, tokenize_text(tok, word, False, split_special))
            for at, word in zip(offsets, words, strict=False)
        ]
        parts += own
        if not own:
            continue
        all_starts = np.concatenate([at + part.starts for at, part in own])
        all_ends = np.concatenate([at + part.ends for at, part in own])
        places = np.flatnonzero(owners == number)
        removed = len(all_starts) - len(places)
        kept = slice(removed, None) if side == "left" else slice(len(places))
        starts[places], ends[places] = all_starts[kept], all_ends[kept]
        kinds[places] = np.concatenate([part.kinds for _, part in own])[kept]
        if removed and side == "left":
            cuts.append((edges[number], int(all_ends[removed - 1])))
        elif removed:
            cuts.append((int(all_starts[len(places)]), edges[number + 1]))
    return Composite(
        tok,
        "".join(texts),
        np.array(encoding.ids, np.int64),
        starts,
        ends,
        kinds,
        add_special,
        split_special,
        inputs=inputs,
        encoding=encoding,
        parts=parts,
        cut_spans=cuts,
        second_start=edges[1],
    )
