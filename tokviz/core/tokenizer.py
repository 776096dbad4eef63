"""A loaded tokenizer: a back end, and the facts that its configuration adds."""

import json
import os
import re
import unicodedata
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from tokenizers import AddedToken

from tokviz.core.backends.interface import Backend, token_bytes
from tokviz.core.backends.rust import RustBackend
from tokviz.core.characters import CharacterTable, accents_of, essential_marks_of, without_spaces
from tokviz.core.model_kind import ModelKind, guess_kind
from tokviz.errors import TokvizError, check_type, library_errors
from tokviz.lazy import cached_property
from tokviz.outputs import writing
from tokviz.wording import listing, plural, visible

_OUTRANK_SAVED_FILES = ("chat_template.jinja", "special_tokens_map.json", "added_tokens.json")


class Code(NamedTuple):
    """A piece of a Python snippet."""

    expression: str
    imports: str = ""
    comment: str = ""


@dataclass(frozen=True)
class Origin:
    """Where a tokenizer came from, which is what a snippet needs to load it again."""

    source: str
    location: Code
    """The arguments with which the engine's own loader finds it."""
    revision: str | None = None
    engine: str | None = None
    """None for transformers."""
    subfolder: str | None = None
    supplied: tuple[tuple[str, object], ...] = ()
    """The settings that we chose for a vocabulary that came with none."""
    added: tuple[AddedToken, ...] = ()
    """The tokens that `add_tokens` put in."""


class Published(NamedTuple):
    """tokenizer.json as it is, where transformers has rebuilt some of its `stages`."""

    tokenizer: "Tokenizer"
    stages: tuple[str, ...]


class IgnoredSetting(NamedTuple):
    """Something in a model's files that the user's own code may follow, and we do not."""

    file: str
    key: str | None
    problem: str
    fix: str
    trigger: re.Pattern[str] | None = None
    """It matters only for a text that this matches."""
    is_harmless: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Tokenizer:
    """Read-only, and safe to share between threads. Get one from `tokviz.load`."""

    origin: Origin
    backend: Backend
    class_name: str
    roles: Mapping[str, str] = field(default_factory=dict)
    """The special tokens that have a job, such as `{"eos_token": "</s>"}`."""
    role_ids: Mapping[str, int] = field(default_factory=dict)
    prefix_ids: tuple[int, ...] = ()
    """What `add_special_tokens` puts before a text; `suffix_ids` is what it puts after."""
    suffix_ids: tuple[int, ...] = ()
    doubles_suffix: bool = True
    """False if, like ByT5, it adds none to a text that ends in it."""
    declared_kind: ModelKind | None = None
    """What the model's config says, if there is one."""
    stop_ids: tuple[int, ...] = ()
    """The IDs on which the model's files make generation stop."""
    decoder_start_id: int | None = None
    """What an encoder-decoder puts before its labels, to make its decoder's input."""
    max_length: int | None = None
    max_length_source: str = ""
    """Where it is from, if that is not `model_max_length`."""
    is_max_length_given: bool = False
    """Whether it is the user's own, and so the one at which their trainer cuts."""
    is_for_embedding: bool = False
    """Whether sentence-transformers runs its model, which reads each text of a pair alone."""
    label_names: tuple[str, ...] = ()
    """A classifier's, by their IDs."""
    chat_templates: Mapping[str, str] = field(default_factory=dict)
    processor_template: str | None = None
    """Its chat template, if that is a processor's, which `AutoTokenizer` does not read."""
    gguf_file: str | None = None
    """The name of the GGUF that it was read from."""
    saved_settings: Mapping[str, object] = field(default_factory=dict)
    """The other settings that an export must carry, such as `padding_side`."""
    engines: tuple[str, ...] = ()
    """Those that its files allow."""
    published: Published | None = None
    ignored: tuple[IgnoredSetting, ...] = ()
    notices: tuple[str, ...] = ()
    """What was guessed, skipped or substituted in loading it."""
    serial: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Tells one load from another. Views with added tokens share it."""

    def __repr__(self) -> str:
        return f"<Tokenizer {visible(self.name)}>"

    def __getstate__(self) -> dict[str, object]:
        """Without what it has worked out and kept."""
        return {attribute.name: getattr(self, attribute.name) for attribute in fields(self)}

    @property
    def name(self) -> str:
        name, revision, engine = self.origin.source, self.origin.revision, self.origin.engine
        if self.origin.subfolder:
            name += f"/{self.origin.subfolder}"
        if revision:
            name += f"@{revision}"
        if engine and engine not in ("tiktoken", "llama.cpp"):  # these sources have no other engine
            name += f" ({engine})"
        if self.origin.added:
            name += f" + {plural(len(self.origin.added), 'added token')}"
        return name

    @cached_property
    def vocab_size(self) -> int:
        """The number of tokens, added ones included."""
        base = self.backend.base_size
        return base + sum(token_id >= base for token_id in self.backend.added)

    @cached_property
    def special_ids(self) -> frozenset[int]:
        marked = (token_id for token_id, token in self.backend.added.items() if token.special)
        return frozenset([*marked, *self.role_ids.values()])

    @property
    def kind(self) -> ModelKind:
        has_template = bool(self.chat_templates)
        return self.declared_kind or guess_kind(self.class_name, self.roles, has_template)

    @property
    def kind_notices(self) -> list[str]:
        guess = f"No config.json says what kind of model this is. We guessed {self.kind.value}."
        return [] if self.declared_kind else [guess]

    @property
    def is_causal(self) -> bool:
        return self.kind == ModelKind.CAUSAL

    @property
    def adds_bos(self) -> bool:
        return self.is_causal and self.role_ids.get("bos_token") in self.prefix_ids

    @property
    def padding_id(self) -> int | None:
        """People pad with EOS where a tokenizer has no pad token."""
        return self.role_ids.get("pad_token", self.role_ids.get("eos_token"))

    def inserted_around(self, ids: list[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """What `add_special_tokens` puts before and after the IDs of a text."""
        ends_in_suffix = tuple(ids[-len(self.suffix_ids) :]) == self.suffix_ids
        if ends_in_suffix and not self.doubles_suffix:
            return self.prefix_ids, ()
        return self.prefix_ids, self.suffix_ids

    def encode_whole(self, texts: Sequence[str]) -> list[list[int]]:
        """With what `add_special_tokens` puts around each."""
        rows = self.backend.encode(texts)
        around = map(self.inserted_around, rows)
        return [[*before, *ids, *after] for ids, (before, after) in zip(rows, around, strict=True)]

    def rust(self, purpose: str) -> RustBackend:
        """The back end, for work that needs its stages. `purpose` ends "it cannot …"."""
        if not isinstance(self.backend, RustBackend):
            raise TokvizError(
                f"{self.name} does not expose its stages here, so it cannot {purpose}. "
                "Choose a tokenizer or an engine that uses a tokenizer.json."
            )
        self.backend.check_can_encode()
        return self.backend

    @property
    def can_encode(self) -> bool:
        return not (isinstance(self.backend, RustBackend) and self.backend.refusal)

    def saved_files(self) -> dict[str, str]:
        backend = self.rust("be exported")
        backend.check_can_encode()
        # This class runs tokenizer.json as it is, where a model's own class would rebuild it.
        config = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            **self.roles,
            **self.saved_settings,
        }
        if self.max_length:
            config["model_max_length"] = self.max_length
        if templates := self.chat_templates:
            listed = [{"name": name, "template": text} for name, text in templates.items()]
            config["chat_template"] = (
                templates["default"] if list(templates) == ["default"] else listed
            )
        return {
            "tokenizer.json": backend.pipeline.to_str(),
            "tokenizer_config.json": json.dumps(config, indent=2),
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the files that `AutoTokenizer.from_pretrained(folder)` loads to the same IDs."""
        check_type(folder, str | os.PathLike, "The folder", "Give its path")
        files = self.saved_files()
        with library_errors(f"The tokenizer cannot be saved in {folder}", "Choose another folder."):
            if stale := [name for name in _OUTRANK_SAVED_FILES if Path(folder, name).exists()]:
                raise TokvizError(
                    f"{folder} has {listing(stale)}, which would override what is saved. Remove "
                    "that, or choose an empty folder."
                )
            Path(folder).mkdir(parents=True, exist_ok=True)
            with writing() as outputs:
                for name, text in files.items():
                    outputs.file(Path(folder, name)).write_text(text, encoding="utf-8")

    @property
    def maximum(self) -> str:
        """The maximum length in words, if there is one."""
        source = self.max_length_source and f" ({self.max_length_source})"
        return f"{self.max_length:,}{source}" if self.max_length else ""

    def label_name(self, label: int) -> str:
        return self.label_names[label] if 0 <= label < len(self.label_names) else f"class {label}"

    def with_label_names(self, names: Iterable[str] | Mapping[int, str] | None) -> "Tokenizer":
        if names is None:
            return self
        if isinstance(names, Mapping):
            names = [names[at] for at in sorted(names, key=int)]
        listed = (
            tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (0,)
        )
        if not all(isinstance(name, str) for name in listed):
            raise TokvizError('The labels\' names are not a list. Give one such as ["O", "B-PER"].')
        return replace(self, label_names=tuple(map(str, listed)))

    def with_max_length(self, max_length: int | None) -> "Tokenizer":
        if max_length is None:
            return self
        if not isinstance(max_length, Integral) or max_length < 1:
            raise TokvizError(f"The maximum length is {max_length!r}. Give a whole number above 0.")
        return replace(
            self, max_length=int(max_length), max_length_source="", is_max_length_given=True
        )

    def piece(self, token_id: int) -> str:
        """The token as the vocabulary writes it. An ID that it lacks has an empty piece."""
        return self.backend.piece(token_id) or ""

    @cached_property
    def special_pattern(self) -> re.Pattern[str]:
        """Matches the text of any special token."""
        pieces = sorted(filter(None, map(self.piece, self.special_ids)), key=len, reverse=True)
        return re.compile("|".join(map(re.escape, pieces)) or "(?!)")

    def is_one_token(self, text: str) -> bool:
        if text not in self._single_tokens:
            (ids,) = self.backend.encode([text])
            inked = [token for token in self.token_bytes(ids) if token.strip()]
            if len(inked) != 1 or self.backend.unknown_id in ids:
                return False
            self._single_tokens.add(text)
        return True

    @cached_property
    def _single_tokens(self) -> set[str]:
        return set()

    def splits_into_bytes(self, text: str) -> bool:
        """Whether this is one character, and its tokens are parts of its bytes."""
        if len(text) != 1:
            return False
        tokens = self.token_bytes(self.backend.encode([text])[0])
        return any(token.decode(errors="ignore").encode() != token for token in tokens)

    def token_bytes(self, ids: Iterable[int]) -> list[bytes]:
        return token_bytes(self.backend, ids)

    @cached_property
    def drops(self) -> CharacterTable:
        """Which characters this tokenizer throws away, wholly or in part, with no unknown token."""
        backend = self.backend

        def is_dropped(character: str, ids: list[int]) -> bool:
            if not without_spaces(character):
                return False
            normalized = backend.normalize(character)
            if len(essential_marks_of(normalized)) < len(essential_marks_of(character)):
                return True
            if not without_spaces(normalized):
                return not _is_accent(character)
            if any(byte in backend.missing_bytes for byte in normalized.encode()):
                return backend.unknown_id not in ids
            if backend.unknown_id is not None and _is_accent(character):
                return False  # with an unknown token at hand, dropping it is accent stripping
            return not b"".join(token_bytes(backend, ids)).strip()

        return CharacterTable(lambda asked: map(is_dropped, asked, backend.encode(asked)))

    @cached_property
    def strips(self) -> CharacterTable:
        """Which characters reach the model without an accent that they had."""
        backend = self.backend

        def is_stripped(character: str, ids: list[int]) -> bool:
            if backend.unknown_id in ids or essential_marks_of(character):
                return False
            seen = b"".join(token_bytes(backend, ids)).decode(errors="replace")
            return len(accents_of(seen)) < len(accents_of(character))

        def ask(characters: list[str]) -> list[bool]:
            accented = list(filter(accents_of, characters))
            answers = map(is_stripped, accented, backend.encode(accented))
            stripped = set(compress(accented, answers))
            return [character in stripped for character in characters]

        return CharacterTable(ask)


def _is_accent(character: str) -> bool:
    parts = without_spaces(unicodedata.normalize("NFKD", character))
    return all(unicodedata.category(part).startswith("M") for part in parts)
