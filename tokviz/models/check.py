"""What is wrong between a model's files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.view import Checked, View
from tokviz.findings import NotChecked, Outcomes, Report, run
from tokviz.lazy import cached_property
from tokviz.models import delivery, probing, rules, template_rules, weight_rules
from tokviz.models.diff import TokenizerDiff, since_the_base
from tokviz.models.model import Model, read_model
from tokviz.models.needed_tokens import TokenNeeds
from tokviz.sources.checkpoint import CONFIG, GENERATION, Checkpoint
from tokviz.sources.resolve import resolve
from tokviz.sources.source import Source
from tokviz.weights.untrained import untrained_token
from tokviz.wording import listing


class Declared(NamedTuple):
    """What one file says that a special token is."""

    role: str
    file: str
    tokens: str
    differs: bool
    """Whether that is not the loaded tokenizer's."""


@dataclass(frozen=True, repr=False)
class ModelCheck(Checked):
    """Without a diff it holds no tokenizer, so it is cheap to keep."""

    name: str
    stop_ids: list[int]
    special_tokens: list[Declared]
    tokenizer_from: str | None
    """The name of the base that supplied the tokenizer, if the source has none."""
    own_report: Report
    unfetched: int = 0
    """The bytes of embeddings on the Hub that a rule would have read."""
    diff: TokenizerDiff | None = None
    """From the base's tokenizer to the model's."""

    @cached_property
    def report(self) -> Report:
        if self.diff is None:
            return self.own_report
        own, other = self.own_report, self.diff.report
        return Report(
            f"{self.name}, compared with its base {self.diff.a.name}",
            own.outcomes + other.outcomes,
            [*own.details, *other.details],
            list(dict.fromkeys([*own.notices, *other.notices])),
            reach=own.reach,
        )

    def view(self) -> View:
        return View.of(self.report, self.diff.pictures if self.diff else ())


def check_source(
    source: Source, base: Source | None, engine: str | None = None, weights: bool | None = None
) -> ModelCheck:
    return compared(model_of(source, base, engine, weights), has_base=base is not None)


def compared(model: Model, *, has_base: bool) -> ModelCheck:
    """A base that only an adapter names is not compared."""
    diff = since_the_base(model.base.tokenizer(), model.loaded) if has_base and model.base else None
    return replace(checked(model), diff=diff)


def model_of(
    source: Source, base: Source | None, engine: str | None, weights: bool | None
) -> Model:
    def build(owner: Source, checkpoint: Checkpoint) -> Tokenizer:
        return owner.build(checkpoint, engine if owner is source else None)

    # A stranger's adapter must not point into this machine's disk.
    find_base = partial(resolve, may_read_disk=source.is_trusted)
    return read_model(source, build, find_base, base, weights)


def checked(model: Model) -> ModelCheck:
    tokenizer, stop_ids = model.tokenizer, model.checkpoint.stop_ids
    outcomes = run([*rules.RULES, *template_rules.RULES], model) + probing.on_the_template(model)
    outcomes += probing.on_the_tokenizer(model) + run(weight_rules.RULES, model)
    outcomes += run([untrained_token], TokenNeeds(model))
    stops = f"Generation stops on {rules.named(model, stop_ids, 8)}."
    details = [stops] if stop_ids and model.generates else []
    with suppress(NotChecked):
        details += delivery.refusals(model.trials)
    notices = [*model.checkpoint.notices, *tokenizer.notices, *tokenizer.kind_notices]
    report = Report(
        model.name, outcomes, details, list(dict.fromkeys(notices)), reach=_reach(model, outcomes)
    )
    owner = model.tokenizer_from.name if model.tokenizer_from else None
    declared = list(_special_tokens(model))
    is_wanted = any(code == untrained_token.code for code, _ in outcomes.skips)
    unfetched = model.remote_size if is_wanted else 0
    return ModelCheck(model.name, stop_ids, declared, owner, report, unfetched)


def _reach(model: Model, outcomes: Outcomes) -> str:
    parts = {
        "the tokenizer": True,
        "the template": model.tokenizer.chat_templates,
        "the embeddings": untrained_token.code in outcomes.checked,
        "a sample of each tensor": len((model.adapter or model.weights).samples) > 2,
    }
    return listing(part for part, is_checked in parts.items() if is_checked)


def _special_tokens(model: Model) -> Iterator[Declared]:
    tokenizer, checkpoint = model.tokenizer, model.checkpoint

    def spelled(ids: list[int]) -> str:
        return ", ".join(f"{tokenizer.piece(token)} ({token})".strip() for token in ids)

    for role in ("bos", "eos", "pad"):
        key = f"{role}_token"
        own = tokenizer.role_ids.get(key)
        by_id = {"as loaded": [] if own is None else [own]}
        by_id |= {file: checkpoint.ids(file, f"{key}_id") for file in (CONFIG, GENERATION)}
        if role == "eos" and checkpoint.gguf:
            by_id["llama.cpp stops on"] = checkpoint.stop_ids
        for file in ("tokenizer_config.json", "special_tokens_map.json"):
            if token := checkpoint.roles_in(file).get(key):
                yield Declared(role, file, token, token != tokenizer.roles.get(key))
        for file, ids in by_id.items():
            if ids:
                yield Declared(role, file, spelled(ids), own is not None and own not in ids)
        if role == "eos" and (ending := model.reply_ending):
            differs = bool(checkpoint.stop_file) and set(checkpoint.stop_ids).isdisjoint(ending)
            yield Declared(role, "the template ends a reply with", spelled(ending[:1]), differs)
