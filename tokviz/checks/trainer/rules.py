"""The rules that only a live trainer can answer."""

from collections.abc import Iterator
from typing import NamedTuple

from tokviz.checks.trainer.served import ServedIds
from tokviz.examples.dialogues import Dialogue
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.labels import Task
from tokviz.examples.rules.rendering import OPEN_REASONING
from tokviz.findings import Fault, NotChecked, Place, RuleSet
from tokviz.models import diff_rules, weight_rules
from tokviz.models.model import Model
from tokviz.models.needed_tokens import needed_tokens, stop_tokens
from tokviz.sources.stored import UnreadError
from tokviz.weights import untrained
from tokviz.weights.adapter import EVERY_ROW, TrainedRows
from tokviz.weights.untrained import Use
from tokviz.wording import quote


class Run(NamedTuple):
    model: Model
    trained: TrainedRows
    rows: list[BatchRow]

    @property
    def dialogues(self) -> list[tuple[BatchRow, Dialogue]]:
        return [(row, each) for row in self.rows for each in row.dialogues.values()]

    @property
    def has_conversations(self) -> bool:
        is_unknown = not self.rows and self.model.tokenizer.chat_templates
        return bool(self.dialogues or is_unknown)


RULES: RuleSet[Run] = RuleSet(
    "A trainer",
    "These come from `check_trainer` and `TrainerCheck`, with those for batches and for a model.",
)


@RULES.reuse(
    diff_rules.prompts_differ,
    only_if=lambda run: (
        run.model.tokenizer.chat_templates and any(row.task == Task.NEXT_TOKEN for row in run.rows)
    ),
    headline="The model will be served other IDs than it is trained on",
    note_if="no row is in the template's format, as in continued pre-training",
    cause="A row does not begin, or does not lead up to its reply, with the IDs that "
    "`apply_chat_template` gives for generation.",
    fix="Give the trainer messages, and let it apply the tokenizer's own template.",
)
def prompts_differ(run: Run) -> Iterator[Fault]:
    place = Place(key="chat_template")
    fix = "Give the trainer messages, so that it applies the tokenizer's own template."
    if not run.dialogues:
        message = (
            "No row has the template's markers. If the model is to chat, give the trainer messages."
        )
        yield Fault(message, "the batches", place, is_note=True)
        return
    served = ServedIds.of(run.model.tokenizer)
    for row, dialogue in run.dialogues:
        if difference := served.difference(row, dialogue):
            where, *sides = difference
            ours, theirs = (
                f"{quote(row.tokenizer.backend.decode(ids), 60)} {ids}" for ids in sides
            )
            if OPEN_REASONING.search(row.tokenizer.backend.decode(difference.served)):
                fix = "Give each reply its reasoning, as generation starts inside that block."
            message = f"{where}, training has {ours}, and generation has {theirs}. {fix}"
            yield Fault(message, "the batches", place)
            return


def _uses(row: BatchRow) -> Iterator[Use]:
    tokens = row.original.tokens.id_array
    is_written = row.has_label & (row.task in (Task.NEXT_TOKEN, Task.TARGET))
    yield from (Use(each, True) for each in set(tokens[is_written].tolist()) if each >= 0)
    yield from (Use(each, False) for each in set(tokens[~row.padding].tolist()) if each >= 0)


@RULES.reuse(
    weight_rules.untrained_token,
    note_if="the model only reads it, and can learn to",
    cause="The batches use a token whose embedding is untrained, and is frozen in this run.",
)
def untrained_token(run: Run) -> Iterator[Fault]:
    model = run.model
    if run.trained == TrainedRows(EVERY_ROW, EVERY_ROW):
        return
    try:
        embeddings = model.embeddings
    except UnreadError as reason:
        raise NotChecked(f"Whether the tokens that it needs were trained: {reason}.") from reason
    stops = stop_tokens(model)
    uses = sorted({use for row in run.rows for use in _uses(row) if use.id < len(embeddings.input)})
    if not run.rows:
        uses = needed_tokens(model)
    found = untrained.untrained(embeddings, model.tokenizer, uses, run.trained, stops)
    for group in untrained.by_harm(found):
        what = untrained.what_happens(model.tokenizer, group, stops)
        message = f"{what} {untrained.how_to_train(model.weights)}"
        yield Fault(message, "the embeddings", is_note=not group[0].is_harmful)
