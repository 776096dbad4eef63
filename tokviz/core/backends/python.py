"""The back end for transformers' tokenizers that are written in Python, and give no offsets."""

import codecs
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tokviz.core.backends.interface import token_bytes
from tokviz.core.backends.offsets import Offsets, offsets_from_bytes
from tokviz.core.backends.piece_spans import Tokens, piece_spans
from tokviz.core.pieces import Spelling
from tokviz.errors import TokvizError, tokenizer_failures
from tokviz.wording import quote


class PythonBackend:
    """The wrapper has state, and MeCab is not safe between threads, so calls take turns."""

    missing_bytes = b""

    def __init__(self, wrapper: Any) -> None:
        self._wrapper, self._lock = wrapper, threading.Lock()
        self.added = dict(wrapper.added_tokens_decoder)
        self._pieces = {token_id: piece for piece, token_id in wrapper.get_vocab().items()}
        self._pieces |= {token_id: token.content for token_id, token in self.added.items()}
        self.splits_special = bool(wrapper.split_special_tokens)
        self.base_size: int = wrapper.vocab_size
        self.unknown_id: int | None = wrapper.unk_token_id
        self._lacks_unknown = wrapper.convert_tokens_to_ids("\U0010ffff") is None
        self.byte_level = wrapper.tokenize("é") == ["Ã", "©"] and " " in self._pieces.values()
        self._delimiter = delimiter = getattr(wrapper, "word_delimiter_token", None)
        # wav2vec2 would merge repeated letters, as it does for a model's output.
        self._decoding = {"group_tokens": False} if delimiter else {}
        pieces = self._pieces.values()

        def if_common(mark: str, has_mark: Callable[[str, str], bool]) -> str:
            is_common = sum(has_mark(piece, mark) for piece in pieces) > len(pieces) / 20
            return mark if is_common else ""

        self._joiner = if_common("@@", str.endswith)
        self._spelling = Spelling(
            byte_level=bool(if_common("Ġ", str.startswith)),
            byte_fallback="<0x00>" in pieces,
            space=delimiter or if_common("▁", str.startswith),
            continuation=if_common("##", str.startswith),
            word_end=if_common("</w>", str.endswith),
        )
        self.marks_continuations = bool(self._spelling.continuation)
        # wav2vec2 lists its word delimiter among the added tokens, though it is only a space.
        self.added = {at: token for at, token in self.added.items() if token.content != delimiter}
        signs = {
            "Bytes": self.byte_level,
            "WordPiece": self.marks_continuations,
            "Characters": delimiter,
        }
        self.algorithm = next((name for name, sign in signs.items() if sign), "Python")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._wrapper,)

    def encode(self, texts: Sequence[str], *, split_special: bool | None = None) -> list[list[int]]:
        options = {
            "add_special_tokens": False,
            "split_special_tokens": self.splits_special if split_special is None else split_special,
            "verbose": False,
        }
        with self._lock, tokenizer_failures():
            for text in texts if self._lacks_unknown else ():
                self._refuse_unknown(text)
            return [self._wrapper(text, **options)["input_ids"] for text in texts]

    def _refuse_unknown(self, text: str) -> None:
        for piece in self._wrapper.tokenize(text):
            if self._wrapper.convert_tokens_to_ids(piece) is None:
                raise TokvizError(
                    f"The vocabulary lacks its unknown token, so {quote(piece)} gets no ID. Add "
                    f"{quote(self._wrapper.unk_token or '<unk>')} to it, as its unk_token."
                )

    def encode_with_offsets(
        self, texts: Sequence[str], *, split_special: bool | None = None, trimmed: bool = False
    ) -> list[tuple[list[int], Offsets]]:
        def tokens_of(text: str) -> Tokens:
            return self._tokens(self.encode([text], split_special=split_special)[0])

        def offsets(text: str, ids: list[int]) -> Offsets:
            if exact := offsets_from_bytes(text, token_bytes(self, ids)):
                return exact
            if self._delimiter:  # a typed one gets the token of a space
                text = text.replace(self._delimiter, " " * len(self._delimiter))
            return Offsets.of(piece_spans(text, self._tokens(ids), tokens_of))

        rows = self.encode(texts, split_special=split_special)
        return [(ids, offsets(text, ids)) for text, ids in zip(texts, rows, strict=True)]

    def _tokens(self, ids: list[int]) -> Tokens:
        """The tokens of a split character are empty but for the last, which spells it."""
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        return [
            None if token == self.unknown_id else decoder.decode(spelled)
            for token, spelled in zip(ids, token_bytes(self, ids), strict=True)
        ]

    def decode(self, ids: Sequence[int]) -> str:
        with self._lock, tokenizer_failures():
            return str(
                self._wrapper.decode(
                    list(ids), clean_up_tokenization_spaces=False, **self._decoding
                )
            )

    def normalize(self, text: str) -> str:
        return text

    def piece(self, token_id: int) -> str | None:
        return self._pieces.get(token_id)

    def vocabulary(self) -> Iterable[int]:
        return self._pieces

    def piece_bytes(self, piece: str) -> bytes:
        if self.byte_level:
            return piece.encode("latin-1", "replace")
        return self._spelling.bytes_of(piece.removesuffix(self._joiner))
