"""The back end for Hugging Face's `tokenizers`."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import tokenizers

from tokviz.core.backends.bulk import BulkEncoder
from tokviz.core.backends.interface import token_bytes
from tokviz.core.backends.long_texts import LONG, check_fits_whole, in_parts
from tokviz.core.backends.offsets import Offsets, offsets_from_bytes
from tokviz.core.backends.steps import steps_of
from tokviz.core.pieces import BYTE_OF_LETTER, Spelling
from tokviz.errors import TokvizError, tokenizer_failures
from tokviz.lazy import cached_property

STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
EMPTY_MODEL = {"type": "BPE", "vocab": {}, "merges": []}


def private_view(source: tokenizers.Tokenizer, model: Any = None) -> tokenizers.Tokenizer:
    """A tokenizer with settings and added tokens of its own, over the same vocabulary or `model`.

    It has no truncation or padding, which some tokenizer.json files switch on.
    """
    view = tokenizers.Tokenizer(model or source.model)
    for stage in STAGES:
        setattr(view, stage, getattr(source, stage))
    view.encode_special_tokens = source.encode_special_tokens
    view.add_tokens([token for _, token in sorted(source.get_added_tokens_decoder().items())])
    return view


class ModelTables:
    """A model's merges or scores. They can only be had by parsing it, so that waits until asked."""

    def __init__(self, model: Any) -> None:
        self._model = model

    @cached_property
    def ranks(self) -> dict[str, int]:
        """Each merge's rank, by its two pieces with a NUL between them."""
        merges = json.loads(self._model.__getstate__())["merges"]
        return {"\0".join(pair): rank for rank, pair in enumerate(merges)}

    @cached_property
    def scores(self) -> list[float]:
        return [score for _, score in json.loads(self._model.__getstate__())["vocab"]]


class RustBackend:
    """Options are settings of the Rust object, so each has a view that never changes.

    The batch calls are used for single texts too, because only they release the GIL.
    """

    def __init__(
        self,
        source: tokenizers.Tokenizer,
        tables: ModelTables | None = None,
        refusal: str | None = None,
    ) -> None:
        """With a `refusal` it is only a vocabulary, and encoding raises that message."""
        self.refusal = refusal
        self.pipeline = private_view(source)
        self.tables = tables or ModelTables(source.model)
        self.splits_special: bool = source.encode_special_tokens
        self._views: dict[bool | None, Any] = {
            splits: private_view(source) for splits in (False, True)
        }
        for split, view in self._views.items():
            view.encode_special_tokens = split
            view.post_processor = None  # RoBERTa's trims the spaces out of the offsets
        self._views[None] = self._views[self.splits_special]

        model = source.model
        self._spelling = _spelling(source)
        self.byte_level = self._spelling.byte_level
        self.marks_continuations = bool(self._spelling.continuation)
        self.algorithm = ("Byte-level " if self.byte_level else "") + type(model).__name__
        self.base_size: int = source.get_vocab_size(with_added_tokens=False)
        self.added = source.get_added_tokens_decoder()
        self.unknown_id = _unknown_id(model)
        self.missing_bytes = bytes(
            byte
            for letter, byte in BYTE_OF_LETTER.items()
            if self.byte_level and model.token_to_id(letter) is None
        )
        self._bulk = BulkEncoder(self._views[None], self.missing_bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return restored, (
            type(self),
            self.pipeline.to_str().encode(),
            self.splits_special,
            self.refusal,
        )

    def with_added(self, tokens: Sequence[tokenizers.AddedToken]) -> "RustBackend":
        view = private_view(self.pipeline)
        with tokenizer_failures():
            view.add_tokens(list(tokens))
            return type(self)(view, self.tables)

    def without_added(self) -> "RustBackend":
        view = tokenizers.Tokenizer(self.pipeline.model)
        for stage in STAGES:
            setattr(view, stage, getattr(self.pipeline, stage))
        return type(self)(view, self.tables)

    @cached_property
    def trims_offsets(self) -> bool:
        return any(step.get("trim_offsets") for step in steps_of(self.pipeline.post_processor))

    def check_can_encode(self) -> None:
        if self.refusal:
            raise TokvizError(self.refusal)

    def vocabulary(self) -> Iterable[int]:
        return list(self.pipeline.get_vocab().values())

    def encode(self, texts: Sequence[str], *, split_special: bool | None = None) -> list[list[int]]:
        self.check_can_encode()
        if any(len(text) > LONG for text in texts):
            return [ids for ids, _ in self.encode_with_offsets(texts, split_special=split_special)]
        return self._encode_whole(texts, split_special)

    def _encode_whole(self, texts: Sequence[str], split_special: bool | None) -> list[list[int]]:
        with tokenizer_failures():
            rows = self._bulk.encode(texts) if split_special is None else [None] * len(texts)
            rest = [text for text, ids in zip(texts, rows, strict=True) if ids is None]
            encodings = iter(self._views[split_special].encode_batch_fast(rest) if rest else ())
        return [next(encodings).ids if ids is None else ids for ids in rows]

    def encode_with_offsets(
        self, texts: Sequence[str], *, split_special: bool | None = None, trimmed: bool = False
    ) -> list[tuple[list[int], Offsets]]:
        self.check_can_encode()
        encode = partial(self._with_offsets, split_special=split_special, trimmed=trimmed)
        short = iter(encode([text for text in texts if len(text) <= LONG]))
        return [
            in_parts(text, lambda part: encode([part])[0]) if len(text) > LONG else next(short)
            for text in texts
        ]

    def _with_offsets(
        self, texts: list[str], split_special: bool | None, trimmed: bool
    ) -> list[tuple[list[int], Offsets]]:
        """From the bytes where they tell. The library encodes more slowly if it is asked."""
        found: dict[int, tuple[list[int], Offsets]] = {}
        if self.byte_level and not (trimmed and self.trims_offsets):
            missing = b"" if trimmed else self.missing_bytes
            for at, ids in enumerate(self._encode_whole(texts, split_special)):
                if offsets := offsets_from_bytes(texts[at], token_bytes(self, ids), missing):
                    found[at] = ids, offsets
        if rest := [at for at in range(len(texts)) if at not in found]:
            view = self.pipeline if trimmed else self._views[split_special]
            with tokenizer_failures():
                encodings = view.encode_batch([texts[at] for at in rest], add_special_tokens=False)
            for at, encoding in zip(rest, encodings, strict=True):
                found[at] = encoding.ids, Offsets.of(encoding.offsets)
        return [found[at] for at in range(len(texts))]

    def encode_inputs(
        self,
        first: str | list[str],
        second: str | list[str] | None,
        add_special: bool,
        split_special: bool | None,
        truncation: tuple[int, str, str] | None = None,
    ) -> tokenizers.Encoding:
        """The library's own result. `truncation` is a length, a side and a strategy."""
        check_fits_whole("".join(first) + "".join(second or ""))
        view = self.pipeline
        if truncation or split_special not in (None, self.splits_special):
            view = private_view(view)
            view.encode_special_tokens = (
                self.splits_special if split_special is None else split_special
            )
        if truncation:
            view.enable_truncation(truncation[0], direction=truncation[1], strategy=truncation[2])
        inputs = first if second is None else (first, second)
        with tokenizer_failures():
            return view.encode_batch([inputs], isinstance(first, list), add_special)[0]

    def decode(self, ids: Sequence[int]) -> str:
        with tokenizer_failures():
            text: str = self.pipeline.decode_batch([ids], skip_special_tokens=False)[0]
        if self.byte_level and self._spelling.word_end:  # CLIP leaves this step to transformers
            return text.replace(self._spelling.word_end, " ").strip()
        return text

    def normalize(self, text: str) -> str:
        normalizer = self.pipeline.normalizer
        with tokenizer_failures():
            return text if normalizer is None else str(normalizer.normalize_str(text))

    def piece(self, token_id: int) -> str | None:
        if token_id in self.added:
            return str(self.added[token_id].content)
        return self.pipeline.id_to_token(token_id) if 0 <= token_id < 2**32 else None

    def piece_bytes(self, piece: str) -> bytes:
        return self._spelling.bytes_of(piece)


def restored(
    kind: type[RustBackend], saved: bytes, splits_special: bool, refusal: str | None = None
) -> RustBackend:
    """From the JSON of a back end's pipeline, exactly as it was."""
    is_unigram = b'"model":{"type":"Unigram"' in saved
    pipeline = _exact_unigram(saved) if is_unigram else tokenizers.Tokenizer.from_buffer(saved)
    pipeline.encode_special_tokens = splits_special
    return kind(pipeline, refusal=refusal)


def _exact_unigram(saved: bytes) -> tokenizers.Tokenizer:
    """The library's parser may miss a score's last digit, which can decide a tie."""
    pipeline = json.loads(saved)
    model = pipeline["model"]
    stages = tokenizers.Tokenizer.from_str(json.dumps(pipeline | {"model": EMPTY_MODEL}))
    scores = list(map(tuple, model.pop("vocab")))
    unigram = tokenizers.models.Unigram(scores, model["unk_id"], model["byte_fallback"])
    return private_view(stages, unigram)


def _spelling(source: tokenizers.Tokenizer) -> Spelling:
    steps = steps_of(source.pre_tokenizer) + steps_of(source.decoder)
    types = {step["type"] for step in steps}
    spaces = [step["replacement"] for step in steps if step["type"] == "Metaspace"] + [
        step["pattern"].get("String", "")
        for step in steps
        if step["type"] == "Replace" and step["content"] == " "
    ]
    return Spelling(
        byte_level="ByteLevel" in types,
        byte_fallback="ByteFallback" in types or getattr(source.model, "byte_fallback", False),
        space=spaces[0] if spaces else "",
        continuation=getattr(source.model, "continuing_subword_prefix", None) or "",
        word_end=getattr(source.model, "end_of_word_suffix", None) or "",
    )


def _unknown_id(model: Any) -> int | None:
    """The model's own unknown token. GPT-2's config names one that its model never uses."""
    if not isinstance(model, tokenizers.models.Unigram):
        return model.token_to_id(model.unk_token) if model.unk_token else None
    # Unigram does not tell its unk_id, so give it a character that no vocabulary holds.
    try:
        tokens = model.tokenize("\U0010ffff")
    except Exception:  # it has no unknown token
        return None
    return int(tokens[0].id) if len(tokens) == 1 else None
