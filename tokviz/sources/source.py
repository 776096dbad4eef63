"""What every kind of source can do. `resolve` picks the kind, and nothing else asks for it."""

import threading
from abc import ABC, abstractmethod
from pathlib import Path

from tokviz.core.tokenizer import Code, Origin, Tokenizer
from tokviz.errors import TokvizError
from tokviz.sources import engines
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.stored import Stored

# Building takes several times the memory that a tokenizer keeps. And transformers imports its parts
# on first use, which is not safe from two threads.
_building = threading.Lock()


class Source(ABC):
    name: str
    revision: str | None = None
    subfolder: str | None = None
    is_trusted = False
    """Only the files on one's own computer may have settings that name other files."""
    is_downloaded = False
    """A server's allow-list applies only to what is downloaded."""
    has_a_model = True
    """Whether it belongs to a model, which has weights somewhere."""
    is_edited = False
    """Whether its files were changed in memory, so that no cache may serve it."""
    is_whole = True
    """Whether a file that is missing here is missing from the model."""

    @abstractmethod
    def build(self, checkpoint: Checkpoint, engine: str | None = None) -> Tokenizer: ...

    def may_be_kept(self) -> bool:
        """Whether what is built from it may stay on this disk. No visitor's own files may."""
        return self.is_trusted

    def read(self) -> Checkpoint:
        """Its files as they are, if it has any."""
        return Checkpoint({})

    def stored(self, file: str) -> Stored | None:
        """A file that is too large to read whole, such as weights, if there is one of this name."""
        return None

    def has_shards(self) -> bool:
        """Whether it is seen to hold parts of a model's weights, without the help of an index."""
        return False

    def whole(self) -> Path:
        """The folder with all of its files, or its GGUF. What is on the Hub is downloaded."""
        raise TokvizError(f"{self.name} is not a folder. Save or unpack it in one, and give that.")

    def paths(self) -> list[Path]:
        """Its files, if they are the user's own. No output may replace one."""
        return []

    def on_this_disk(self) -> "Source | None":
        """Itself, or what was downloaded of it before."""
        return self

    def load(self, engine: str | None = None) -> Tokenizer:
        return self.build(self.read(), engine)

    def version(self) -> str:
        """What tells it from another source of this kind, name and revision. It may be a secret."""
        return ""


class SavedSource(Source):
    """A source that has the files of a saved tokenizer."""

    @abstractmethod
    def folder_code(self) -> Code:
        """What a snippet gives to `from_pretrained`."""

    def load_code(self) -> Code:
        """What a snippet gives to `tokviz.load`."""
        return Code(repr(self.name))

    def file_code(self, file: str) -> Code:
        """How a snippet finds one of the files."""
        folder = self.folder_code()
        return folder._replace(expression=f"{folder.expression} + {'/' + file!r}")

    def origin(self, location: Code, engine: str | None = None) -> Origin:
        return Origin(self.name, location, self.revision, engine, self.subfolder)

    def build(self, checkpoint: Checkpoint, engine: str | None = None) -> Tokenizer:
        with _building:
            return engines.build(checkpoint, self, engine)
