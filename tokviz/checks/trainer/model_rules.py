"""The rules for a model, on one that is about to be trained."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from tokviz.core.rules import setting_ignored
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.examples.from_ids import FromIds
from tokviz.examples.labels import Task
from tokviz.findings import Fault, Faults, Finding, NotChecked, Outcomes, Place, RuleSet, run
from tokviz.models import diff_rules, probing, rules, template_rules
from tokviz.models.model import Model
from tokviz.models.needed_tokens import needed_tokens, stop_tokens
from tokviz.sources.checkpoint import CONFIG
from tokviz.sources.resolve import resolve
from tokviz.sources.stored import UnreadError
from tokviz.weights.adapter import (
    EVERY_ROW,
    KEEP_THE_TIE,
    TWO_COPIES,
    TrainedRows,
    trains_two_copies,
)
from tokviz.weights.untrained import Needs, Use, how_to_train, unread, untrained_token
from tokviz.wording import quote

RULES = RuleSet("live", "A trainer's model", "This comes with the rules for a trainer.")

OF_NO_RUN = ("templates-differ", "added-id-moves", "pad-is-eos", "right-padded")
"""A run has no files yet, its batches show what padding does, and it should pad on the right."""
_OF_OTHER_DATA = ("message-dropped", "escaped-twice")
"""These are found on trial conversations, whose forms this run may never meet."""
_IN_MEMORY = {"config.json": "model.config", "generation_config.json": "model.generation_config"}


class Live(NamedTuple):
    model: Model
    trained: TrainedRows
    examples: list[FromIds]
    loaded_from: str | None
    """The folder or the Hub ID of its weights. None if they are random."""
    adapter: Mapping[str, Any]
    """PEFT's config, which is empty if it has none."""

    @property
    def has_conversations(self) -> bool:
        is_generating = not self.examples and self.model.tokenizer.chat_templates
        return bool(is_generating or any(example.dialogues for example in self.examples))

    @property
    def token_needs(self) -> list[Needs | Fault]:
        model = self.model
        if model.checkpoint.setting(CONFIG, "tie_word_embeddings") and trains_two_copies(
            self.adapter
        ):
            return [Fault(TWO_COPIES, Place("LoraConfig"), KEEP_THE_TIE, is_note=True)]
        if self.trained == TrainedRows(EVERY_ROW, EVERY_ROW):
            return []
        try:
            embeddings = model.embeddings
        except UnreadError as reason:
            raise unread(reason) from reason
        used = {use for example in self.examples for use in _uses(example)}
        wanted = sorted(use for use in used if 0 <= use.id < len(embeddings.input))
        uses = dict.fromkeys(wanted if used else needed_tokens(model), Place("the embeddings"))
        fix = how_to_train(model.weights)
        return [Needs(model.tokenizer, embeddings, uses, stop_tokens(model), fix, self.trained)]


def _uses(example: FromIds) -> Iterator[Use]:
    ids = example.tokens.id_array
    if example.trained is not None and example.task in (Task.NEXT_TOKEN, Task.TARGET):
        yield from (Use(token, is_written=True) for token in set(ids[example.trained].tolist()))
    yield from (Use(token, is_written=False) for token in set(ids[~example.padding].tolist()))


@RULES.also(
    diff_rules.tokens_moved,
    scope="setup",
    only_if=lambda live: live.loaded_from != live.model.tokenizer.origin.source,
    headline="The tokenizer is not the model's",
    cause="An ordinary ID is another token in the tokenizer that lies beside the model's weights.",
    fix="Load the tokenizer from the same place as the model.",
)
def tokens_moved(model: Model, loaded_from: str) -> Faults:
    try:
        theirs = resolve(loaded_from).load()
    except TokvizError as error:
        raise NotChecked(f"Whether the tokenizer is the model's: {error}") from error
    ours = model.tokenizer
    shared = range(min(ours.backend.base_size, theirs.backend.base_size))
    # People rename the tokens that a model has reserved, so a few may differ.
    tried = shared[:: len(shared) // 500 + 1]
    moved = [token for token in tried if _text(ours, token) != _text(theirs, token)]
    if 10 * len(moved) > len(tried):
        token = moved[len(moved) // 2]
        problem = (
            f"The ID {token} is {quote(ours.piece(token))} here, and {quote(theirs.piece(token))} "
            f"in the tokenizer of {loaded_from}. So the model reads other text than the dataset's."
        )
        fix = f"Use “AutoTokenizer.from_pretrained({loaded_from!r})”."
        yield Fault(problem, Place("the tokenizer"), fix)


def _text(tokenizer: Tokenizer, token: int) -> bytes:
    return tokenizer.token_bytes([token])[0].strip()


def outcomes_of(live: Live, said: set[str]) -> Outcomes:
    """A template matters only if the model is trained on conversations. Rows outrank trials.

    `said` has the codes that the rows have raised, or were checked for with their messages.
    """
    model = live.model
    if (outcomes := run(RULES, live)).findings:  # whatever else is wrong follows from that
        return outcomes
    outcomes += run([untrained_token], live)
    outcomes += run([*rules.RULES, setting_ignored], model, without=OF_NO_RUN)
    if not live.has_conversations:
        return outcomes.without(["never-stops"]).changed(_in_memory)
    on_trials = run(template_rules.RULES, model, without=[*OF_NO_RUN, "prompt-trained"])
    return (outcomes + (on_trials + probing.on_the_template(model)).without(said)).changed(
        _in_memory
    )


def _in_memory(finding: Finding) -> Finding:
    """The model has no files yet, so an edit to one becomes a line of Python."""
    if finding.code in _OF_OTHER_DATA:
        return replace(finding, level="note")
    if (edit := finding.edit) is None or (owner := _IN_MEMORY.get(edit.file)) is None:
        return finding
    fix = f"Set “{owner}.{edit.key} = {edit.value!r}”."
    return replace(finding, fix=fix, place=Place(f"{owner}, {edit.key}", key=edit.key), edit=None)
