"""What a trainer is given for one row: sequences of IDs, each with its loss mask."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokviz.chat.render import Chat
from tokviz.core.characters import shared_start
from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.labels import Task
from tokviz.examples.shapes.encoders import Encoded
from tokviz.examples.shapes.shapes import Text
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
        if self.example.is_prompt:
            return [0] * len(self.ids)
        start = len(self.tokenizer.prefix_ids) + self.shared if self.example.prompt else 0
        return [0] * start + [1] * (len(self.ids) - start)

    @cached_property
    def tokens(self) -> Tokenization:
        return tokenize(self.tokenizer, self.text)


def tokenized_texts(tokenizer: Tokenizer, examples: list[Text]) -> list[TextSequence]:
    eos = "" if tokenizer.kind == ModelKind.ENCODER else tokenizer.roles.get("eos_token", "")
    texts = [
        each.prompt + ("" if each.is_prompt else each.completion.removesuffix(eos) + eos)
        for each in examples
    ]
    encode = tokenizer.backend.encode
    columns = examples, texts, encode(texts), encode([each.prompt for each in examples])
    return [TextSequence(tokenizer, *each) for each in zip(*columns, strict=True)]


Result = Chat | TextSequence | BatchRow | Encoded


class Sequence(NamedTuple):
    part: str
    """Either "chosen" or "rejected", a column, or empty."""
    result: Result
    mask: list[int] | None
    """None if it cannot be determined."""


def sequences(results: dict[str, Result], *, trains_all: bool) -> list[Sequence]:
    masks = [_mask(each, trains_all) for each in results.values()]
    if len(masks) == 2 and all(mask and any(mask) for mask in masks):
        # DPO takes the shorter of the prompt's two shared prefixes, for both answers.
        starts = [mask.index(1) for mask in masks if mask]
        masks = [
            [0] * min(starts) + [1] * (start - min(starts)) + (mask or [])[start:]
            for mask, start in zip(masks, starts, strict=True)
        ]
    return [Sequence(*each, mask) for each, mask in zip(results.items(), masks, strict=True)]


def _mask(result: Result, trains_all: bool) -> list[int] | None:
    if isinstance(result, Chat):
        return result.assistant_mask
    if isinstance(result, TextSequence):
        return [1] * len(result.ids) if trains_all else result.mask
    if isinstance(result, Encoded):
        return None
    if result.task == Task.SOURCE or result.sample.labels is None:
        return None
    mask: list[int] = result.has_label.astype(int).tolist()
    return mask
