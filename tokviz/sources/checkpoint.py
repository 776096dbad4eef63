"""A saved tokenizer's files, as they are."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tokviz.core.configs import SENTENCE_CONFIG, with_model_config, with_sentence_config
from tokviz.core.model_kind import ModelKind, kind_in_config, kind_in_gguf
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.wrappers import named_templates
from tokviz.errors import TokvizError, library_errors
from tokviz.inputs.text_files import refuse_lfs_pointer
from tokviz.lazy import cached_property
from tokviz.sources.gguf.header import ReadPart, read_header
from tokviz.sources.gguf.vocabulary import PREFIX, Vocabulary
from tokviz.sources.names import VOCABULARIES, Files, usual_name
from tokviz.wording import quote

CONFIG, GENERATION, ADAPTER = "config.json", "generation_config.json", "adapter_config.json"

_TASKS_WITHOUT_TEXT = ("SEQ_CLS", "TOKEN_CLS", "QUESTION_ANS", "FEATURE_EXTRACTION")


@dataclass(frozen=True)
class Checkpoint:
    """Nothing is stripped or filled in. Only the step that builds a tokenizer does that."""

    files: Files
    notices: tuple[str, ...] = ()
    """What was guessed, skipped or substituted in reading them."""
    gguf: Vocabulary | None = None
    """A GGUF has this in place of files."""
    unknown: frozenset[str] = frozenset()
    """The files that the model may have, and that could not be fetched."""
    _configs: dict[str, dict[str, Any]] = field(default_factory=dict, init=False)

    @classmethod
    def of_folder(cls, files: Files) -> "Checkpoint":
        renamed = {name: usual for name in files if (usual := usual_name(name)) != name}
        return cls(
            {usual_name(name): data for name, data in files.items()},
            tuple(f"{quote(name)} was read as {usual}." for name, usual in renamed.items()),
        )

    @classmethod
    def of_gguf(cls, read: ReadPart, name: str, *notices: str) -> "Checkpoint":
        return cls({}, notices, Vocabulary(read_header(read, name)))

    @classmethod
    def of_first_model(
        cls, read: Callable[[str, int, int], bytes], names: list[str]
    ) -> "Checkpoint":
        """Of several GGUF files. An importance matrix or a projector has no vocabulary."""
        for name in names:
            header = read_header(partial(read, name), name)
            if f"{PREFIX}tokens" in header.metadata:
                break
        others = f", the first model among {len(names)} there" if names[1:] else ""
        return cls({}, (f"This is the GGUF file {quote(name, 200)}{others}.",), Vocabulary(header))

    @property
    def has_vocabulary(self) -> bool:
        return bool(self.gguf) or not self.files.keys().isdisjoint(VOCABULARIES)

    def config(self, name: str) -> dict[str, Any]:
        """The settings in a JSON file, parsed once. A missing file has none."""
        if name not in self._configs:
            self._configs[name] = parse_config(self.files.get(name, b"{}"), name)
        return self._configs[name]

    def setting(self, file: str, key: str) -> Any:
        """A multimodal model keeps its text's settings one level down."""
        config = self.config(file)
        inner = config.get("text_config")
        if config.get(key) is None and isinstance(inner, dict):
            return inner.get(key)
        return config.get(key)

    def ids(self, file: str, key: str) -> list[int]:
        value = self.setting(file, key)
        listed = value if isinstance(value, list) else [value]
        return [value for value in listed if type(value) is int]

    @property
    def stop_file(self) -> str | None:
        """The file that says on which IDs generation stops."""
        if self.gguf:
            return self.gguf.header.name
        names = [GENERATION] if GENERATION in self.unknown else [GENERATION, CONFIG]
        return next((name for name in names if name in self.files), None)

    @property
    def stop_ids(self) -> list[int]:
        if self.gguf:
            return self.gguf.stop_ids
        return self.ids(self.stop_file, "eos_token_id") if self.stop_file else []

    def described(self, tokenizer: Tokenizer) -> Tokenizer:
        """The tokenizer, with what these files say of its model."""
        metadata = self.gguf and self.gguf.header.metadata
        kind = kind_in_gguf(metadata) if metadata else kind_in_config(self.config(CONFIG))
        if self.config(ADAPTER).get("task_type") in _TASKS_WITHOUT_TEXT:
            kind = ModelKind.ENCODER
        tokenizer = replace(tokenizer, declared_kind=kind or tokenizer.declared_kind)
        tokenizer = with_model_config(tokenizer, self.config(CONFIG))
        tokenizer = with_sentence_config(tokenizer, self.config(SENTENCE_CONFIG))
        with suppress(TokvizError):  # tokenizing needs no generation_config.json; a check says so
            return replace(tokenizer, stop_ids=tuple(self.stop_ids))
        return tokenizer

    @cached_property
    def pipeline(self) -> dict[str, Any]:
        """tokenizer.json without its vocabulary, which must be one and not the path of one."""
        pipeline = parse_config(self.files.get("tokenizer.json", b"{}"), "tokenizer.json")
        if (version := pipeline.get("version", "1.0")) == "2.0":
            raise TokvizError(
                f"tokenizer.json is in the format {version}, which tokenizers 1.0 writes. Only "
                "tokenizers 1.0 or later can load it: transformers cannot, and so tokviz cannot. "
                "Give the file that it was made from, or build it with tokenizers 0.23."
            )
        model = pipeline.get("model", {})
        if not isinstance(model, dict) or any(
            isinstance(model.pop(table, None), str) for table in ("vocab", "merges")
        ):
            raise TokvizError(
                "tokenizer.json does not hold its vocabulary. Save or download it again."
            )
        return pipeline

    @property
    def sentencepiece_file(self) -> str | None:
        """A tiktoken file may have the same name, but does not begin as a protocol buffer."""
        models = (name for name in VOCABULARIES if name.endswith(".model") and name in self.files)
        return next((name for name in models if self.files[name].startswith(b"\n")), None)

    @property
    def roles(self) -> dict[str, str]:
        """The special tokens that have a job, such as `{"eos_token": "</s>"}`."""
        return self.roles_in("special_tokens_map.json") | self.roles_in("tokenizer_config.json")

    def roles_in(self, file: str) -> dict[str, str]:
        tokens = {
            key: value.get("content") if isinstance(value, dict) else value
            for key, value in self.config(file).items()
        }
        return {
            key: token
            for key, token in tokens.items()
            if key.endswith("_token") and isinstance(token, str)
        }

    def declared_ids(self) -> Iterator[tuple[str, str | None, dict[str, int]]]:
        """Each file and key that gives added tokens their IDs, with those IDs."""
        decoder = self.config("tokenizer_config.json").get("added_tokens_decoder") or {}
        listed = self.pipeline.get("added_tokens") or []
        with library_errors("A list of added tokens is damaged", "Save the tokenizer again."):
            in_config = {token["content"]: int(at) for at, token in decoder.items()}
            in_pipeline = {token["content"]: int(token["id"]) for token in listed}
            alone = {token: int(at) for token, at in self.config("added_tokens.json").items()}
        yield "tokenizer_config.json", "added_tokens_decoder", in_config
        yield "tokenizer.json", "added_tokens", in_pipeline
        yield "added_tokens.json", None, alone

    @property
    def processor_templates(self) -> dict[str, str]:
        """By their files, of which a processor prefers the first."""
        files = ("chat_template.json", "processor_config.json")
        found = {file: self.config(file).get("chat_template") for file in files}
        return {file: template for file, template in found.items() if isinstance(template, str)}

    @property
    def has_remote_code(self) -> bool:
        code = self.config("tokenizer_config.json").get("auto_map")
        return isinstance(code, list) or (isinstance(code, dict) and "AutoTokenizer" in code)

    @property
    def chat_templates(self) -> dict[str, str]:
        """Template files outrank the setting."""
        return self.template_files or self.template_setting

    @property
    def template_files(self) -> dict[str, str]:
        return {
            _template_name(name): io.TextIOWrapper(io.BytesIO(data), "utf-8").read()
            for name, data in self.files.items()
            if name.endswith(".jinja")
        }

    @property
    def template_setting(self) -> dict[str, str]:
        return named_templates(self.config("tokenizer_config.json").get("chat_template"))


def parse_config(data: bytes, name: str) -> dict[str, Any]:
    refuse_lfs_pointer(data, name)
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise TokvizError(
            f"{name} is not valid JSON ({error}). It may be cut short: save or download it again."
        ) from error
    if not isinstance(content, dict):
        raise TokvizError(f"{name} does not hold a JSON object. Save or download it again.")
    return content


def _template_name(file: str) -> str:
    folder, _, name = file.rpartition("/")
    return name.removesuffix(".jinja") if folder else "default"
