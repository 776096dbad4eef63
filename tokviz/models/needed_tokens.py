"""The tokens that a model needs to have learnt: its template's, its stop tokens, and new ones."""

from collections.abc import Iterator
from typing import NamedTuple

from tokviz.chat.render import Prompt
from tokviz.chat.trials import PLAIN, SEVERAL_TURNS, added_ids_in
from tokviz.errors import TokvizError
from tokviz.findings import Fault, NotChecked, Place
from tokviz.models.model import Model
from tokviz.models.rules import in_file, is_never_given, named
from tokviz.sources.checkpoint import ADAPTER
from tokviz.sources.stored import UnreadError
from tokviz.weights.adapter import NO_ROWS, TrainedRows, trained_rows
from tokviz.weights.reference import is_reserved
from tokviz.weights.scan import RuinedError
from tokviz.weights.untrained import Needs, Use, how_to_train, unread


class TokenNeeds(NamedTuple):
    """A model, as the subject of `untrained-token`."""

    model: Model

    @property
    def token_needs(self) -> Iterator[Needs | Fault] | None:
        model = self.model
        return (
            _needs(model)
            if model.generates or model.tokenizer.chat_templates or new_tokens(model)
            else None
        )


def _needs(model: Model) -> Iterator[Needs | Fault]:
    fix = how_to_train(model.weights) + " Then convert it again." * bool(model.checkpoint.gguf)
    try:
        embeddings = model.embeddings
    except RuinedError as reason:
        file = model.loaded_weights.tables[0].file.name
        yield in_file(
            file,
            None,
            f"The weights are ruined: {reason}.",
            "Use an earlier checkpoint, or copy it again.",
        )
        return
    except UnreadError as reason:
        if frozen := _new_and_frozen(model):
            yield in_file(
                ADAPTER,
                None,
                f"The adapter leaves the new rows of {named(model, frozen)} frozen.",
                fix,
            )
        raise unread(reason) from reason
    place = Place.in_file(ADAPTER if model.adapter else model.weights.tables[0].file.name)
    uses = {
        use: place for use in needed_tokens(model) if model.rows and 0 <= use.id < model.rows.size
    }
    yield Needs(model.tokenizer, embeddings, uses, stop_tokens(model), fix, _trained(model))


def _trained(model: Model) -> TrainedRows:
    if model.adapter is None:
        return NO_ROWS
    if not model.adapter.tensors:
        raise NotChecked(f"Which rows the adapter trains: {model.adapter.problem}.")
    return trained_rows(model.checkpoint.config(ADAPTER), model.adapter, model.weights)


def _new_and_frozen(model: Model) -> list[int]:
    """A row that the base does not have cannot have been trained there."""
    own, base = model.adapter_rows, model.stored_rows
    if not (own and base):
        return []
    trained = _trained(model)
    return [
        use.id
        for use in needed_tokens(model)
        if use.is_certain
        and base.size <= use.id < own.size
        and use.id not in trained.output
        and (use.is_written or use.id not in trained.input)
    ]


def needed_tokens(model: Model) -> list[Use]:
    """A token has a use for each way in which it is needed."""
    new = (Use(token, is_written=False) for token in new_tokens(model))
    return list(dict.fromkeys([*_stops(model), *_in_prompts(model), *new]))


def stop_tokens(model: Model) -> list[int]:
    return list(dict.fromkeys(use.id for use in _stops(model)))


def _stops(model: Model) -> Iterator[Use]:
    """Beside the token that ends a reply, another stop token need never be written."""
    if not model.generates:
        return
    eos = model.tokenizer.role_ids.get("eos_token")
    # llama.cpp also stops on every token that is spelled like a stop token.
    declared = [] if model.checkpoint.gguf else model.checkpoint.stop_ids
    stops = [*declared, *([] if eos is None else [eos])]
    ending = model.reply_ending or ([eos] if eos is not None else stops[:1])
    yield from (Use(token, is_written=True) for token in ending)
    yield from (Use(token, is_written=True, is_certain=False) for token in stops)


def _in_prompts(model: Model) -> Iterator[Use]:
    """A template may write markers for tools that its model was never taught."""
    tokenizer = model.tokenizer
    if not tokenizer.chat_templates:
        yield from (Use(token, False) for token in tokenizer.prefix_ids if model.generates)
        return
    for name, _, prompt in model.trials:
        if isinstance(prompt, Prompt):
            try:
                markers = added_ids_in(prompt)
            except TokvizError as error:
                raise NotChecked(f"The template's prompts: {error}") from error
            is_certain = name in (PLAIN, SEVERAL_TURNS)
            yield from (
                Use(token, False, is_certain)
                for token in markers
                if token != tokenizer.backend.unknown_id and not is_never_given(model, token)
            )


def new_tokens(model: Model) -> list[int]:
    """Those that were added since the base. Padding and placeholders are never learnt."""
    if model.base is None or model.tokenizer_from:
        return []
    try:
        base, tokenizer = model.base.tokenizer(), model.tokenizer
    except TokvizError as error:
        raise NotChecked(f"The tokens that were added since the base: {error}") from error
    return [
        at
        for at, token in sorted(tokenizer.backend.added.items())
        if base.piece(at) != token.content
        and at != tokenizer.role_ids.get("pad_token")
        and not (is_reserved(token.content) or is_never_given(model, at))
    ]
