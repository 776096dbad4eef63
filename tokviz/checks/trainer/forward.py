"""One batch through the trainer's own model, and whether the model can read it."""

import random
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from tokviz.core.canonical import departures
from tokviz.core.characters import shared_start
from tokviz.core.kinds import Kind
from tokviz.core.tokenize import tokenize
from tokviz.core.view import Picture
from tokviz.errors import TokvizError
from tokviz.examples.from_ids import FromIds
from tokviz.explore.probabilities.network import predictions, unwrapped
from tokviz.explore.probabilities.scored import Scored
from tokviz.explore.probabilities.scoring import scored
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet
from tokviz.lazy import cached_property
from tokviz.wording import plural, quote

RULES = RuleSet(
    "forward",
    "A trainer's first batch, as its model reads it",
    "This comes with the rules for a trainer of a causal model.",
)

_MOST_TOKENS = 2_048
_JUDGED, _FEWEST_JUDGED = 64, 16  # of each row, as further on a model learns even wrong IDs
_UNREADABLE = 8.0
"""A mean loss. On GPT-2 and SmolLM2, real text gets 2.1 to 6.1, and wrong IDs 7.7 to 12.6."""
_SENTENCE = (
    "The children walked to the station in the morning, and waited there for the first train to "
    "the city, because they wanted to see the old market before it opened."
)


@dataclass(frozen=True)
class Forward:
    trainer: Any
    batch: Any
    examples: list[FromIds]

    @property
    def network(self) -> Any:
        """With its adapters, and without a PEFT prompt, which is still noise."""
        return unwrapped(self.trainer.model)

    def _check_safe(self) -> None:
        trainer = self.trainer
        is_split = any(
            parameter.is_meta or hasattr(parameter, "ds_id") or hasattr(parameter, "device_mesh")
            for parameter in self.network.parameters()
        )
        if is_split or any(
            getattr(trainer, f"is_{name}_enabled", 0) for name in ("fsdp", "deepspeed")
        ):
            raise TokvizError(
                "Its weights are sharded or offloaded, so a forward pass is not safe yet."
            )
        if any(name.startswith(("pixel", "input_features", "input_values")) for name in self.batch):
            raise TokvizError("The batch has images or sounds, and only text is scored.")

    @cached_property
    def _outcome(self) -> list[Scored] | TokvizError:
        rows, left = list[Scored](), _MOST_TOKENS
        try:
            self._check_safe()
            for example in self.examples:
                if rows and len(example.unpadded) > left:
                    break
                rows.append(scored(self.network, example, example.unpadded.start + left))
                left -= len(example.unpadded)
        except TokvizError as error:
            return error
        return rows

    @property
    def rows(self) -> list[Scored]:
        if isinstance(self._outcome, TokvizError):
            raise NotChecked(f"Whether the model can read the batch: {self._outcome}")
        return self._outcome

    @property
    def pictures(self) -> list[Picture]:
        rows = self._outcome if isinstance(self._outcome, list) else []
        return [row.picture for row in rows] + [row.picture for row in self.examples[len(rows) :]]

    @property
    def details(self) -> list[str]:
        if isinstance(self._outcome, TokvizError):
            return []
        counted = [logprob for row in self.rows for logprob in row.counted.values()]
        where = f"{plural(len(counted), 'trained token')} in {plural(len(self.rows), 'row')}"
        lines = [f"The first batch: a loss of {-fmean(counted):.2f} on {where}."] if counted else []
        with suppress(NotChecked):
            if self.is_lost and not self.knows_anything:
                lines.append("The model predicts nothing yet, so that says nothing about the IDs.")
        return lines

    @cached_property
    def loss_on_text(self) -> float | None:
        """Without added tokens, which may be new, and a start that the rows share."""
        rows = [np.array(row.ids[row.unpadded.start :]) for row in self.examples]
        shared = min((shared_start(rows[0], ids) for ids in rows[1:]), default=0)
        shared *= shared < min(map(len, rows))  # the rows may be all the same
        judged = list[float]()
        for example, row in zip(self.examples, self.rows, strict=False):
            start = example.unpadded.start + shared
            pairs = zip(example.tokens.kinds[start:], row.logprobs[start:], strict=True)
            judged += [own for kind, own in pairs if kind == Kind.REGULAR and own is not None][
                :_JUDGED
            ]
        return -fmean(judged) if len(judged) >= _FEWEST_JUDGED else None

    @property
    def is_lost(self) -> bool:
        return (self.loss_on_text or 0) > _UNREADABLE

    def _loss(self, ids: list[int], first: int = 0) -> float:
        try:
            return -fmean(own.logprob for own in predictions(self.network, ids)[first:])
        except TokvizError as error:
            raise NotChecked(f"Whether the model can read the batch: {error}") from error

    @cached_property
    def loss_on_a_sentence(self) -> float:
        return self._loss(tokenize(self.examples[0].tokenizer, _SENTENCE).ids)

    @cached_property
    def knows_anything(self) -> bool:
        """A trained model goes on with any IDs that begin to repeat, whatever its tokenizer is."""
        size = self.examples[0].tokenizer.backend.base_size
        ids = random.Random(0).choices(range(size // 50, size // 5 + 1), k=16)
        return (
            self.loss_on_a_sentence < _UNREADABLE
            or self._loss(ids * 3, 2 * len(ids)) < _UNREADABLE / 2
        )


@RULES.rule(
    "unreadable-ids",
    scope="setup",
    headline="The model cannot read these IDs",
    cause="A trained model's mean loss on the first tokens of the rows is over 8, and either it "
    "cannot read a plain sentence from this tokenizer, or the rows are not what this tokenizer "
    "gives for their text. Text that is only hard, and a model with random weights, are not "
    "reported.",
    fix="Tokenize the dataset with the model's own tokenizer, and give the trainer that one.",
)
def unreadable_ids(forward: Forward) -> Faults:
    if forward.loss_on_text is None:
        raise NotChecked("Whether the model can read the batch: it has too little text.")
    if not (forward.is_lost and forward.knows_anything):
        return
    problem = (
        f"Its loss on the first batch's text is {forward.loss_on_text:.1f}, near that of a guess."
    )
    if forward.loss_on_a_sentence > _UNREADABLE:
        yield Fault(
            f"{problem} On a plain sentence it is {forward.loss_on_a_sentence:.1f}, although the "
            "model is trained. So the tokenizer gives its tokens other IDs than the model learnt.",
            Place("the tokenizer"),
        )
    elif odd := [row for row in forward.examples if any(departures(row.tokens, row.edges))]:
        yield Fault(
            f"{problem} It reads {quote(odd[0].text, 80)}, and this tokenizer would not give those "
            "IDs. So another one made them.",
            Place(odd[0].name),
        )
