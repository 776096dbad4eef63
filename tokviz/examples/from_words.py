"""An example from what an encoder reads at once: a text, a pair of texts, or words with tags."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.dialogues import Turn
from tokviz.examples.example import Example
from tokviz.examples.labels import Task
from tokviz.lazy import cached_property


class Words(NamedTuple):
    text: str | list[str]
    pair: str | None = None
    tags: list[Any] | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FromWords(Example):
    words: Words
    tokens: Tokenization

    @property
    def text(self) -> str:
        return self.tokens.text

    @property
    def tag_count(self) -> tuple[int, int] | None:
        return None if self.words.tags is None else (len(self.words.text), len(self.words.tags))

    @property
    def lost_words(self) -> dict[int, str]:
        if isinstance(self.words.text, str):
            return {}
        seen = set(self.tokens.word_ids)
        return {index: word for index, word in enumerate(self.words.text) if index not in seen}

    @cached_property
    def tags(self) -> list[str | None]:
        """A word's tag is on its first piece."""
        if self.words.tags is None:
            return []
        words, name = self.tokens.word_ids, self.tokenizer.label_name
        tags = dict(
            enumerate(name(tag) if isinstance(tag, int) else str(tag) for tag in self.words.tags)
        )
        pairs = zip([None, *words], words, strict=False)
        return [
            None if word is None or word == before else tags.get(word) for before, word in pairs
        ]

    def turns_in(self, document: range) -> list[Turn]:
        texts = [text for text in self.words[:2] if isinstance(text, str)]
        return [Turn("user", text, 0, not text.strip()) for text in texts]


def from_words(tokenizer: Tokenizer, words: Words, name: str = "") -> FromWords:
    tokens = tokenize(tokenizer, words.text, pair=words.pair)
    return FromWords(
        tokenizer=tokenizer,
        ids=tokens.ids,
        task=Task.CLASSES,
        trained=None,
        name=name,
        other_ids=tokens.published_ids,
        words=words,
        tokens=tokens,
    )
