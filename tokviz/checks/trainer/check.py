"""`check_trainer`: what a live trainer is about to do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

from tokviz.checks.audit.audit import Audit, run_audit
from tokviz.checks.audit.reading import dataset_of, label_names_of
from tokviz.checks.batch import BatchCheck, check_batch
from tokviz.checks.trainer.live_batches import first_batches
from tokviz.checks.trainer.live_model import as_model, trainable_rows
from tokviz.checks.trainer.rules import RULES, Run
from tokviz.core.objects import as_tokenizer, is_tokenizer
from tokviz.core.rules import setting_ignored
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Checked, View
from tokviz.core.wrappers import named_templates
from tokviz.errors import TokvizError, library_errors
from tokviz.examples.blocks import block_size
from tokviz.examples.example import Blocks
from tokviz.examples.from_ids import FromIds
from tokviz.examples.labels import Task
from tokviz.examples.rules import labels, masks
from tokviz.examples.setup import Setup
from tokviz.findings import Finding, Outcomes, Place, run
from tokviz.findings.report import BEFORE_TRAINING, Report, Tally
from tokviz.models import probing, template_rules
from tokviz.models import rules as model_rules
from tokviz.models.model import Model
from tokviz.sources.checkpoint import CONFIG
from tokviz.weights.untrained import untrained_token
from tokviz.wording import plural

_CUTTING_STRATEGIES = ("wrapped", "bfd_split")
_NO_LABELS = "The labels: this trainer makes them as it runs."
_OF_OTHER_DATA = ("message-dropped", "escaped-twice")
"""These are found on trial conversations, whose forms this run may never meet."""
_OF_NO_RUN = ("templates-differ", "added-id-moves", "pad-is-eos", "right-padded")
"""A run has no files yet, its batches show what padding does, and it should pad on the right."""
_IN_MEMORY = {"config.json": "model.config", "generation_config.json": "model.generation_config"}


class Parts(NamedTuple):
    """What a trainer has, and gives to its callbacks."""

    name: str
    args: Any
    model: Any
    processing_class: Any
    loader: Any


@dataclass(frozen=True, repr=False)
class TrainerResult(Checked):
    batch: BatchCheck | None
    """The first one, or None if none could be read."""
    report: Report

    def view(self) -> View:
        return View.of(self.report, self.batch.view().pictures if self.batch else ())


def check_trainer(trainer: Any, *, batches: int = 8) -> TrainerResult:
    """`trainer` is a transformers `Trainer`, or a subclass such as TRL's. It is not changed."""
    if not all(hasattr(trainer, name) for name in ("get_train_dataloader", "model", "args")):
        raise TokvizError(
            f"The trainer is of the type {type(trainer).__name__}. Give a transformers Trainer."
        )
    if not isinstance(batches, Integral) or batches < 1:
        raise TokvizError(f"batches is {batches!r}. Give a whole number above 0.")
    with library_errors("The trainer has no dataloader", "Give it a train_dataset."):
        loader = trainer.get_train_dataloader()
    name = f"this {type(trainer).__name__}"
    return check_parts(
        Parts(name, trainer.args, trainer.model, trainer.processing_class, loader), batches
    )


def check_parts(parts: Parts, count: int) -> TrainerResult:
    own = _own_tokenizer(parts)
    named = as_tokenizer(own).with_label_names(label_names_of(parts.loader.dataset) or None)
    model = as_model(parts.model, _with_the_processors_template(named, parts))
    tokenizer, checks, audit, problem = _with_its_limit(model), list[BatchCheck](), None, ""
    try:
        size, shared = (
            parts.args.per_device_train_batch_size,
            [own, parts.model, parts.processing_class],
        )
        drawn = first_batches(parts.loader, count, size, shared)
        if drawn and _are_prompts(drawn[0]):
            audit = _audited(tokenizer, drawn, parts.args)
        else:
            checks = _with_one_packing([check_batch(tokenizer, batch) for batch in drawn], parts)
        problem = "" if drawn else "The dataset has no row left."
    except TokvizError as error:
        problem = str(error)
    rows = [row for check in checks for row in check.rows]
    training = Run(model, trainable_rows(parts.model), rows)
    outcomes = _of_batches(checks) + run([*RULES, untrained_token], training)
    outcomes += audit.report.outcomes if audit else Outcomes()
    outcomes += _of_the_model(training, {finding.code for finding in outcomes.findings})
    if not checks:
        reason = f"The batches: {problem}" if problem else _NO_LABELS
        outcomes.skips += [(rule.code, reason) for rule in (*masks.RULES, *labels.RULES)]
    report = Report(
        f"{parts.name}, with the tokenizer {tokenizer.name}",
        outcomes.without(_OF_NO_RUN),
        list(_details(len(checks), rows)),
        list(dict.fromkeys(notice for check in checks for notice in check.notices)),
        BEFORE_TRAINING,
    )
    return TrainerResult(checks[0] if checks else None, report)


def _with_its_limit(model: Model) -> Tokenizer:
    """A causal model may have more positions than its tokenizer's limit says."""
    tokenizer, positions = model.tokenizer, model.checkpoint.ids(CONFIG, "max_position_embeddings")
    if tokenizer.is_causal and tokenizer.max_length:
        return tokenizer.with_max_length(max([tokenizer.max_length, *positions]))
    return tokenizer


def _own_tokenizer(parts: Parts) -> Any:
    collator = getattr(parts.loader.collate_fn, "data_collator", parts.loader.collate_fn)
    holders = [parts.processing_class, collator]
    for candidate in [parts.processing_class, *(getattr(it, "tokenizer", None) for it in holders)]:
        if is_tokenizer(candidate):
            return candidate
    raise TokvizError("The trainer has no tokenizer. Give it one, as processing_class=tokenizer.")


def _with_the_processors_template(tokenizer: Tokenizer, parts: Parts) -> Tokenizer:
    templates = named_templates(getattr(parts.processing_class, "chat_template", None))
    return replace(tokenizer, chat_templates=templates or tokenizer.chat_templates)


def _are_prompts(batch: Any) -> bool:
    """GRPO's batches are the dataset's rows as they are."""
    return isinstance(batch, list) and isinstance(batch[0], Mapping) and "prompt" in batch[0]


def _audited(tokenizer: Tokenizer, drawn: list[Any], args: Any) -> Audit:
    # Each prompt comes once for each of its generations.
    prompts = {repr(row["prompt"]): {"prompt": row["prompt"]} for batch in drawn for row in batch}
    setup = Setup(tokenizer, variables=getattr(args, "chat_template_kwargs", None) or {})
    return run_audit(setup, dataset_of(list(prompts.values())))


def _with_one_packing(checks: list[BatchCheck], parts: Parts) -> list[BatchCheck]:
    """The trainer's settings say whether rows are blocks. Else one batch's guess holds for all."""
    rows = [row for check in checks for row in check.rows]
    is_packed, size = getattr(parts.args, "packing", None), block_size(rows)
    # Rows may have been packed before the trainer got them. Then an EOS parts their documents.
    is_full = size == getattr(parts.args, "max_length", None)
    is_cut = is_full and not any(map(_has_an_inner_eos, rows))
    has_made_them = is_cut or any(row.dialogues for row in rows)
    is_known = (
        is_packed and getattr(parts.args, "packing_strategy", "wrapped") in _CUTTING_STRATEGIES
    )
    is_likely = any(row.blocks for row in rows) and not (is_packed is False and has_made_them)
    blocks = Blocks(size, is_guess=not is_known) if size and (is_known or is_likely) else None

    def as_packed(row: FromIds) -> FromIds:
        """A copy would have to read its turns again."""
        return row if row.blocks == blocks else replace(row, blocks=blocks)

    return [replace(check, rows=list(map(as_packed, check.rows))) for check in checks]


def _has_an_inner_eos(row: FromIds) -> bool:
    eos = row.tokenizer.role_ids.get("eos_token")
    return any(eos in row.ids[part.start : part.stop - 1] for part in row.documents)


def _of_batches(checks: list[BatchCheck]) -> Outcomes:
    tally = Tally()
    for number, check in enumerate(checks, 1):
        for outcomes in check.outcomes_by_row:
            tally.add(outcomes.within(f"batch {number}"))
    return tally.outcomes


def _of_the_model(training: Run, said: set[str]) -> Outcomes:
    """A template matters only if the model is trained on conversations. Rows outrank trials."""
    model = training.model
    outcomes = run([*model_rules.RULES, setting_ignored], model, without=_OF_NO_RUN)
    if not training.has_conversations:
        return outcomes.without(["never-stops"]).changed(_in_memory)
    on_trials = run(template_rules.RULES, model, without=_OF_NO_RUN) + probing.on_the_template(
        model
    )
    return (outcomes + on_trials.without(said)).changed(_in_memory)


def _in_memory(finding: Finding) -> Finding:
    """The model has no files yet, so an edit to one becomes a line of Python."""
    if finding.code in _OF_OTHER_DATA:
        return replace(finding, level="note")
    if (edit := finding.edit) is None or (owner := _IN_MEMORY.get(edit.file)) is None:
        return finding
    fix, place = (
        f"Set “{owner}.{edit.key} = {edit.value!r}”.",
        Place(f"{owner}, {edit.key}", key=edit.key),
    )
    return replace(finding, fix=fix, place=place, edit=None)


def _details(batches: int, rows: list[FromIds]) -> Iterator[str]:
    if rows:
        tokens = sum(int((~row.padding).sum()) for row in rows)
        trained = sum(int(row.trained.sum()) for row in rows if row.trained is not None)
        size = plural(sum(row.task != Task.TARGET for row in rows), "row")
        read = f"{batches:,} {'batch' if batches == 1 else 'batches'}"
        yield f"{read}, with {size} and {plural(tokens, 'token')}. {trained:,} have a label."
