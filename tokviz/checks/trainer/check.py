"""`check_trainer`: what a live trainer is about to do."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

from tokviz.checks.audit.audit import MOST_EXAMPLES, Audit, run_audit
from tokviz.checks.audit.reading import dataset_of, label_names_of
from tokviz.checks.batch import BatchCheck, check_batch
from tokviz.checks.trainer.live_batches import first_batches
from tokviz.checks.trainer.live_model import as_model, trainable_rows
from tokviz.checks.trainer.rules import RULES, Run
from tokviz.core.objects import as_tokenizer, is_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.wrappers import named_templates
from tokviz.errors import TokvizError, library_errors
from tokviz.examples.blocks import as_blocks
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.labels import Task
from tokviz.examples.rules import labels as batch_rules
from tokviz.examples.setup import Setup
from tokviz.findings import Finding, Outcomes
from tokviz.findings.report import BEFORE_TRAINING, Checked, Report
from tokviz.models import rules as model_rules
from tokviz.models import template_rules
from tokviz.wording import plural

_CUTTING_STRATEGIES = ("wrapped", "bfd_split")
_NO_LABELS = "The labels: this trainer makes them as it runs."
_OF_OTHER_DATA = ("message-dropped", "escaped-twice")
"""These are found on trial conversations, whose forms this run may never meet."""
_ABOUT_FILES = ("templates-differ", "added-id-moves", "engines-disagree")


class Parts(NamedTuple):
    """What a trainer has, and gives to its callbacks."""

    name: str
    args: Any
    model: Any
    processing_class: Any
    loader: Any


@dataclass(frozen=True, repr=False)
class TrainerReport(Checked):
    batch: BatchCheck | None
    """The first one, or None if none could be read."""
    own_report: Report

    @property
    def report(self) -> Report:
        return self.own_report


def check_trainer(trainer: Any, *, batches: int = 8) -> TrainerReport:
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


def check_parts(parts: Parts, count: int) -> TrainerReport:
    own = _own_tokenizer(parts)
    named = as_tokenizer(own).with_label_names(label_names_of(parts.loader.dataset) or None)
    model = as_model(parts.model, _with_the_processors_template(named, parts))
    tokenizer, checks, audit, problem = model.tokenizer, list[BatchCheck](), None, ""
    try:
        size, shared = (
            parts.args.per_device_train_batch_size,
            [own, parts.model, parts.processing_class],
        )
        drawn = first_batches(parts.loader, count, size, shared)
        if drawn and _are_prompts(drawn[0]):
            audit = _audited(tokenizer, drawn, parts.args)
        else:
            checks = _with_one_packing([check_batch(tokenizer, each) for each in drawn], parts.args)
        problem = "" if drawn else "The dataset has no row left."
    except TokvizError as error:
        problem = str(error)
    rows = [row for each in checks for row in each.rows]
    run = Run(model, trainable_rows(parts.model), rows)
    outcomes = _of_batches(checks) + RULES.run(run) + _of_the_model(run)
    outcomes += audit.report.outcomes if audit else Outcomes()
    if not checks:
        reason = f"The batches: {problem}" if problem else _NO_LABELS
        outcomes.skips += [(rule.code, reason) for rule in batch_rules.RULES.rules]
    outcomes.findings[:] = sorted(
        _said_once(outcomes.findings), key=lambda each: each.level != "warning"
    )
    notices = [notice for each in checks for notice in each.notices]
    report = Report(
        f"{parts.name}, with the tokenizer {tokenizer.name}",
        outcomes,
        list(_details(len(checks), rows)),
        list(dict.fromkeys(notices)),
        BEFORE_TRAINING,
    )
    return TrainerReport(checks[0] if checks else None, report)


def _own_tokenizer(parts: Parts) -> Any:
    collator = getattr(parts.loader.collate_fn, "data_collator", parts.loader.collate_fn)
    holders = [parts.processing_class, collator]
    for each in [parts.processing_class, *(getattr(it, "tokenizer", None) for it in holders)]:
        if is_tokenizer(each):
            return each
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


def _with_one_packing(checks: list[BatchCheck], args: Any) -> list[BatchCheck]:
    """What one batch shows of the packing holds for all."""
    is_packed, rows = getattr(args, "packing", None), [row for each in checks for row in each.rows]
    if is_packed is False and any(row.dialogues for row in rows):
        rows = [replace(row, block_size=0) for row in rows]
    elif any(row.is_block for row in rows) or (
        is_packed and getattr(args, "packing_strategy", "wrapped") in _CUTTING_STRATEGIES
    ):
        rows = as_blocks(rows)
    left = iter(rows)
    return [replace(each, rows=list(islice(left, len(each.rows)))) for each in checks]


def _of_batches(checks: list[BatchCheck]) -> Outcomes:
    found = Outcomes()
    for number, check in enumerate(checks, 1):
        own = check.report.outcomes
        placed = [replace(each, where=f"batch {number}, {each.where}") for each in own.findings]
        found += Outcomes(placed, own.checked, own.skips)
    return found.without(["right-padded"])  # which is right for training


def _of_the_model(run: Run) -> Outcomes:
    """A template matters only if the model is trained on conversations."""
    outcomes = model_rules.RULES.run(run.model, without=_ABOUT_FILES)
    if run.has_conversations:
        outcomes += template_rules.RULES.run(run.model, without=_ABOUT_FILES)
    else:
        outcomes = outcomes.without(["never-stops"])
    outcomes.findings[:] = (
        replace(each, level="note") if each.code in _OF_OTHER_DATA else _in_memory(each)
        for each in outcomes.findings
    )
    return outcomes


def _in_memory(finding: Finding) -> Finding:
    """The model has no files yet, so an edit to one becomes a line of Python."""
    owners = {"config.json": "model.config", "generation_config.json": "model.generation_config"}
    edit = finding.edit
    if edit is None or edit.file not in owners:
        return finding
    line = f"Set “{owners[edit.file]}.{edit.key} = {edit.value!r}”."
    message = finding.message.replace(edit.sentence, line)
    return replace(finding, message=message, where=f"{owners[edit.file]}, {edit.key}", edit=None)


def _said_once(findings: list[Finding]) -> Iterator[Finding]:
    counts = Counter[tuple[str, str]]()
    for each in findings:
        counts[each.code, each.level] += 1
        if counts[each.code, each.level] <= (MOST_EXAMPLES if each.scope == "row" else 1):
            yield each


def _details(batches: int, rows: list[BatchRow]) -> Iterator[str]:
    if rows:
        tokens = sum(int((~row.padding).sum()) for row in rows)
        trained = sum(int(row.has_label.sum()) for row in rows)
        size = plural(sum(row.task != Task.TARGET for row in rows), "row")
        read = f"{batches:,} {'batch' if batches == 1 else 'batches'}"
        yield f"{read}, with {size} and {plural(tokens, 'token')}. {trained:,} have a label."
