"""What a trainer is given for one row: sequences of IDs, each with its loss mask."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokviz.analysis.batches.check import BatchRow
from tokviz.analysis.batches.labels import Task, Use
from tokviz.chat.render import Chat
from tokviz.core.characters import shared_start
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.datasets.shapes import Text
from tokviz.lazy import cached_property


@dataclass(frozen=True, eq=False)
class TextSequence:
    """A prompt and a completion as strings, tokenized as TRL does it."""

    tokenizer: Tokenizer
    example: Text
    text: str
    own_ids: list[int]
    """Those of `text`, without what the tokenizer adds around it."""
    prompt_ids: list[int]

    @cached_property
    def ids(self) -> list[int]:
        prefix, suffix = self.tokenizer.inserted_around(self.own_ids)
        return [*prefix, *self.own_ids, *suffix]

    @cached_property
    def shared(self) -> int:
        """How many tokens of the prompt alone the whole text has too."""
        return shared_start(np.array(self.prompt_ids), np.array(self.own_ids))

    @property
    def mask(self) -> list[int]:
        start = len(self.tokenizer.prefix_ids) + self.shared if self.example.prompt else 0
        return [0] * start + [1] * (len(self.ids) - start)

    @cached_property
    def tokens(self) -> Tokenization:
        return tokenize(self.tokenizer, self.text)


def tokenized_texts(tokenizer: Tokenizer, examples: list[Text]) -> list[TextSequence]:
    eos = tokenizer.roles.get("eos_token", "")
    texts = [each.prompt + each.completion.removesuffix(eos) + eos for each in examples]
    encode = tokenizer.backend.encode
    columns = examples, texts, encode(texts), encode([each.prompt for each in examples])
    return [TextSequence(tokenizer, *each) for each in zip(*columns, strict=True)]


class Sequence(NamedTuple):
    part: str
    """Either "chosen" or "rejected", or empty."""
    result: Chat | TextSequence | BatchRow

    @property
    def mask(self) -> list[int] | None:
        """None if it cannot be determined."""
        if isinstance(self.result, Chat):
            return self.result.assistant_mask
        if isinstance(self.result, TextSequence):
            return self.result.mask
        uses = self.result.uses
        if uses is None or self.result.task == Task.SOURCE or self.result.sample.labels is None:
            return None
        mask: list[int] = (uses <= Use.OTHER_LABEL).astype(int).tolist()
        return mask
