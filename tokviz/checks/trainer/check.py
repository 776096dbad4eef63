"""`check_trainer`: what a live trainer is about to do."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from tokviz import findings
from tokviz.checks.audit.reading import label_names_of
from tokviz.checks.batch import BatchCheck, check_batch
from tokviz.checks.trainer import forward, live_model, model_rules, reading
from tokviz.checks.trainer.judging import judged
from tokviz.checks.trainer.live_batches import Drawn, Loader
from tokviz.checks.trainer.reading import OTHERS, TRAINING, Reading
from tokviz.checks.trainer.rows import Run
from tokviz.core.objects import as_tokenizer, is_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Checked, Picture, View
from tokviz.core.wrappers import named_templates
from tokviz.errors import TokvizError, check_count, check_share, library_errors
from tokviz.examples.labels import Task
from tokviz.examples.rules import labels, masks
from tokviz.examples.setup import Setup
from tokviz.examples.shapes.encoders import TAGS
from tokviz.explore.probabilities.network import has_rotary_positions, is_causal, unwrapped
from tokviz.findings import Outcomes
from tokviz.findings.report import BEFORE_TRAINING, Report
from tokviz.findings.rules import known_codes
from tokviz.wording import visible

BATCHES, TOLERANCE = 8, 0.01

_NO_LABELS = "The labels: this trainer makes them as it runs."
_NO_TEXTS = "The dataset no longer has its texts, so what was lost before its IDs does not show."
_TASKS = {"ForMaskedLM": Task.MASKED_TOKEN, "ForTokenClassification": Task.CLASSES}
_CRASHES = ("unknown-id", "labels-unaligned")


@dataclass(frozen=True, repr=False)
class TrainerResult(Checked):
    batch: BatchCheck | None
    """The first one, or None if none could be read."""
    report: Report
    pictures: Sequence[Picture] = ()
    """Its rows, with their probabilities where the model could score them."""

    def view(self) -> View:
        return View.of(self.report, self.pictures)


class CheckFailed(TokvizError):
    """What `TrainerCheck` raises. Its text has the findings."""

    check: TrainerResult

    def __str__(self) -> str:
        return "\n".join(map(visible, [*self.problem.split("\n"), self.fix]))


def check_trainer(
    trainer: Any,
    *,
    batches: int = BATCHES,
    ignore: Collection[str] = (),
    tolerance: float = TOLERANCE,
) -> TrainerResult:
    """`trainer` is a transformers `Trainer`, or a subclass such as TRL's. It is not changed.

    Its first `batches` are read, and a fixed sample of each dataset. `ignore` holds codes to leave
    out. `tolerance` is the share of rows that may have a fault of their own.
    """
    if not all(hasattr(trainer, name) for name in ("get_train_dataloader", "model", "args")):
        raise TokvizError(
            f"The trainer is of the type {type(trainer).__name__}. Give a transformers Trainer."
        )
    check_count(batches or 0, "batches")
    check_share(tolerance, "tolerance")
    ignore = known_codes(ignore)
    with library_errors("The trainer has no dataloader", "Give it a train_dataset."):
        loader = trainer.get_train_dataloader()
    return checked(trainer, loader, batches, ignore, tolerance)


def checked(
    trainer: Any, own_loader: Any, batches: int, ignore: Collection[str], tolerance: float
) -> TrainerResult:
    own, dataset = _own_tokenizer(trainer, own_loader), own_loader.dataset
    while type(dataset).__name__ == "IterableDatasetShard":
        dataset = dataset.dataset
    shared = [own, trainer.model, trainer.processing_class]
    loader = Loader(
        dataset, own_loader.collate_fn, trainer.args.per_device_train_batch_size, shared
    )
    model = live_model.as_model(trainer.model, _as_trained(trainer, own, dataset))
    run = _run(trainer, model.tokenizer, own, loader)
    first, readings, gaps = _read(trainer, run, loader, own_loader.batch_sampler, batches)
    examples = readings[0].examples if readings else []
    fatal = [*_CRASHES, *["over-max-length"] * (not has_rotary_positions(trainer.model))]
    outcomes, tolerated = judged(readings, tolerance, fatal)
    live = model_rules.Live(
        model,
        live_model.trainable_rows(trainer.model),
        examples,
        None if "tokens-moved" in ignore else live_model.loaded_from(trainer.model),
        live_model.adapter_config(trainer.model),
    )
    said = {finding.code for finding in outcomes.findings} | outcomes.checked.keys() & {
        "message-dropped"
    }
    outcomes += model_rules.outcomes_of(live, said)
    batch = check_batch(model.tokenizer, first.batch) if first and examples else None
    pictures, details = list(batch.view().pictures) if batch else [], list[str]()
    if first and batch and is_causal(trainer.model) and "unreadable-ids" not in ignore:
        read = forward.Forward(trainer, first.batch, batch.rows)
        if all(finding.code != "tokens-moved" for finding in outcomes.findings):  # it says the same
            outcomes += findings.run(forward.RULES, read)
        pictures, details = read.pictures, read.details
    gaps += [_NO_LABELS] if readings and not examples else []
    outcomes += Outcomes(
        skips=[(rule.code, gap) for gap in gaps for rule in (*masks.RULES, *labels.RULES)]
    )
    notices = [*dict.fromkeys(notice for example in examples for notice in example.notices)]
    has_lost_texts = live.has_conversations and not any(
        row.source for own in readings for row in own.rows
    )
    report = Report(
        f"this {type(trainer).__name__}, with the tokenizer {model.tokenizer.name}",
        outcomes.without([*model_rules.OF_NO_RUN, *ignore]),
        [own.summary for own in readings if not (own.is_by_the_seed and readings[0].is_whole)]
        + details,
        notices + [_NO_TEXTS] * bool(examples and has_lost_texts),
        BEFORE_TRAINING,
        tolerated,
    )
    return TrainerResult(batch, report, pictures)


def _read(
    trainer: Any, run: Run, loader: Loader, sampler: Any, batches: int
) -> tuple[Drawn | None, list[Reading], list[str]]:
    """The first batch, the training set before any other, and what could not be read."""
    try:
        if not (drawn := loader.draw(sampler, batches, batches * OTHERS.tokens // BATCHES)):
            raise TokvizError("The dataset has no row left.")
        first = reading.first_batches(run, drawn)
    except TokvizError as error:
        return None, [], [f"The batches: {error}"]
    readings, gaps = [first], []
    try:
        whole = reading.sample(run, "train_dataset", loader, trainer.train_dataset, TRAINING)
        readings = [whole] if loader.is_stream else [whole, first]
    except TokvizError as error:  # its collator may take only what its own sampler picks
        gaps.append(f"The rest of train_dataset: {error}")
    has_labels = any(example.has_labels for example in first.examples)
    for name, dataset in reading.evaluation_sets(trainer):
        try:
            readings.append(reading.evaluation(run, name, dataset, loader, trainer.args))
        except TokvizError as error:
            gaps.append(f"{name}: {error}")
            continue
        for row in readings[-1].rows:
            row.lacks_labels = has_labels and not any(own.has_labels for own in row.examples)
    reading.settle_packing(readings, trainer.args)
    return drawn[0], readings, gaps


def _collator_of(collate: Any) -> Any:
    """The trainer may have wrapped it, to remove columns."""
    return getattr(collate, "data_collator", collate)


def _own_tokenizer(trainer: Any, loader: Any) -> Any:
    holders = [trainer.processing_class, _collator_of(loader.collate_fn)]
    holders += [getattr(holders[1], "processor", None)]
    for candidate in [holders[0], *(getattr(holder, "tokenizer", None) for holder in holders)]:
        if is_tokenizer(candidate):
            return candidate
    raise TokvizError("The trainer has no tokenizer. Give it one, as processing_class=tokenizer.")


def _as_trained(trainer: Any, own: Any, dataset: Any) -> Tokenizer:
    """With the dataset's names of tags, and a processor's template."""
    names = next(filter(None, map(label_names_of(dataset).get, TAGS)), None)
    tokenizer = as_tokenizer(own).with_label_names(names)
    templates = named_templates(getattr(trainer.processing_class, "chat_template", None))
    return replace(tokenizer, chat_templates=templates or tokenizer.chat_templates)


def _run(trainer: Any, tokenizer: Tokenizer, own: Any, loader: Loader) -> Run:
    args, network = trainer.args, unwrapped(trainer.model)
    limits = [
        getattr(holder, "max_length", None) for holder in (args, _collator_of(loader.collator))
    ]
    with suppress(AttributeError, TypeError):  # a tokenizer keeps the setting of its last call
        limits += [own.backend_tokenizer.truncation["max_length"]] * (
            not hasattr(args, "max_length")
        )
    template = getattr(trainer, "chat_template", None)  # TRL may swap in one with generation tags
    variables = getattr(args, "chat_template_kwargs", None) or {}
    head = type(network).__name__
    classes = network.config.num_labels if head.endswith("Classification") else 1
    return Run(
        Setup(tokenizer, template if isinstance(template, str) else None, variables),
        next((limit for limit in limits if isinstance(limit, int)), None),
        next((task for name, task in _TASKS.items() if head.endswith(name)), None),
        classes if classes > 1 else None,
    )
