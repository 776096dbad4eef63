"""One row of a batch: its text, its documents, its turns and what its labels train."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tokviz.chat import stops
from tokviz.core.characters import Flags, Ints
from tokviz.core.decoding import Detokenization, detokenize
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.drawable import Drawable
from tokviz.examples.dialogues import Dialogue, dialogue_in
from tokviz.examples.labels import Task, Use, uses
from tokviz.examples.rules import labels as rules
from tokviz.examples.rules import masks as turn_rules
from tokviz.examples.rules import tags as tag_rules
from tokviz.findings import Finding, Outcomes
from tokviz.inputs.batches import IGNORED_ID, Sample
from tokviz.lazy import cached_property

_SHORTEST_PADDING = 2


@dataclass(frozen=True, eq=False, repr=False)
class BatchRow(Drawable):
    tokenizer: Tokenizer
    sample: Sample
    task: Task
    skip_special_tokens: bool = False
    block_size: int = 0
    """If it was cut from a stream, so that it may begin and end anywhere: the length of a block."""
    shared_prompt: int = 0
    """How many tokens it shares with the other answer of a pair, all of which DPO may mask."""

    @property
    def is_block(self) -> bool:
        return self.block_size > 0

    @property
    def name(self) -> str:
        return self.sample.name

    @property
    def ids(self) -> list[int]:
        return self.sample.ids

    @cached_property
    def decoded(self) -> Detokenization:
        return detokenize(self.tokenizer, self.ids, skip_special_tokens=self.skip_special_tokens)

    @property
    def text(self) -> str:
        return self.decoded.text

    @property
    def tokens(self) -> Tokenization:
        return self.decoded.tokens

    @cached_property
    def original(self) -> Detokenization:
        """Before a masked-LM collator put in masks and random tokens."""
        if self.task != Task.MASKED_TOKEN or self.sample.labels is None:
            return self.decoded
        return detokenize(self.tokenizer, np.where(self.has_label, self.sample.labels, self.ids))

    @cached_property
    def uses(self) -> Ints | None:
        """The `Use` of each token, if labels or an attention mask came with the IDs."""
        return uses(self.sample, self.task)

    @cached_property
    def has_label(self) -> Flags:
        return np.zeros(len(self.ids), bool) if self.uses is None else self.uses <= Use.OTHER_LABEL

    @cached_property
    def tags(self) -> list[str | None]:
        """The name of each token's class, if it has one. Empty unless the labels are tags."""
        labels = self.sample.labels if self.task == Task.CLASSES else None
        return [
            None if each == IGNORED_ID else self.tokenizer.label_name(each) for each in labels or []
        ]

    @cached_property
    def padding(self) -> Flags:
        if self.sample.attention_mask is not None:
            return ~np.array(self.sample.attention_mask, bool)
        tokenizer = self.tokenizer
        is_pad: Flags = np.array(self.ids, np.int64) == tokenizer.padding_id
        if tokenizer.padding_id is None or not stops.is_stop(tokenizer, tokenizer.padding_id):
            return is_pad
        # Where a stop token pads, only a run of it at either end of the row is padding.
        leading, trailing = (np.logical_and.accumulate(each) for each in (is_pad, is_pad[::-1]))
        after_the_eos = np.append(False, trailing[::-1][:-1]) if len(is_pad) else trailing
        runs = [run for run in (leading, after_the_eos) if run.sum() >= _SHORTEST_PADDING]
        padding: Flags = np.logical_or.reduce([np.zeros_like(is_pad), *runs])
        return padding

    @cached_property
    def documents(self) -> list[range]:
        """Without padding. Packing puts several in a row, and their positions each start again."""
        positions = np.array(self.sample.position_ids or [0], np.int64)
        starts = sorted({0, *np.flatnonzero(positions == positions.min()).tolist()})
        found = []
        for start, end in pairwise([*starts, len(self.ids)]):
            inside = np.flatnonzero(~self.padding[start:end]) + start
            is_filler = start > 0 and set(self.ids[start:end]) == {self.tokenizer.padding_id}
            if len(inside) and not is_filler:
                found.append(range(int(inside[0]), int(inside[-1]) + 1))
        return found

    @cached_property
    def dialogues(self) -> dict[range, Dialogue]:
        """The documents that are conversations, if a causal model is trained on them."""
        if self.task != Task.NEXT_TOKEN or not self.tokenizer.is_causal:
            return {}
        found = {each: dialogue_in(self.tokenizer, self.ids, each) for each in self.documents}
        return {document: each for document, each in found.items() if each}

    @property
    def notices(self) -> Iterator[str]:
        if self.is_block:
            yield "The rows were taken as blocks cut from a stream, which may end anywhere."
        for name in {each.markers.guessed_format for each in self.dialogues.values()} - {""}:
            yield f"No template has these markers, so the turns were read as those of {name}."

    @cached_property
    def outcomes(self) -> Outcomes:
        cuts = {each.stop for each in self.documents} if self.uses is not None else set()
        cuts.update(each.start for each in self.documents if self.is_block or each.start)
        own = rules.RULES.run(self) + turn_rules.RULES.run(self) + tag_rules.RULES.run(self)
        return replace(self.original, cuts=tuple(sorted(cuts))).outcomes + own

    @property
    def findings(self) -> list[Finding]:
        return self.outcomes.findings
