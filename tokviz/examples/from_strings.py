"""Examples from strings: a text, or a prompt and a completion, tokenized as TRL does it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.dialogues import Turn, plain_turns
from tokviz.examples.example import Example, after_the_prompt, published_rows
from tokviz.examples.labels import Task
from tokviz.lazy import cached_property

_TASKS = {ModelKind.CAUSAL: Task.NEXT_TOKEN, ModelKind.ENCODER_DECODER: Task.TARGET}


class Strings(NamedTuple):
    prompt: str | None
    """None for a text."""
    completion: str | None
    """None where the trainer generates it."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FromStrings(Example):
    strings: Strings
    text: str
    prompt_size: int
    """How many tokens the prompt has alone."""
    shared: int
    """How many of those the whole text has too."""

    @cached_property
    def tokens(self) -> Tokenization:
        return tokenize(self.tokenizer, self.text)

    def turns_in(self, document: range) -> list[Turn]:
        prompt, completion = self.strings
        if prompt is None and self.task == Task.NONE:  # an encoder's input
            prompt, completion = completion, None
        turns = plain_turns(self.tokenizer, prompt, completion or "", (0, self.shared))
        return turns[:1] if completion is None else turns

    @property
    def merges(self) -> list[int]:
        """As with messages, a header's line breaks may split in any way if the reply is apart."""
        starts = (reply.start for found in self.dialogues.values() for reply in found.replies)
        boundary = len(self.strings.prompt or "")
        if self.shared == self.prompt_size:
            return super().merges
        is_the_headers = self.shared in starts and self.span_of(self.shared)[1] <= boundary
        return [] if is_the_headers else [boundary]


def from_strings(tokenizer: Tokenizer, rows: list[Strings]) -> list[FromStrings]:
    # Only a causal model's tokenizer leaves the EOS to the trainer.
    eos = tokenizer.roles.get("eos_token", "") if tokenizer.kind != ModelKind.ENCODER else ""
    if not tokenizer.is_causal and tokenizer.role_ids.get("eos_token") in tokenizer.suffix_ids:
        eos = ""
    texts = [
        (prompt or "") + ("" if completion is None else completion.removesuffix(eos) + eos)
        for prompt, completion in rows
    ]
    prompts = tokenizer.backend.encode([row.prompt or "" for row in rows])
    others = published_rows(tokenizer, texts, is_whole=True)
    examples = []
    for row, text, ids, own, other_ids in zip(
        rows, texts, tokenizer.encode_whole(texts), prompts, others, strict=True
    ):
        prompt_ids = [*tokenizer.prefix_ids, *own] if row.prompt else []
        completion, is_prompt = after_the_prompt(ids, prompt_ids), row.completion is None
        examples.append(
            FromStrings(
                tokenizer=tokenizer,
                ids=ids,
                task=_TASKS.get(tokenizer.kind, Task.NONE),
                trained=np.zeros(len(ids), bool) if is_prompt else completion,
                is_prompt=is_prompt,
                other_ids=other_ids,
                strings=row,
                text=text,
                prompt_size=len(prompt_ids),
                shared=len(ids) - int(completion.sum()),
            )
        )
    return examples
