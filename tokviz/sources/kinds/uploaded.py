"""Files that a visitor has uploaded."""

from collections.abc import Sequence
from functools import partial

from tokviz.core.tokenizer import Code
from tokviz.inputs.uploads import Upload
from tokviz.sources import loose_files
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.gguf.header import MAGIC
from tokviz.sources.source import SavedSource
from tokviz.wording import listing, quote, visible

UNPACKED = Code(
    "'my_tokenizer'",
    comment="Put the files in my_tokenizer/, unpacked and under their usual names.",
)


class Uploaded(SavedSource):
    def __init__(self, uploads: Sequence[Upload]) -> None:
        self._uploads = uploads
        self.name = listing((visible(upload.name) for upload in uploads), 2)

    def read(self) -> Checkpoint:
        for name, data, *_ in self._uploads:
            if name.endswith(".gguf") or data.startswith(MAGIC):
                others = [f"Only {quote(name, 80)} is read."] if len(self._uploads) > 1 else []
                return Checkpoint.of_gguf(partial(self.read_part, name), name, *others)
        return loose_files.recognize((each.name, each.data) for each in self._uploads)

    def read_part(self, file: str, start: int, size: int) -> bytes:
        data = next((upload.data for upload in self._uploads if upload.name == file), b"")
        return data[start : start + size]

    def version(self) -> str:
        return repr([(upload.name, upload.digest) for upload in self._uploads])

    def folder_code(self) -> Code:
        return UNPACKED
