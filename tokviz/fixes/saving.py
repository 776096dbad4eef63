"""Writing a fixed model: as a new folder, or over its own files."""

import filecmp
import os
import shutil
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from tokviz.errors import TokvizError
from tokviz.fixes.gguf_copy import write_gguf
from tokviz.fixes.output import beside, write_errors
from tokviz.sources.gguf.header import first_part
from tokviz.sources.gguf.vocabulary import Vocabulary
from tokviz.sources.source import Source

_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".gguf", ".onnx")


def save(source: Source, files: dict[str, bytes], gguf: Vocabulary | None, folder: str) -> None:
    """`gguf` has the new metadata, if that has changed."""
    whole, target = source.whole(), Path(folder).expanduser()
    home = whole if whole.is_dir() else whole.parent

    def write(name: str, path: Path) -> None:
        if gguf:
            write_gguf(home / name, gguf.header.metadata, path)
        else:
            path.write_bytes(files[name])

    names = [Path(gguf.header.name).name] if gguf else list(files)
    with write_errors(folder), ExitStack() as cleanup:
        if target.exists() and target.samefile(home):
            if source.is_downloaded:
                raise TokvizError("That is the download cache. Choose another folder.")
            partials = {name: beside(home / name) for name in names}
            for name, partial in partials.items():
                cleanup.callback(partial.unlink, missing_ok=True)
                write(name, partial)
                shutil.copymode(home / name, partial)
            for name, partial in partials.items():
                _back_up(home / name)
                partial.replace(home / name)
            return
        others = [each for each in _files_of(whole, target) if each.as_posix() not in names]
        target = target.resolve()
        cleanup.callback(shutil.rmtree, new := beside(target), ignore_errors=True)
        new.mkdir(parents=True)
        for each in others:
            (new / each).parent.mkdir(parents=True, exist_ok=True)
            (_link_or_copy if each.suffix in _WEIGHTS else shutil.copyfile)(home / each, new / each)
        for name in names:
            write(name, new / name)
        _put_in_place(new, target)


def _files_of(whole: Path, target: Path) -> list[Path]:
    """Without a trainer's earlier checkpoints. Of a GGUF, only its own parts."""
    if whole.is_file():
        parts = whole.parent.glob("*.gguf")
        return [Path(each.name) for each in parts if first_part(each.name) == whole.name]
    found = []
    for folder, subfolders, names in os.walk(whole, followlinks=True):
        subfolders[:] = (
            each
            for each in subfolders
            if not each.startswith((".", "checkpoint-"))
            and Path(folder, each).resolve() not in (target.resolve(), whole.resolve())
        )
        found += [
            Path(folder, name).relative_to(whole) for name in names if not name.endswith(".bak")
        ]
    return found


def _link_or_copy(file: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(file.resolve())
    except OSError:  # it is on another disk
        shutil.copyfile(file, copy)


def _back_up(file: Path) -> None:
    names = (f"{file.name}{'' if number == 1 else f'.{number}'}.bak" for number in count(1))
    _link_or_copy(file, next(each for each in map(file.with_name, names) if not each.exists()))


def _put_in_place(new: Path, target: Path) -> None:
    """A folder that has files is left as it is."""
    if not target.exists():
        new.replace(target)
    elif not any(target.iterdir()):
        for each in list(new.iterdir()):
            each.replace(target / each.name)
    elif not all(
        _is_in(target, each.relative_to(new), each) for each in new.rglob("*") if each.is_file()
    ):
        raise TokvizError(f"{target} holds other files. Choose a new or an empty folder.")


def _is_in(folder: Path, name: Path, file: Path) -> bool:
    return (folder / name).is_file() and filecmp.cmp(folder / name, file)
