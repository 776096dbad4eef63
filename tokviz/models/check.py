"""`check_model`: what is wrong between a model's files."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from tokviz.core.objects import is_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.drawable import Drawable
from tokviz.findings import Finding
from tokviz.models import rules, template_rules
from tokviz.models.model import CONFIG, GENERATION, Model, read_model
from tokviz.sources import engines
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.resolve import load, resolve
from tokviz.sources.source import SavedSource, Source


class Declared(NamedTuple):
    """What one file says that a special token is."""

    role: str
    file: str
    tokens: str
    differs: bool
    """Whether that is not the loaded tokenizer's."""


@dataclass(frozen=True, repr=False)
class ModelCheck(Drawable):
    """It holds no tokenizer, so it is cheap to keep."""

    name: str
    stop_ids: list[int]
    stop_tokens: list[str]
    findings: list[Finding]
    not_checked: list[str]
    """What could not be checked, and why. None of it is a pass."""
    notices: list[str]
    special_tokens: list[Declared]


def check_model(
    source: Any, *, revision: str | None = None, subfolder: str | None = None
) -> ModelCheck:
    """`source` is as for `load`. The weights are never downloaded."""
    if is_tokenizer(source):
        return checked(Model(load(source)))
    return checked(model_at(resolve(source, revision, subfolder=subfolder)))


def model_at(source: Source, engine: str | None = None) -> Model:
    def build(source: SavedSource, checkpoint: Checkpoint) -> Tokenizer:
        return engines.build(checkpoint, source, engine)

    # A stranger's adapter must not point into this machine's disk.
    return read_model(source, build, partial(resolve, may_read_disk=source.is_trusted))


def checked(model: Model) -> ModelCheck:
    tokenizer = model.tokenizer
    findings = rules.RULES.run(model) + template_rules.RULES.run(model)
    return ModelCheck(
        tokenizer.name,
        model.stop_ids,
        list(map(tokenizer.piece, model.stop_ids)),
        sorted(findings, key=lambda each: each.level != "warning"),
        list(_not_checked(model)),
        list(dict.fromkeys([*model.checkpoint.notices, *tokenizer.notices])),
        list(_special_tokens(model)),
    )


def _not_checked(model: Model) -> Iterator[str]:
    tokenizer = model.tokenizer
    if model.generates and model.stop_file is None:
        yield "Where generation stops: there is no generation_config.json or config.json."
    elif model.generates and not tokenizer.chat_templates:
        yield "Whether a reply ends in a stop token: there is no chat template."
    elif model.generates and model.reply_ending is None:
        yield "Whether a reply ends in a stop token: the template's prompt could not be read."
    if model.rows is None:
        yield "Whether every token has an embedding: there are no weights, and no vocab_size."
    elif model.weights is None:
        yield "The embeddings' real size: no safetensors header has it, so vocab_size stood in."


def _special_tokens(model: Model) -> Iterator[Declared]:
    tokenizer = model.tokenizer
    for role in ("bos", "eos", "pad"):
        key = f"{role}_token"
        own = tokenizer.role_ids.get(key)
        by_id = {"as loaded": [] if own is None else [own]}
        by_id |= {file: model.ids(file, f"{key}_id") for file in (CONFIG, GENERATION)}
        if role == "eos" and model.checkpoint.gguf:
            by_id["llama.cpp stops on"] = model.stop_ids
        for file in ("tokenizer_config.json", "special_tokens_map.json"):
            if token := model.checkpoint.roles_in(file).get(key):
                yield Declared(role, file, token, token != tokenizer.roles.get(key))
        for file, ids in by_id.items():
            if ids:
                tokens = ", ".join(f"{tokenizer.piece(each)} ({each})".strip() for each in ids)
                yield Declared(role, file, tokens, own is not None and own not in ids)
        if role == "eos" and (ending := (model.reply_ending or [])[:1]):
            tokens = f"{tokenizer.piece(ending[0])} ({ending[0]})"
            yield Declared(
                role,
                "the template ends a reply with",
                tokens,
                bool(model.stop_file) and set(model.stop_ids).isdisjoint(model.reply_ending or []),
            )
