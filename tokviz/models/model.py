"""What a model's files say, gathered for the rules. A fact that is missing raises `NotChecked`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tokviz.chat import stops, trials
from tokviz.chat.render import Chat
from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.findings import NotChecked
from tokviz.lazy import cached_property
from tokviz.models.delivery import Delivery, deliveries
from tokviz.sources.checkpoint import CONFIG, GENERATION, Checkpoint
from tokviz.sources.embeddings import NO_HEADER, Rows, embedding_rows
from tokviz.sources.source import Source
from tokviz.wording import listing, quote

Build = Callable[[Source, Checkpoint], Tokenizer]

ADAPTER = "adapter_config.json"


@dataclass(frozen=True)
class Model:
    name: str
    tokenizer: Tokenizer
    checkpoint: Checkpoint
    weights: Rows | str
    """The embeddings as the weights' own header has them, or why that is not known."""
    loaded: Tokenizer
    """The tokenizer before the base supplied a template."""
    tokenizer_from: Source | None = None
    """The base that it is from, if the source has none."""

    @property
    def rows(self) -> Rows | None:
        if isinstance(self.weights, Rows):
            return self.weights
        sizes = self.checkpoint.ids(CONFIG, "vocab_size")
        return Rows(sizes[0], CONFIG) if sizes else None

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
        return (
            "chat_template.json" if self.tokenizer.processor_template else "tokenizer_config.json"
        )

    def check_can_encode(self) -> None:
        if not self.tokenizer.can_encode:
            raise NotChecked("The tokens of a prompt: this GGUF cannot be tokenized here.")

    @cached_property
    def exchange(self) -> Chat | None:
        """A question and its reply, if the model has a template that renders them."""
        return trials.exchange(self.tokenizer)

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
    source: Source, build: Build, find_base: Callable[[str], Source], base: Source | None = None
) -> Model:
    """`find_base` gives the source that an adapter names as its base, if it may be read."""
    own = source.read()
    named = own.config(ADAPTER).get("base_model_name_or_path")
    is_adapter = ADAPTER in own.files and CONFIG not in own.files
    if is_adapter and GENERATION in own.files:
        files = {name: data for name, data in own.files.items() if name != GENERATION}
        own = _noted(replace(own, files=files), f"Loading an adapter ignores its {GENERATION}.")
    weights, bases = _weights(source, own, is_adapter=is_adapter), []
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
        model = Model(source.name, loaded, own, weights, loaded, owner)
    else:
        loaded = build(source, own)
        model = Model(loaded.name, loaded, own, weights, loaded)
    return _with_base(model, *bases[0], build) if bases else model


def _taken(base: Source, what: list[str]) -> str:
    return f"Taken from the base {quote(base.name, 200)}: {listing(what)}."


def _noted(checkpoint: Checkpoint, notice: str) -> Checkpoint:
    return replace(checkpoint, notices=(*checkpoint.notices, notice))


def _weights(source: Source, checkpoint: Checkpoint, *, is_adapter: bool = False) -> Rows | str:
    if gguf := checkpoint.gguf:
        rows = gguf.header.embedding_rows
        return Rows(rows, gguf.header.name) if rows else "this GGUF lists no embeddings"
    return embedding_rows(source, is_adapter=is_adapter)


def _with_base(model: Model, base: Source, theirs: Checkpoint, build: Build) -> Model:
    """The base supplies the configs and the template, if the source lacks them."""
    own, weights, taken = model.checkpoint, model.weights, list[str]()
    # A model with a config of its own never reads its base's generation_config.json.
    if not (own.gguf or CONFIG in own.files or (not own.files and model.loaded.stop_ids)):
        taken += [name for name in (CONFIG, GENERATION) if name in theirs.files.keys() - own.files]
        files = own.files | {name: theirs.files[name] for name in taken}
        own = replace(own, files=files, unknown=own.unknown | theirs.unknown - set(files))
        if weights == NO_HEADER and isinstance(rows := _weights(base, theirs), Rows):
            taken, weights = [*taken, "the embeddings' size"], rows
    templates = own.chat_templates if model.tokenizer_from else {}
    templates = templates or dict(model.loaded.chat_templates)
    if not templates and (templates := _templates(base, theirs, build)):
        taken.append("the chat template")
    own = _noted(own, _taken(base, taken)) if taken else own
    tokenizer = own.described(replace(model.loaded, chat_templates=templates))
    return replace(model, tokenizer=tokenizer, checkpoint=own, weights=weights)


def _templates(source: Source, checkpoint: Checkpoint, build: Build) -> dict[str, str]:
    if checkpoint.files:
        return checkpoint.chat_templates
    return dict(build(source, checkpoint).chat_templates)
