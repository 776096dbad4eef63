"""A folder or a file on this machine."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tokviz.core.tokenizer import Code
from tokviz.errors import TokvizError
from tokviz.inputs.text_files import open_path
from tokviz.lazy import cached_property
from tokviz.sources import disk, loose_files, zips
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.gguf.header import MAGIC, first_part, model_files
from tokviz.sources.kinds.uploaded import UNPACKED
from tokviz.sources.names import KNOWN, VOCABULARIES
from tokviz.sources.source import SavedSource
from tokviz.sources.stored import Stored
from tokviz.wording import quote


@dataclass
class Folder(SavedSource):
    name: str
    is_trusted = True

    def read(self) -> Checkpoint:
        saved = Checkpoint.of_folder(disk.read_folder(Path(self.name)))
        models = model_files(path.name for path in self._gguf_files())
        if models and not saved.has_vocabulary:
            return Checkpoint.of_first_model(self._read_part, models)
        return saved

    def _gguf_files(self) -> list[Path]:
        return sorted(Path(self.name).glob("*.gguf"))

    def _read_part(self, file: str, start: int, size: int) -> bytes:
        return disk.read_part(Path(self.name, file), start, size)

    def stored(self, file: str) -> Stored | None:
        return disk.stored(Path(self.name, file), file)

    def whole(self) -> Path:
        return Path(self.name)

    def paths(self) -> list[Path]:
        return disk.model_paths(Path(self.name))

    def has_shards(self) -> bool:
        return any(Path(self.name).glob("model-*-of-*.safetensors"))

    def version(self) -> str:
        folder = Path(self.name)
        return _last_saved(
            [folder / name for name in disk.names_in(folder)]
            + self._gguf_files()
            + _weights_in(folder)
        )

    def folder_code(self) -> Code:
        return Code(repr(self.name))


@dataclass
class File(SavedSource):
    name: str
    is_trusted = True

    def _exists(self) -> bool:
        return os.path.exists(self.name)  # noqa: PTH110 (Path raises on a long name)

    def _with_companions(self) -> list[Path]:
        """A file with a usual name is loaded with the others that belong to it.

        Of the vocabularies in its folder, one that is named is the only one read.
        """
        file = Path(self.name)
        if file.name not in KNOWN:
            return [file]
        rivals = set(VOCABULARIES) - {file.name} if file.name in VOCABULARIES else set()
        names = disk.names_in(file.parent)
        return [file.parent / name for name in names if name in KNOWN and name not in rivals]

    def read(self) -> Checkpoint:
        if not self._exists():
            raise TokvizError(
                f"There is no file or folder {quote(self.name, 200)}. Check the path."
            )
        first = Path(first_part(self.name))
        if first.suffix == ".gguf" or disk.read_part(first, 0, len(MAGIC)) == MAGIC:
            if not first.is_file():
                raise TokvizError(
                    f"The metadata is in the first part, {quote(first.name, 200)}. Put it beside "
                    "this one."
                )
            notices = [] if first == Path(self.name) else [f"This is its first part, {first.name}."]
            return Checkpoint.of_gguf(partial(disk.read_part, first), first.name, *notices)
        if self._zip:
            return loose_files.unzipped(self._zip)
        if first.suffix == ".safetensors":
            raise loose_files.weights_alone(first.name)
        paths = self._with_companions()
        named = zip((path.name for path in paths), disk.contents(paths), strict=True)
        return loose_files.recognize(named)

    @cached_property
    def _zip(self) -> zips.Zip | None:
        path = Path(self.name)
        if path.name in KNOWN or disk.read_part(path, 0, len(zips.MAGIC)) != zips.MAGIC:
            return None
        return zips.Zip(
            path.name, partial(open_path, self.name), f"{path.resolve()} {self.version()}"
        )

    def paths(self) -> list[Path]:
        path = Path(self.name)
        return disk.model_paths(path.parent if path.name in KNOWN else path)

    def whole(self) -> Path:
        path = Path(self.name)
        if path.name in KNOWN:
            return path.parent
        return path.with_name(first_part(path.name)) if self.read().gguf else super().whole()

    def stored(self, file: str) -> Stored | None:
        path = Path(self.name)
        if self._zip:
            return self._zip.stored(file)
        is_own = path.name in KNOWN or file == first_part(path.name)
        return disk.stored(path.parent / file, file) if is_own else None

    def version(self) -> str:
        if not self._exists():
            return ""
        path = Path(self.name)
        weights = _weights_in(path.parent) if path.name in KNOWN else []
        return _last_saved(self._with_companions() + weights)

    def folder_code(self) -> Code:
        path = Path(self.name)
        return Code(repr(str(path.parent))) if path.name in KNOWN else UNPACKED

    def file_code(self, file: str) -> Code:
        return super().file_code(file) if self.name.endswith(".zip") else Code(repr(self.name))


def _weights_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.safetensors*"))


def _last_saved(paths: list[Path]) -> str:
    found = ((path.name, path.stat()) for path in paths if path.exists())
    return repr([(name, status.st_size, status.st_mtime_ns) for name, status in found])
