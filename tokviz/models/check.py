"""`check_model`: what is wrong between a model's files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from tokviz.checks.server.check import ServerCheck, check_server
from tokviz.checks.server.connection import is_address
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError, check_type
from tokviz.findings import NotChecked
from tokviz.findings.report import Checked, Report
from tokviz.lazy import cached_property
from tokviz.models import delivery, rules, template_rules, weight_rules
from tokviz.models.diff import TokenizerDiff
from tokviz.models.model import Model, read_model
from tokviz.sources.checkpoint import CONFIG, GENERATION, Checkpoint
from tokviz.sources.resolve import resolve
from tokviz.sources.source import Source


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
        outcomes = own.outcomes + other.outcomes
        outcomes.findings.sort(key=lambda each: each.level != "warning")
        return Report(
            f"{self.name} (B), compared with its base {self.diff.a.name} (A)",
            outcomes,
            [*own.details, *other.details],
            list(dict.fromkeys([*own.notices, *other.notices])),
        )


def check_model(
    source: Any,
    *,
    base: Any = None,
    weights: bool | None = None,
    model: str | None = None,
    conversations: Any = (),
    revision: str | None = None,
    subfolder: str | None = None,
) -> ModelCheck | ServerCheck:
    """`source` and `base` are as for `load`.

    The base is compared with the source, and supplies whatever that lacks. Embeddings that are on
    this disk are read. `weights=True` also fetches them from the Hub, and False never reads them.

    `source` may also be the URL of a running server. Then `model` names one of its models, and
    `conversations` are sent beside our own.
    """
    check_type(weights, bool | None, "weights", "Give True, False or None")
    if is_address(source):
        tokenizer = None if base is None else model_of(resolve(base), None, None, False).tokenizer
        return check_server(source, tokenizer, model, conversations)
    if model is not None or conversations:
        raise TokvizError("A model's name and conversations are for a server. Give its URL.")
    found = resolve(source, revision, subfolder=subfolder)
    return check_source(found, None if base is None else resolve(base), weights=weights)


def check_source(
    source: Source, base: Source | None, engine: str | None = None, weights: bool | None = None
) -> ModelCheck:
    return compared(model_of(source, base, engine, weights), has_base=base is not None)


def compared(model: Model, *, has_base: bool) -> ModelCheck:
    """A base that only an adapter names is not compared."""
    diff = TokenizerDiff(model.base.tokenizer(), model.loaded) if has_base and model.base else None
    return replace(checked(model), diff=diff)


def model_of(
    source: Source, base: Source | None, engine: str | None, weights: bool | None
) -> Model:
    def build(each: Source, checkpoint: Checkpoint) -> Tokenizer:
        return each.build(checkpoint, engine if each is source else None)

    # A stranger's adapter must not point into this machine's disk.
    find_base = partial(resolve, may_read_disk=source.is_trusted)
    return read_model(source, build, find_base, base, weights)


def checked(model: Model) -> ModelCheck:
    tokenizer, stop_ids = model.tokenizer, model.checkpoint.stop_ids
    outcomes = rules.RULES.run(model) + template_rules.RULES.run(model)
    outcomes += weight_rules.RULES.run(model)
    outcomes.findings.sort(key=lambda each: each.level != "warning")
    stops = f"Generation stops on {rules.named(model, stop_ids, 8)}."
    details = [stops] if stop_ids and model.generates else []
    with suppress(NotChecked):
        details += delivery.refusals(model.trials)
    notices = [*model.checkpoint.notices, *tokenizer.notices, *tokenizer.kind_notices]
    report = Report(model.name, outcomes, details, list(dict.fromkeys(notices)))
    owner = model.tokenizer_from.name if model.tokenizer_from else None
    declared = list(_special_tokens(model))
    is_wanted = any(code == weight_rules.untrained_token.code for code, _ in outcomes.skips)
    unfetched = model.remote_size if is_wanted else 0
    return ModelCheck(model.name, stop_ids, declared, owner, report, unfetched)


def _special_tokens(model: Model) -> Iterator[Declared]:
    tokenizer, checkpoint = model.tokenizer, model.checkpoint

    def spelled(ids: list[int]) -> str:
        return ", ".join(f"{tokenizer.piece(each)} ({each})".strip() for each in ids)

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
