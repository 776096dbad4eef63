"""What a model's files say, gathered for the rules."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tokviz.chat.render import Chat
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.lazy import cached_property
from tokviz.models.conversations import EXCHANGE, rendered
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.embeddings import embedding_rows
from tokviz.sources.names import VOCABULARIES
from tokviz.sources.source import SavedSource, Source
from tokviz.wording import quote

CONFIG, GENERATION = "config.json", "generation_config.json"

Load = Callable[[SavedSource, Checkpoint], Tokenizer]


class Rows(NamedTuple):
    size: int
    file: str


@dataclass(frozen=True)
class Model:
    tokenizer: Tokenizer
    checkpoint: Checkpoint = field(default_factory=lambda: Checkpoint({}))
    weights: Rows | None = None
    """The embeddings, as the weights' own header has them."""

    def setting(self, file: str, key: str) -> Any:
        """A multimodal model keeps its text's settings one level down."""
        config = self.checkpoint.config(file)
        inner = config.get("text_config")
        if config.get(key) is None and isinstance(inner, dict):
            return inner.get(key)
        return config.get(key)

    def ids(self, file: str, key: str) -> list[int]:
        value = self.setting(file, key)
        return [
            each for each in (value if isinstance(value, list) else [value]) if type(each) is int
        ]

    @property
    def stop_file(self) -> str | None:
        """The file from which `generate` takes the IDs that it stops on."""
        if gguf := self.checkpoint.gguf:
            return gguf.header.name
        return next((name for name in (GENERATION, CONFIG) if name in self.checkpoint.files), None)

    @property
    def stop_ids(self) -> list[int]:
        if gguf := self.checkpoint.gguf:
            return gguf.stop_ids
        return self.ids(self.stop_file, "eos_token_id") if self.stop_file else []

    @property
    def rows(self) -> Rows | None:
        sizes = self.ids(CONFIG, "vocab_size")
        return self.weights or (Rows(sizes[0], CONFIG) if sizes else None)

    @property
    def architecture(self) -> str:
        return str(self.setting(CONFIG, "architectures") or "")

    @property
    def generates(self) -> bool:
        writes = self.tokenizer.is_causal or self.tokenizer.is_encoder_decoder
        is_encoder = any(
            head in self.architecture for head in ("Classification", "ForCTC", "MaskedLM")
        )
        return writes and not is_encoder

    @property
    def template_file(self) -> str:
        if gguf := self.checkpoint.gguf:
            return gguf.header.name
        if self.checkpoint.template_files:
            return "chat_template.jinja"
        return (
            "chat_template.json" if self.tokenizer.processor_template else "tokenizer_config.json"
        )

    @cached_property
    def exchange(self) -> Chat | None:
        """A question and its reply, if the model has a template that renders them."""
        with suppress(TokvizError):
            return rendered(self.tokenizer, EXCHANGE)
        return None

    @cached_property
    def reply_ending(self) -> list[int] | None:
        """The special and added tokens that follow a reply. None if that cannot be told."""
        chat = self.exchange
        if chat is None or not chat.layout.spans:
            return None
        tokens = chat.tokens_in(chat.layout.spans[-1].end, len(chat.text))
        ids = chat.ids[tokens.start : tokens.stop]
        if marker := chat.layout.habits.next_role_marker:
            ids += self.tokenizer.backend.encode([marker])[0]
        added = self.tokenizer.backend.added
        return [
            each
            for each in ids
            if each in self.stop_ids or (each in added and added[each].content.strip())
        ]


def read_model(source: Source, load: Load, find_base: Callable[[str], Source]) -> Model:
    """`find_base` gives the source of an adapter's base model, if it may be read."""
    if not isinstance(source, SavedSource):
        return Model(source.load())
    checkpoint = source.read()
    if checkpoint.gguf:
        header = checkpoint.gguf.header
        rows = Rows(header.embedding_rows, header.name) if header.embedding_rows else None
        return Model(load(source, checkpoint), checkpoint, rows)
    base_name = checkpoint.config("adapter_config.json").get("base_model_name_or_path")
    if isinstance(base_name, str) and CONFIG not in checkpoint.files:
        return _on_its_base(source, checkpoint, base_name, load, find_base)
    return Model(load(source, checkpoint), checkpoint, _weights(source))


def _weights(source: SavedSource, *, is_adapter: bool = False) -> Rows | None:
    found = embedding_rows(source, is_adapter=is_adapter)
    return Rows(*found) if found else None


def _on_its_base(
    adapter: SavedSource, own: Checkpoint, name: str, load: Load, find_base: Callable[[str], Source]
) -> Model:
    has_tokenizer = not own.files.keys().isdisjoint(VOCABULARIES)
    try:
        base = find_base(name)
        if not isinstance(base, SavedSource):
            raise TokvizError("It has no model's files.")
        theirs = base.read()
    except TokvizError as error:
        problem = f"This is an adapter, and its base model {quote(name, 80)} was not read. {error}"
        if not has_tokenizer:
            raise TokvizError(problem) from error
        return Model(load(adapter, own), replace(own, notices=(*own.notices, problem)))
    taken = (CONFIG, GENERATION) if has_tokenizer else theirs.files
    files = own.files | {file: theirs.files[file] for file in taken if file in theirs.files}
    what = "configs are" if has_tokenizer else "tokenizer and configs are"
    notice = f"This is an adapter. The {what} those of its base model, {quote(name, 80)}."
    tokenizer = load(adapter, own) if has_tokenizer else load(base, theirs)
    weights = _weights(adapter, is_adapter=True) or _weights(base)
    return Model(tokenizer, Checkpoint(files, (*own.notices, notice)), weights)
