"""What a model's files say, gathered for the rules. A fact that is missing raises `NotChecked`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from tokviz.chat import stops, trials
from tokviz.chat.render import Chat
from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.findings import NotChecked
from tokviz.findings.edits import Action, Edit
from tokviz.lazy import cached_property
from tokviz.models.delivery import Delivery, deliveries
from tokviz.reader import for_reader
from tokviz.sources.checkpoint import ADAPTER, CONFIG, GENERATION, Checkpoint
from tokviz.sources.source import Source
from tokviz.sources.stored import UnreadError
from tokviz.weights.adapter import adapter_rows, as_loaded, chosen_rows
from tokviz.weights.embeddings import Embeddings
from tokviz.weights.files import NO_WEIGHTS, Weights, find_weights, megabytes
from tokviz.weights.reading import read_embeddings
from tokviz.weights.reference import token_count
from tokviz.wording import listing, quote

Build = Callable[[Source, Checkpoint], Tokenizer]


class Rows(NamedTuple):
    """How many rows the embeddings have, and which file says so."""

    size: int
    file: str


class Base(NamedTuple):
    """What a model was made from. Each part is worked out only if a rule asks for it."""

    tokenizer: Callable[[], Tokenizer]
    weights: Callable[[], Weights]
    checkpoint: Checkpoint

    def rows(self) -> Rows | None:
        return _rows(self.weights(), self.checkpoint)


@dataclass(frozen=True)
class Model:
    name: str
    tokenizer: Tokenizer
    checkpoint: Checkpoint
    weights: Weights
    """The base's, if the source has none or is an adapter."""
    loaded: Tokenizer
    """The tokenizer before the base supplied a template."""
    reads_weights: bool | None = None
    """None reads the embeddings only if they are on this disk."""
    adapter: Weights | None = None
    base: Base | None = None
    tokenizer_from: Source | None = None
    """The base that it is from, if the source has none."""

    @property
    def stored_rows(self) -> Rows | None:
        return _rows(self.weights, self.checkpoint)

    @property
    def adapter_rows(self) -> Rows | None:
        """How many rows the base had while the adapter was trained, if the adapter shows that."""
        if self.adapter is None:
            return None
        if size := adapter_rows(self.adapter):
            return Rows(size, self.adapter.tensors[0].file.name)
        least = max(chosen_rows(self.checkpoint.config(ADAPTER)), default=-1) + 1
        is_resized = self.stored_rows and least > self.stored_rows.size
        return Rows(max(least, token_count(self.tokenizer)), ADAPTER) if is_resized else None

    @property
    def rows(self) -> Rows | None:
        return self.adapter_rows or self.stored_rows

    @property
    def loaded_weights(self) -> Weights:
        if self.adapter is None:
            return self.weights
        return as_loaded(self.checkpoint.config(ADAPTER), self.adapter, self.weights)

    @property
    def remote_size(self) -> int:
        """The bytes of the embeddings, if they are on the Hub and could be read."""
        weights = self.loaded_weights
        with suppress(UnreadError):
            weights.check_readable()
            return weights.size if weights.is_remote else 0
        return 0

    @cached_property
    def embeddings(self) -> Embeddings:
        """Raises `UnreadError`."""
        if self.reads_weights is False:
            raise UnreadError("the weights were left unread, as asked")
        if self.remote_size and not self.reads_weights:
            how = for_reader(
                python="pass weights=True",
                command="pass --weights",
                page="press “Read the embeddings”",
            )
            size = megabytes(self.remote_size)
            raise UnreadError(f"the embeddings are on the Hub (to fetch their {size}, {how})")
        return read_embeddings(self.loaded_weights, self.tokenizer)

    @property
    def generates(self) -> bool:
        return self.tokenizer.kind != ModelKind.ENCODER

    @property
    def why_no_stop_file(self) -> str:
        if GENERATION in self.checkpoint.unknown:
            return (
                f"Where generation stops: the cached copy lacks {GENERATION}, which the model may "
                "have. Check it again online."
            )
        return f"Where generation stops: there is no {GENERATION} or {CONFIG}."

    @property
    def template_file(self) -> str:
        if gguf := self.checkpoint.gguf:
            return gguf.header.name
        if self.checkpoint.template_files:
            return "chat_template.jinja"
        in_processor = (
            self.checkpoint.processor_templates if self.tokenizer.processor_template else {}
        )
        return next(iter(in_processor), "tokenizer_config.json")

    def template_edit(self, text: str, action: Action, *, is_safe: bool = True) -> Edit:
        file = self.template_file
        key = None if file.endswith(".jinja") else "chat_template"
        key = "tokenizer.chat_template" if self.checkpoint.gguf else key
        is_a_list = file.endswith(".json") and isinstance(
            self.checkpoint.setting(file, "chat_template"), list
        )
        is_one_text = list(self.loaded.chat_templates) == ["default"] and not is_a_list
        return Edit(file, key, text, action, is_safe and is_one_text)

    def check_can_encode(self) -> None:
        if not self.tokenizer.can_encode:
            raise NotChecked("The tokens of a prompt: this GGUF cannot be tokenized here.")

    @cached_property
    def exchange(self) -> Chat | None:
        """A question and its reply, if the model has a template that renders them."""
        return trials.exchange(self.tokenizer)

    @property
    def encoded_text(self) -> str:
        return self.exchange.text if self.exchange else ""

    @property
    def known_exchange(self) -> Chat:
        self.check_can_encode()
        if self.exchange is None:
            raise NotChecked("The template's prompts: it does not render a question and its reply.")
        return self.exchange

    @cached_property
    def trials(self) -> list[trials.Trial]:
        try:
            return trials.trials(self.known_exchange.tokenizer)
        except TokvizError as error:
            raise NotChecked(f"The template's prompts: {error}") from error

    @cached_property
    def deliveries(self) -> list[Delivery]:
        return deliveries(self.trials)

    @property
    def reply_ending(self) -> list[int] | None:
        return stops.reply_ending(self.exchange) if self.exchange else None


def read_model(
    source: Source,
    build: Build,
    find_base: Callable[[str], Source],
    base: Source | None = None,
    reads_weights: bool | None = None,
) -> Model:
    """`find_base` gives the source that an adapter names as its base, if it may be read."""
    own = source.read()
    named = own.config(ADAPTER).get("base_model_name_or_path")
    is_adapter = ADAPTER in own.files and (
        CONFIG not in own.files or find_weights(source, own).problem == NO_WEIGHTS
    )
    if is_adapter:  # loading it takes the base's config
        if GENERATION in own.files:
            own = _noted(own, f"Loading an adapter ignores its {GENERATION}.")
        files = {name: data for name, data in own.files.items() if name not in (CONFIG, GENERATION)}
        own = replace(own, files=files)
    weights = find_weights(source, own, is_adapter=is_adapter, every_shard=bool(reads_weights))
    bases = []
    if base:
        bases.append((base, base.read()))
    if is_adapter and isinstance(named, str) and not (base and own.has_vocabulary):
        try:
            bases.append((found := find_base(named), found.read()))
        except TokvizError as error:
            problem = f"This is an adapter, and its base model {quote(named, 80)} was not read."
            if not (base or own.has_vocabulary):
                raise TokvizError(f"{problem} {error}") from error
            own = _noted(own, f"{problem} {error}")
    if bases and own.files and not own.has_vocabulary:
        # That of the base which an adapter names, so that it can be compared with the given one.
        owner, theirs = bases[-1]
        own, loaded = _noted(own, _taken(owner, ["the tokenizer"])), build(owner, theirs)
    else:
        owner, loaded = None, build(source, own)
    name = source.name if owner else loaded.name
    model = Model(name, loaded, own, weights, loaded, reads_weights, tokenizer_from=owner)
    if is_adapter:
        model = replace(model, adapter=weights, weights=Weights(problem="the base was not read"))
    return _with_base(model, *bases[0], build) if bases else model


def _taken(base: Source, what: list[str]) -> str:
    return f"Taken from the base {quote(base.name, 200)}: {listing(what)}."


def _noted(checkpoint: Checkpoint, notice: str) -> Checkpoint:
    return replace(checkpoint, notices=(*checkpoint.notices, notice))


def _rows(weights: Weights, checkpoint: Checkpoint) -> Rows | None:
    if weights.input:
        return Rows(weights.input.shape[0], weights.input.file.name)
    sizes = checkpoint.ids(CONFIG, "vocab_size")
    return Rows(sizes[0], CONFIG) if sizes else None


def _with_base(model: Model, base: Source, theirs: Checkpoint, build: Build) -> Model:
    """The base supplies the configs, the weights and the template, if the source lacks them."""
    own, taken = model.checkpoint, list[str]()
    their_weights = partial(find_weights, base, theirs)
    # A model with a config of its own never reads its base's generation_config.json.
    if not (own.gguf or CONFIG in own.files or (not own.files and model.loaded.stop_ids)):
        taken += [name for name in (CONFIG, GENERATION) if name in theirs.files.keys() - own.files]
        files = own.files | {name: theirs.files[name] for name in taken}
        own = replace(own, files=files, unknown=own.unknown | theirs.unknown - set(files))
        if model.adapter or model.weights.problem == NO_WEIGHTS:
            weights = their_weights(every_shard=bool(model.reads_weights))
            model = replace(model, weights=weights)
            taken += ["the embeddings"] if weights.input else []
    templates = own.chat_templates if model.tokenizer_from else {}
    templates = templates or dict(model.loaded.chat_templates)
    if not templates:
        templates = dict((theirs if theirs.files else build(base, theirs)).chat_templates)
        taken += ["the chat template"] if templates else []
    own = _noted(own, _taken(base, taken)) if taken else own
    tokenizer = own.described(replace(model.loaded, chat_templates=templates))
    made_from = Base(cache(partial(build, base, theirs)), cache(their_weights), theirs)
    return replace(model, tokenizer=tokenizer, checkpoint=own, base=made_from)
