"""Files that a visitor has uploaded."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tokviz.core.tokenizer import Code
from tokviz.errors import TokvizError
from tokviz.inputs.uploads import Upload
from tokviz.sources import loose_files, zips
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.gguf.header import MAGIC, model_files
from tokviz.sources.names import weight_files
from tokviz.sources.source import SavedSource
from tokviz.sources.stored import Stored
from tokviz.wording import listing, quote, visible

UNPACKED = Code(
    "'my_tokenizer'",
    comment="Put the files in my_tokenizer/, unpacked and under their usual names.",
)


class Uploaded(SavedSource):
    is_whole = False

    def __init__(self, uploads: Sequence[Upload], name: str = "") -> None:
        self._uploads = uploads
        self.name = name or listing((visible(upload.name) for upload in uploads), 2)

    def read(self) -> Checkpoint:
        ggufs = [upload.name for upload in self._uploads if upload.data.startswith(MAGIC)]
        ggufs += model_files(upload.name for upload in self._uploads)
        if ggufs and self._uploads[1:]:
            return self._one_gguf(list(dict.fromkeys(ggufs)))
        if ggufs:
            return Checkpoint.of_gguf(partial(self._read_part, ggufs[0]), ggufs[0])
        weights = weight_files([upload.name for upload in self._uploads])
        others = [
            (upload.name, upload.data) for upload in self._uploads if upload.name not in weights
        ]
        if weights and not others:
            raise loose_files.weights_alone(weights[0])
        return loose_files.recognize(others)

    def _one_gguf(self, ggufs: list[str]) -> Checkpoint:
        model = Checkpoint.of_first_model(self._read_part, ggufs)
        used = model.gguf and model.gguf.header.name
        others = listing(quote(upload.name, 80) for upload in self._uploads if upload.name != used)
        notice = f"Skipped, because a GGUF holds its whole tokenizer: {others}."
        return replace(model, notices=(*model.notices, notice))

    def _read_part(self, file: str, start: int, size: int) -> bytes:
        data = next((upload.data for upload in self._uploads if upload.name == file), b"")
        return data[start : start + size]

    def stored(self, file: str) -> Stored | None:
        """A loose file outranks one in a zip."""
        for name, data, digest, *_ in self._uploads:
            if name == file:
                return Stored.opened_by(partial(io.BytesIO, data), name, len(data), digest)
        for name, data, digest, *_ in self._uploads:
            if data.startswith(zips.MAGIC):
                with suppress(TokvizError):  # reading the tokenizer has said that it was skipped
                    if found := zips.Zip(name, partial(io.BytesIO, data), digest).stored(file):
                        return found
        return None

    def version(self) -> str:
        return repr([(upload.name, upload.digest) for upload in self._uploads])

    def folder_code(self) -> Code:
        return UNPACKED
