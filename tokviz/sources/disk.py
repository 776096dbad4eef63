"""Read a tokenizer's files from this machine."""

import os
from pathlib import Path

from tokviz.errors import TokvizError
from tokviz.inputs.text_files import open_path
from tokviz.sources.names import Files, check_tokenizer_size, tokenizer_files
from tokviz.sources.stored import Stored


def names_in(folder: Path) -> list[str]:
    paths = [*folder.glob("*"), *folder.glob("additional_chat_templates/*")]
    return tokenizer_files([path.relative_to(folder).as_posix() for path in paths])


def read_folder(folder: Path) -> Files:
    names = names_in(folder)
    return dict(zip(names, contents([folder / name for name in names]), strict=True))


def contents(paths: list[Path]) -> list[bytes]:
    try:
        for path in paths:
            if not path.is_file():  # a device or a pipe may never end
                raise TokvizError(f"{path} is not a plain file. Check the path.")
        check_tokenizer_size(sum(path.stat().st_size for path in paths))
        return [path.read_bytes() for path in paths]
    except OSError as error:
        raise TokvizError(
            f"{error.filename} cannot be read ({error.strerror}). Check its permissions."
        ) from error


def read_part(path: Path, start: int, size: int) -> bytes:
    if not path.is_file():
        return b""
    with open_path(str(path)) as file:
        file.seek(start)
        return file.read(size)


def stored(path: Path, name: str) -> Stored | None:
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises on a long name)
        return None
    status = path.stat()
    identity = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return Stored.opened_by(lambda: path.open("rb"), name, status.st_size, identity)
