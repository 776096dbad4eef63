"""`diff_tokenizers`: what changed between two tokenizers, and whether their IDs did."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, filterfalse
from typing import Any, NamedTuple

from tokviz.chat.trials import exchange
from tokviz.core.backends.rust import RustBackend
from tokviz.core.published import PUBLISHED, plain_disagreement
from tokviz.core.tokenization import check_text_size
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Checked, Picture, View, side_by_side
from tokviz.findings import Report, run
from tokviz.lazy import cached_property
from tokviz.models.diff_rules import RULES
from tokviz.models.differences import DifferingText, as_published, first_difference, probes_for
from tokviz.models.vocabulary_texts import model_changes
from tokviz.sources.engines import TRANSFORMERS
from tokviz.sources.gguf.pipeline import LLAMA_CPP
from tokviz.sources.resolve import load
from tokviz.wording import quote

_GGUF_PADDING = re.compile(r"\[PAD\d+\]")


class Changes(NamedTuple):
    """Each is a list of tokens with their IDs in A and in B."""

    added: list[tuple[str, None, int]]
    removed: list[tuple[str, int, None]]
    moved: list[tuple[str, int, int]]


class Attempt(NamedTuple):
    """The search for a difference, under one pair of engines."""

    a: Tokenizer
    b: Tokenizer
    difference: DifferingText | None = None
    texts: int = 0
    model_parts: Sequence[str] = ()
    follows: str = ""
    """Which of A's engines B agrees with, if it has two."""


@dataclass(frozen=True, eq=False, repr=False)
class TokenizerDiff(Checked):
    a: Tokenizer
    b: Tokenizer
    own_texts: Sequence[str] = ()
    names: tuple[str, str] = ("A", "B")
    """What the findings call them."""
    is_made_from_a: bool = False

    @cached_property
    def attempt(self) -> Attempt:
        """Trainers run transformers and many servers run tokenizer.json, so both must agree."""
        a, b = self.a, self.b
        if not (a.can_encode and b.can_encode):
            return Attempt(a, b)
        a = _as_in_a_chat(a, b) if b.gguf_file and not a.gguf_file else a
        pairs, as_files = [(a, b)], (as_published(a), as_published(b))
        if LLAMA_CPP in (a.origin.engine, b.origin.engine):
            pairs.insert(0, as_files)  # that is what llama.cpp's converter reads
        elif all(PUBLISHED in side.engines and not side.origin.added for side in (a, b)):
            pairs.append(as_files)
        # Where A's own engines differ, what is made from it can follow only one of them.
        is_made = self.is_made_from_a or self.is_conversion
        if is_made and a.published and not plain_disagreement(a):
            for side in (a, as_files[0]):
                followed = self._every([(side, b), (side, as_files[1])])
                if not followed.difference:
                    return followed._replace(follows=side.origin.engine or TRANSFORMERS)
        return self._every(pairs)

    def _every(self, pairs: Iterable[tuple[Tokenizer, Tokenizer]]) -> Attempt:
        attempts = []
        for pair in dict.fromkeys(pairs):
            attempts.append(self._search(*pair))
            if attempts[-1].difference:
                return attempts[-1]
        return max(attempts, key=lambda attempt: len(attempt.model_parts))

    def _search(self, a: Tokenizer, b: Tokenizer) -> Attempt:
        parts, from_tokens = model_changes(a, b)
        if from_tokens:  # a token that was added on purpose is no difference in the model
            added = {token.content for side in (a, b) for token in side.backend.added.values()}
            new = [token for token, *_ in self.changes.added if token in added]
            is_new = re.compile("|".join(map(re.escape, new)) or "(?!)", re.IGNORECASE).search
            from_tokens = filterfalse(is_new, from_tokens)
        texts, tried = chain(self.own_texts, probes_for(a, b), from_tokens), count()
        difference = first_difference(a, b, (text for text, _ in zip(texts, tried, strict=False)))
        return Attempt(a, b, difference, next(tried), parts)

    @property
    def compared(self) -> tuple[Tokenizer, Tokenizer]:
        """A and B under the engines that gave the verdict."""
        return self.attempt[:2]

    @property
    def difference(self) -> DifferingText | None:
        return self.attempt.difference

    @cached_property
    def pictures(self) -> list[Picture]:
        """Both tokenizations of the text on which they differ."""
        if self.difference is None:
            return []
        return side_by_side(
            [tokenize(side, self.difference.text) for side in self.compared], self.names
        )

    def view(self) -> View:
        return View.of(self.report, self.pictures)

    @property
    def same_ids(self) -> bool | None:
        """On the texts tried. None if one of the two cannot tokenize."""
        return self.difference is None if self.a.can_encode and self.b.can_encode else None

    @property
    def engines(self) -> tuple[str, str]:
        a, b = (side.origin.engine or TRANSFORMERS for side in self.compared)
        return a, b

    @cached_property
    def changes(self) -> Changes:
        ours, theirs = _vocabulary(self.a), _vocabulary(self.b)
        different = sorted(ours.items() ^ theirs.items(), key=lambda item: item[1])
        tokens = [token for token in dict(different) if not _GGUF_PADDING.fullmatch(token)]
        return Changes(
            [(token, None, theirs[token]) for token in tokens if token not in ours],
            [(token, ours[token], None) for token in tokens if token not in theirs],
            [
                (token, ours[token], theirs[token])
                for token in tokens
                if token in ours and token in theirs
            ],
        )

    @property
    def is_conversion(self) -> bool:
        """Whether B is a GGUF that may have been converted from A itself."""
        a, b = self.a, self.b
        has_the_template = a.chat_templates or not b.chat_templates
        return bool(b.gguf_file and not a.gguf_file and has_the_template and not any(self.changes))

    @cached_property
    def report(self) -> Report:
        same = f"The IDs are the same on the {self.attempt.texts:,} texts tried."
        ids = {True: [same], False: ["The IDs differ."], None: []}[self.same_ids]
        (a, b), (ours, theirs) = self.names, self.engines
        engines = ours if ours == theirs else f"{ours} for {a}, and {theirs} for {b}"
        if self.b.gguf_file and not (self.a.gguf_file or self.is_conversion):
            ids = [*ids, f"No edit is taken from {a}, as the GGUF was not converted from it."]
        return Report(
            f"{self.b.name} ({b}), compared with {self.a.name} ({a})",
            run(RULES, self),
            details=[*ids, f"The engine was {engines}."],
            notices=[*self.a.notices, *self.b.notices, *self._which_it_follows()],
        )

    def _which_it_follows(self) -> Iterator[str]:
        a, (engine, (first, second)) = self.a, (self.attempt.follows, self.names)
        if engine and (found := first_difference(a, as_published(a), probes_for(a, a))):
            yield (
                f"transformers and tokenizer.json split {quote(found.text)} differently in "
                f"{first}, and {second} follows {engine}. That is right if it was trained so. To "
                "be sure, compare it with the tokenizer that the run saved."
            )


def _as_in_a_chat(tokenizer: Tokenizer, gguf: Tokenizer) -> Tokenizer:
    """llama.cpp adds its BOS to a chat too, unless the template has written one."""
    has_bos = tokenizer.prefix_ids or gguf.prefix_ids
    if not (chat := exchange(tokenizer) if has_bos and tokenizer.chat_templates else None):
        return tokenizer
    prefix = has_bos[:1] if chat.ids[:1] == list(has_bos[:1]) else ()
    published = tokenizer.published
    return replace(
        tokenizer,
        prefix_ids=prefix,
        published=published
        and published._replace(tokenizer=replace(published.tokenizer, prefix_ids=prefix)),
    )


def _vocabulary(tokenizer: Tokenizer) -> dict[str, int]:
    backend = tokenizer.backend
    if isinstance(backend, RustBackend):
        return dict(backend.pipeline.get_vocab())
    return {tokenizer.piece(token_id): token_id for token_id in backend.vocabulary()}


def diff_tokenizers(a: Any, b: Any, *, texts: str | Iterable[str] = ()) -> TokenizerDiff:
    """Each is a tokenizer or a source. `texts` are tried before the built-in ones."""
    own = (texts,) if isinstance(texts, str) else tuple(texts)
    for text in own:
        check_text_size(text)
    return TokenizerDiff(load(a), load(b), own)


def since_the_base(base: Tokenizer, model: Tokenizer, texts: Sequence[str] = ()) -> TokenizerDiff:
    return replace(
        diff_tokenizers(base, model, texts=texts),
        names=("the base", "the checkpoint"),
        is_made_from_a=True,
    )
