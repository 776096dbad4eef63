"""Writing a fixed model: as a new folder, or over its own files."""

import os
import shutil
from pathlib import Path

from tokviz.models.fixes.gguf_copy import write_gguf
from tokviz.outputs import writing
from tokviz.sources.disk import model_paths
from tokviz.sources.gguf.vocabulary import Vocabulary
from tokviz.sources.source import Source


def home_of(source: Source) -> Path:
    return whole if (whole := source.whole()).is_dir() else whole.parent


def is_home(source: Source, folder: str) -> bool:
    target = os.path.expanduser(folder)  # noqa: PTH111 (Path raises on an unknown user)
    return os.path.exists(target) and home_of(source).samefile(target)  # noqa: PTH110


def save(
    source: Source, files: dict[str, bytes], gguf: Vocabulary | None, folder: str
) -> list[str]:
    """`gguf` has the new metadata, if that has changed. Returns what was not copied."""
    home, target = home_of(source), Path(os.path.realpath(os.path.expanduser(folder)))  # noqa: PTH111
    own = [
        file
        for file in model_paths(source.whole())
        if file.parent == home or file.parent.resolve() != target
    ]
    taken = {file.relative_to(home).parts[0] for file in own}
    entries = (
        sorted(home.iterdir()) if source.whole().is_dir() and not is_home(source, folder) else []
    )
    left_out = [
        entry.name for entry in entries if entry.name not in taken and entry.resolve() != target
    ]
    changed = [Path(gguf.header.name).name] if gguf else list(files)
    with writing(own) as outputs:
        if is_home(source, folder):
            places = {name: outputs.in_place(home / name) for name in changed}
        else:
            new = outputs.folder(folder)
            places = {name: new / name for name in changed}
            for file in own:
                (copy := new / file.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
                if copy not in places.values():
                    _copy(file, copy)
        for name, path in places.items():
            if gguf:
                write_gguf(home / name, gguf.header.metadata, path)
            else:
                path.write_bytes(files[name])
    return left_out


def _copy(file: Path, copy: Path) -> None:
    """Never a link, through which a later save would change the original."""
    try:  # a disk that can clone does so here
        with file.open("rb") as source, copy.open("wb") as target:
            while os.copy_file_range(source.fileno(), target.fileno(), 2**30):
                pass
    except (OSError, AttributeError):  # it is on another disk, or this is not Linux
        shutil.copyfile(file, copy)
