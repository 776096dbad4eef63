"""Files that a visitor has uploaded."""

from collections.abc import Sequence

from tokviz.core.tokenizer import Code
from tokviz.inputs.uploads import Upload
from tokviz.sources import loose_files
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.source import SavedSource
from tokviz.wording import listing, visible

UNPACKED = Code(
    "'my_tokenizer'",
    comment="Put the files in my_tokenizer/, unpacked and under their usual names.",
)


class Uploaded(SavedSource):
    def __init__(self, uploads: Sequence[Upload]) -> None:
        self._uploads = uploads
        self.name = listing((visible(upload.name) for upload in uploads), 2)

    def read(self) -> Checkpoint:
        return loose_files.recognize((each.name, each.data) for each in self._uploads)

    def version(self) -> str:
        return repr([(upload.name, upload.digest) for upload in self._uploads])

    def folder_code(self) -> Code:
        return UNPACKED
