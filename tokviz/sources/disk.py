"""Read a tokenizer's files from this machine."""

import os
import re
from pathlib import Path

from tokviz.errors import TokvizError
from tokviz.inputs.text_files import open_path
from tokviz.sources.gguf.header import first_part
from tokviz.sources.names import Files, check_tokenizer_size, is_model_file, tokenizer_files
from tokviz.sources.stored import Stored

_MODULE = re.compile(r'"(\w+)\.[A-Z]\w+"|from \.(?: import )?(\w+)')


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


def model_paths(whole: Path) -> list[Path]:
    """The files of the model in a folder, or the parts of a GGUF. Nothing else that lies there."""
    if not whole.is_dir():
        parts = (
            file for file in whole.parent.glob("*.gguf") if first_part(file.name) == whole.name
        )
        return list({whole, *parts})
    names = (file.relative_to(whole).as_posix() for file in [*whole.glob("*"), *whole.glob("*/*")])
    files = [whole / name for name in names if is_model_file(name) and (whole / name).is_file()]
    return files + _remote_code(
        whole, [file for file in files if file.name.endswith("config.json")]
    )


def _remote_code(folder: Path, configs: list[Path]) -> list[Path]:
    """The modules that an `auto_map` names, and those that they import from beside them."""
    unread, modules = list(configs), []
    while unread:
        text = unread.pop().read_text(encoding="utf-8", errors="replace")
        for match in _MODULE.finditer(text):
            module = folder / f"{match[1] or match[2]}.py"
            if module.is_file() and module not in modules:
                modules.append(module)
                unread.append(module)
    return modules
