"""The back end for Google's own `sentencepiece`."""

from collections.abc import Iterable, Sequence

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken

from tokviz.core.backends.offsets import Offsets, Pairs
from tokviz.core.pieces import Spelling
from tokviz.errors import tokenizer_failures

_SPELLING = Spelling(byte_fallback=True, space="▁")


class SentencePieceBackend:
    """It never reads a control token from the text, so `split_special` changes nothing."""

    splits_special = True
    byte_level = False
    marks_continuations = False
    missing_bytes = b""

    def __init__(self, model: bytes) -> None:
        self.processor = processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        trainer = sentencepiece_model_pb2.ModelProto.FromString(model).trainer_spec
        self.algorithm = {1: "Unigram", 2: "BPE", 3: "Words", 4: "Characters"}[trainer.model_type]
        self.base_size: int = processor.get_piece_size()
        self.unknown_id: int | None = processor.unk_id()
        self.added = {
            token_id: AddedToken(processor.id_to_piece(token_id), special=True)
            for token_id in range(self.base_size)
            if processor.is_control(token_id) or processor.is_unknown(token_id)
        }

    def encode(self, texts: Sequence[str], *, split_special: bool | None = None) -> list[list[int]]:
        with tokenizer_failures():
            return list(self.processor.encode(list(texts))) if texts else []

    def encode_with_offsets(
        self, texts: Sequence[str], *, split_special: bool | None = None, trimmed: bool = False
    ) -> list[tuple[list[int], Offsets]]:
        with tokenizer_failures():
            results = [self.processor.encode(text, out_type="offset_mapping") for text in texts]
        return [
            (result["ids"], _shared_by_bytes(result["pieces"], result["offsets"]))
            for result in results
        ]

    def decode(self, ids: Sequence[int]) -> str:
        with tokenizer_failures():
            return str(self.processor.decode(list(ids))) if ids else ""

    def normalize(self, text: str) -> str:
        # Between letters, so that no space is added to it or stripped from it.
        return (
            str(self.processor.normalize(f"|{text}|"))
            .partition("|")[2]
            .removesuffix("|")
            .replace("▁", " ")
        )

    def piece(self, token_id: int) -> str | None:
        return self.processor.id_to_piece(token_id) if 0 <= token_id < self.base_size else None

    def vocabulary(self) -> Iterable[int]:
        return range(self.base_size)

    def piece_bytes(self, piece: str) -> bytes:
        return _SPELLING.bytes_of(piece)


def _shared_by_bytes(pieces: list[str], offsets: Pairs) -> Offsets:
    """Where one character makes several tokens, sentencepiece gives it to the last alone."""
    for index in reversed(range(len(offsets) - 1)):
        start, end = offsets[index]
        if start == end and pieces[index] != "▁":
            offsets[index] = start, min(start + 1, offsets[index + 1][1])
    return Offsets.of(offsets)
