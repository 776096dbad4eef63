"""`diff_tokenizers`: what changed between two tokenizers, and whether their IDs did."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tokviz.analysis.compare.comparison import Comparison
from tokviz.core.backends.rust import RustBackend
from tokviz.core.tokenization import check_text_size
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.drawable import Drawable
from tokviz.findings import Finding
from tokviz.lazy import cached_property
from tokviz.models.diff_rules import RULES
from tokviz.models.differences import Difference, first_difference, probes_for
from tokviz.sources.engines import PUBLISHED, TRANSFORMERS
from tokviz.sources.gguf.pipeline import LLAMA_CPP
from tokviz.sources.resolve import load

_GGUF_PADDING = re.compile(r"\[PAD\d+\]")


class Changes(NamedTuple):
    """Each is a list of tokens with their IDs in A and in B."""

    added: list[tuple[str, None, int]]
    removed: list[tuple[str, int, None]]
    moved: list[tuple[str, int, int]]


@dataclass(frozen=True, eq=False, repr=False)
class TokenizerDiff(Drawable):
    a: Tokenizer
    b: Tokenizer
    own_texts: tuple[str, ...] = ()

    @cached_property
    def texts(self) -> list[str]:
        return [*self.own_texts, *probes_for(self.a, self.b)]

    @cached_property
    def _outcome(self) -> tuple[Tokenizer, Tokenizer, Difference | None]:
        a, b = self.a, self.b
        if not (a.can_encode and b.can_encode):
            return a, b, None
        as_files = _as_published(a), _as_published(b)
        # llama.cpp's converter reads tokenizer.json, so that is what a right GGUF equals.
        if LLAMA_CPP in (a.origin.engine, b.origin.engine):
            return *as_files, first_difference(*as_files, self.texts)
        found = first_difference(a, b, self.texts)
        has_files = PUBLISHED in a.engines and PUBLISHED in b.engines and as_files != (a, b)
        if found is None and has_files and (found := first_difference(*as_files, self.texts)):
            return *as_files, found
        return a, b, found

    @property
    def compared(self) -> tuple[Tokenizer, Tokenizer]:
        """A and B under the engines that gave the verdict."""
        return self._outcome[:2]

    @property
    def difference(self) -> Difference | None:
        return self._outcome[2]

    @cached_property
    def comparison(self) -> Comparison | None:
        """Both tokenizations of the text on which they differ."""
        if self.difference is None:
            return None
        return Comparison(*(tokenize(each, self.difference.text) for each in self.compared))

    @property
    def same_ids(self) -> bool | None:
        """On the texts tried. None if one of the two cannot tokenize."""
        return self.difference is None if self.a.can_encode and self.b.can_encode else None

    @property
    def engines(self) -> tuple[str, str]:
        a, b = (each.origin.engine or TRANSFORMERS for each in self.compared)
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

    @cached_property
    def findings(self) -> list[Finding]:
        return RULES.run(self)


def _as_published(tokenizer: Tokenizer) -> Tokenizer:
    return tokenizer.published.tokenizer if tokenizer.published else tokenizer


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
