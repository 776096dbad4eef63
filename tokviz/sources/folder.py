"""The tokenizer files of a local folder."""

from pathlib import Path

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.sources.names import Files, tokenizer_files


def names_in(folder: Path) -> list[str]:
    paths = [*folder.glob("*"), *folder.glob("additional_chat_templates/*")]
    return tokenizer_files([path.relative_to(folder).as_posix() for path in paths])


def read(folder: Path) -> Files:
    try:
        names = names_in(folder)
        check_size(sum((folder / name).stat().st_size for name in names))
        return {name: (folder / name).read_bytes() for name in names}
    except OSError as error:
        raise TokvizError(
            f"{error.filename} cannot be read ({error.strerror}). Check the file and its rights."
        ) from error


def check_size(total_bytes: int) -> None:
    settings.TOKENIZER_BYTES.check(total_bytes, "This tokenizer", "Choose a smaller one")
