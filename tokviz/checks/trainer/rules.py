"""What only a live trainer can show."""

from collections.abc import Iterator
from typing import NamedTuple

from tokviz.checks.trainer.served import ServedIds
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.dialogues import Dialogue
from tokviz.examples.from_ids import FromIds
from tokviz.examples.labels import Task
from tokviz.examples.rules.rendering import OPEN_REASONING
from tokviz.findings import Fault, Faults, Place, RuleSet
from tokviz.models import diff_rules
from tokviz.models.model import Model
from tokviz.models.needed_tokens import needed_tokens, stop_tokens
from tokviz.sources.stored import UnreadError
from tokviz.weights.adapter import EVERY_ROW, TrainedRows
from tokviz.weights.untrained import Needs, Use, how_to_train, unread
from tokviz.wording import quote


class Run(NamedTuple):
    model: Model
    trained: TrainedRows
    rows: list[FromIds]

    @property
    def tokenizer(self) -> Tokenizer:
        return self.model.tokenizer

    @property
    def dialogues(self) -> list[tuple[FromIds, Dialogue]]:
        return [(row, dialogue) for row in self.rows for dialogue in row.dialogues.values()]

    @property
    def has_conversations(self) -> bool:
        return bool(self.dialogues or (not self.rows and self.tokenizer.chat_templates))

    @property
    def token_needs(self) -> list[Needs]:
        model = self.model
        if self.trained == TrainedRows(EVERY_ROW, EVERY_ROW):
            return []
        try:
            embeddings = model.embeddings
        except UnreadError as reason:
            raise unread(reason) from reason
        used = sorted(
            {use for row in self.rows for use in _uses(row) if 0 <= use.id < len(embeddings.input)}
        )
        uses = dict.fromkeys(used if self.rows else needed_tokens(model), Place("the embeddings"))
        return [
            Needs(
                self.tokenizer,
                embeddings,
                uses,
                stop_tokens(model),
                how_to_train(model.weights),
                self.trained,
            )
        ]


def _uses(row: FromIds) -> Iterator[Use]:
    ids = row.tokens.id_array
    if row.trained is not None and row.task in (Task.NEXT_TOKEN, Task.TARGET):
        yield from (Use(token, is_written=True) for token in set(ids[row.trained].tolist()))
    yield from (Use(token, is_written=False) for token in set(ids[~row.padding].tolist()))


RULES = RuleSet(
    "run",
    "A trainer",
    "This comes from `check_trainer` and `TrainerCheck`, with those for examples and for a model.",
)


@RULES.also(
    diff_rules.prompts_differ,
    only_if=lambda run: (
        run.tokenizer.chat_templates and any(row.task == Task.NEXT_TOKEN for row in run.rows)
    ),
    headline="The model will be served other IDs than it is trained on",
    note_if="no row is in the template's format, as in continued pre-training",
    cause="A row does not begin, or does not lead up to its reply, with the IDs that "
    "`apply_chat_template` gives for generation.",
    fix="Give the trainer messages, so that it applies the tokenizer's own template.",
)
def prompts_differ(run: Run) -> Faults:
    place = Place("the batches", key="chat_template")
    if not run.dialogues:
        yield Fault(
            "No row has the template's markers.",
            place,
            "If the model is to chat, give the trainer messages.",
            True,
        )
        return
    served, decode = ServedIds.of(run.tokenizer), run.tokenizer.backend.decode
    for row, dialogue in run.dialogues:
        if departure := served.departure(row, dialogue):
            where, *sides = departure
            ours, theirs = (f"{quote(decode(ids), 60)} {ids}" for ids in sides)
            is_open = OPEN_REASONING.search(decode(departure.served))
            fix = (
                "Give each reply its reasoning, as generation starts inside that block."
                if is_open
                else ""
            )
            yield Fault(f"{where}, training has {ours}, and generation has {theirs}.", place, fix)
            return
