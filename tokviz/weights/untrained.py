"""Every token that is used has a row that is trained, or will be. This finds those that do not.

A low score is not enough: the trained markers of healthy chat models score as low as 0.009.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet
from tokviz.weights.adapter import NO_ROWS, TrainedRows
from tokviz.weights.embeddings import Embeddings
from tokviz.weights.files import Weights, module_name
from tokviz.weights.scan import Signs
from tokviz.wording import listing, plural, quote

RULES = RuleSet(
    "subject",
    "The embeddings",
    "This comes with the check of a model, a dataset or a trainer, if the weights are at hand.",
)

_ZERO, _MISSING = "is almost zero", "is new"


class Use(NamedTuple):
    id: int
    is_written: bool
    """Whether the model has to write the token, and not only read it."""
    is_certain: bool = True


class Needs(NamedTuple):
    """What a model, a dataset or a run of training needs of the embeddings."""

    tokenizer: Tokenizer
    embeddings: Embeddings
    uses: Mapping[Use, Place]
    """Each with the place that a finding names, which is that of the earliest row."""
    stops: Collection[int]
    """One of these may be a copy of another, as either ends a reply."""
    fix: str
    trained: TrainedRows = NO_ROWS


class Untrained(NamedTuple):
    id: int
    flaw: str
    """It ends "Its row …"."""
    cannot_write: bool
    is_harmful: bool


@RULES.rule(
    "untrained-token",
    scope="setup",
    headline="A token was never trained",
    note_if="only a tool call or a spare stop token needs it, the model only reads it and can "
    "learn to, or a dataset uses it and it has no row yet",
    cause="A row uses the token, the template writes it, generation stops on it, or it was added "
    "since the base. Its embedding is almost zero, has near twins or is still the mean of all "
    "rows, and neither an adapter nor this run trains it.",
    fix="Train the embeddings too, or start from a model that knows the token.",
)
def untrained_token(token_needs: Iterable[Needs | Fault]) -> Faults:
    """A subject gives a fault where it can tell one without reading the embeddings."""
    for needs in token_needs:
        if isinstance(needs, Fault):
            yield needs
            continue
        for group in _by_harm(_untrained(needs)):
            ids = {token.id for token in group}
            places = (place for use, place in needs.uses.items() if use.id in ids)
            first = min(places, key=lambda place: place.row or 0)
            yield Fault(_what_happens(needs, group), first, needs.fix, not group[0].is_harmful)


def unread(reason: object) -> NotChecked:
    return NotChecked(f"Whether the tokens that it needs were trained: {reason}.")


def _untrained(needs: Needs) -> Iterator[Untrained]:
    tokenizer, embeddings, uses, stops, _, trained = needs
    is_tied = embeddings.output is None
    outputs = embeddings.input if embeddings.output is None else embeddings.output
    for token_id, is_written, is_certain in uses:
        peers = stops if token_id in stops else ()
        reading = "" if token_id in trained.input else _flaw(embeddings.input, token_id, peers)
        writing = "" if token_id in trained.output else _flaw(outputs, token_id, peers)
        if reading == _ZERO and not is_tied and token_id == tokenizer.role_ids.get("pad_token"):
            reading = ""  # PyTorch keeps the padding's input at zero
        if is_written and writing:
            yield Untrained(token_id, writing, True, is_certain)
        elif reading:
            # A model learns to read any fixed row that is not zero. Then its other side has moved.
            is_harmful = reading in (_ZERO, _MISSING) or bool(writing)
            yield Untrained(token_id, reading, False, is_certain and is_harmful)


def _flaw(signs: Signs, token_id: int, peers: Collection[int]) -> str:
    if token_id >= len(signs):
        return _MISSING
    _, is_zero, is_mean, twins, twin = signs[token_id].tolist()
    if is_zero:
        return _ZERO
    if twins and not (twin in peers and twins < len(peers)):
        return f"is nearly the same as {plural(twins, 'other')}"
    return "is still the mean of all rows, as a new row is" if is_mean else ""


def _by_harm(found: Iterable[Untrained]) -> list[list[Untrained]]:
    """The harmful ones and the others, if there are any. A token comes once, at its worst."""
    worst: dict[int, Untrained] = {}
    for token in sorted(found, key=lambda token: (not token.is_harmful, not token.cannot_write)):
        worst.setdefault(token.id, token)
    return [list(group) for _, group in groupby(worst.values(), lambda token: token.is_harmful)]


def _what_happens(needs: Needs, found: Sequence[Untrained]) -> str:
    """Two sentences: what is wrong with the rows, and what follows from that."""
    tokenizer, stops = needs.tokenizer, needs.stops
    worst = max(found, key=lambda token: (token.cannot_write, token.id in stops))
    names = listing(f"{quote(tokenizer.piece(token.id))} ({token.id})" for token in found)
    name = quote(tokenizer.piece(worst.id))
    row = f"the row of {name}" if found[1:] else "its row"
    if not (worst.cannot_write or worst.is_harmful):
        effect = "That does no harm while no other token in use has such a row."
    elif not worst.cannot_write:
        effect = f"The model cannot tell {name} from other unused tokens."
    elif worst.id in stops:
        effect = f"The model will often write another token in place of {name}, and not stop."
    else:
        effect = f"The model will often write another token in place of {name}."
    return f"{names} {'were' if found[1:] else 'was'} never trained: {row} {worst.flaw}. {effect}"


def how_to_train(weights: Weights) -> str:
    """TRL fails on `trainable_token_indices` where the embeddings are tied."""
    inputs = "embed_tokens" if weights.is_shared else module_name(weights.input, "embed_tokens")
    modules = [inputs, module_name(weights.output, "lm_head")]
    tie = "" if weights.output or weights.is_shared else ", ensure_weight_tying=True"
    setting = f"modules_to_save={json.dumps(modules)}{tie}"
    return (
        f"Train the embeddings too: with LoRA, give LoraConfig “{setting}”. "
        "Full fine-tuning trains them anyway."
    )
