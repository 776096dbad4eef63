"""The tokenizer files on this machine."""

from pathlib import Path

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.sources.names import CONFIGS, VOCABULARIES, Files, tokenizer_files


def names_in(folder: Path) -> list[str]:
    paths = [*folder.glob("*"), *folder.glob("additional_chat_templates/*")]
    return tokenizer_files([path.relative_to(folder).as_posix() for path in paths])


def read(folder: Path) -> Files:
    names = names_in(folder)
    return dict(zip(names, contents([folder / name for name in names]), strict=True))


def _with_companions(file: Path) -> list[Path]:
    """A file with a usual name is loaded with the configs and the merges that lie beside it."""
    if file.name not in VOCABULARIES:
        return [file]
    wanted = [*CONFIGS, "merges.txt"] if file.name == "vocab.json" else CONFIGS
    return [file, *(file.parent / name for name in names_in(file.parent) if name in wanted)]


def read_with_companions(file: Path) -> list[tuple[str, bytes]]:
    paths = _with_companions(file)
    return list(zip((path.name for path in paths), contents(paths), strict=True))


def version(path: Path) -> str:
    """It changes when the tokenizer at this path is saved again."""
    paths = [path / name for name in names_in(path)] if path.is_dir() else _with_companions(path)
    found = ((each.name, each.stat()) for each in paths if each.exists())
    return repr([(name, status.st_size, status.st_mtime_ns) for name, status in found])


def contents(paths: list[Path]) -> list[bytes]:
    try:
        files = [path for path in paths if path.is_file()]
        if len(files) < len(paths):  # a device or a pipe may never end
            raise TokvizError(
                f"{min(set(paths) - set(files))} is not a plain file. Check the path."
            )
        check_size(sum(path.stat().st_size for path in paths))
        return [path.read_bytes() for path in paths]
    except OSError as error:
        raise TokvizError(
            f"{error.filename} cannot be read ({error.strerror}). Check the file and its rights."
        ) from error


def check_size(total_bytes: int) -> None:
    settings.TOKENIZER_BYTES.check(total_bytes, "This tokenizer", "Choose a smaller one")
