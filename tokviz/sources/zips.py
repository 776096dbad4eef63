"""A model's folder in a zip. Nothing is unpacked to disk, so no name in it can lead anywhere."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from tokviz.errors import TokvizError, library_errors
from tokviz.lazy import cached_property
from tokviz.sources.names import (
    VOCABULARIES,
    Files,
    check_tokenizer_size,
    tokenizer_files,
    usual_name,
)
from tokviz.sources.stored import Open, Stored, UnreadError
from tokviz.wording import quote

MAGIC = b"PK"
FIXES_COMMENT = b"The files that tokviz has fixed. Unpack them over the model's own."

_MOST_MEMBERS = 10_000
# Weights shrink by a third at most. Unpacking is the only way to reach a part of a file.
_MOST_SHRINKING, _QUICK_TO_UNPACK = 20, 100_000_000


@dataclass(frozen=True)
class Zip:
    name: str
    open_file: Open
    identity: str = ""

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        fix = "Zip the tokenizer's folder again."
        with (
            library_errors(f"{quote(self.name)} cannot be unpacked", fix),
            self.open_file() as file,
        ):
            yield zipfile.ZipFile(file)

    @cached_property
    def _members(self) -> dict[str, zipfile.ZipInfo]:
        """By their paths in the model's folder."""
        with self._archive() as archive:
            members = {
                PurePosixPath(member.filename.replace("\\", "/")): member
                for member in archive.infolist()[:_MOST_MEMBERS]
            }
        home = self._home([path for path in members if "__MACOSX" not in path.parts])
        return {
            path.relative_to(home).as_posix(): member
            for path, member in members.items()
            if path.is_relative_to(home)
        }

    def _home(self, paths: list[PurePosixPath]) -> PurePosixPath:
        if self.holds_fixes:
            return PurePosixPath()
        homes = {path.parent for path in paths if usual_name(path.name) in VOCABULARIES}
        homes = homes or {path.parent for path in paths if path.name == "adapter_config.json"}
        depth = min((len(home.parts) for home in homes), default=0)
        top = [home for home in homes if len(home.parts) == depth]
        if len(top) != 1:
            fault = "several tokenizers" if top else "no vocabulary file, such as tokenizer.json"
            raise TokvizError(
                f"{quote(self.name)} holds {fault}. Zip the folder of one saved tokenizer."
            )
        return top[0]

    @cached_property
    def holds_fixes(self) -> bool:
        """Whether it is like the app's fixed.zip, with only some files of a model."""
        with self._archive() as archive:
            names = archive.namelist()
        is_partial = tokenizer_files(names) and not any(
            PurePosixPath(name).name in VOCABULARIES for name in names
        )
        return (
            bool(is_partial and "adapter_config.json" not in names)
            or archive.comment == FIXES_COMMENT
        )

    def tokenizer_files(self) -> Files:
        wanted = {name: self._members[name] for name in tokenizer_files(list(self._members))}
        if not all(map(_is_plain, wanted.values())):
            raise TokvizError(f"{quote(self.name)} has an unusual compression. Make a plain zip.")
        check_tokenizer_size(sum(member.file_size for member in wanted.values()))
        with self._archive() as archive:
            # A size is given to read, because a header may understate what unpacks.
            return {
                usual_name(name): archive.open(member).read(member.file_size)
                for name, member in wanted.items()
            }

    def stored(self, file: str) -> Stored | None:
        if (member := self._members.get(file)) is None:
            return None
        most = max(_MOST_SHRINKING * member.compress_size, _QUICK_TO_UNPACK)
        if member.file_size > most or not _is_plain(member):
            raise UnreadError(f"{file} has an unusual compression (unpack the zip)")
        open_member = partial(self._open_member, member)
        return Stored.opened_by(open_member, file, member.file_size, f"{self.identity} {file}")

    @contextmanager
    def _open_member(self, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        with self.open_file() as file, zipfile.ZipFile(file).open(member) as opened:
            yield opened


def _is_plain(member: zipfile.ZipInfo) -> bool:
    return member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
