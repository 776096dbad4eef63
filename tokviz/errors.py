"""The one error that users see."""

import errno
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import UnionType

from tokviz.wording import visible


class TokvizError(Exception):
    """A failure that the user can fix. The message gives the cause and the fix."""

    def __init__(self, problem: str, fix: str = "") -> None:
        """The two are given apart where the error may become a finding."""
        super().__init__(problem, *filter(None, [fix]))
        self.problem, self.fix = problem, fix

    def __str__(self) -> str:
        """A name in it may hold an escape, which a terminal would obey."""
        return visible(f"{self.problem} {self.fix}".rstrip())


@contextmanager
def library_errors(what: str, fix: str) -> Iterator[None]:
    """Turn whatever a tokenizer library raises, a Rust panic too, into a `TokvizError`."""
    try:
        yield
    except TokvizError:
        raise
    except BaseException as error:
        # PanicException is no Exception, and has no importable name.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        if is_disk_full(error):
            raise TokvizError(f"{what}, because the disk is full. Free some space.") from error
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise TokvizError(f"{what} ({cause}).", fix) from error


def is_disk_full(error: BaseException) -> bool:
    """Rust libraries tell it only in their message."""
    is_coded = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return is_coded or "No space left" in str(error)


def tokenizer_failures() -> AbstractContextManager[None]:
    return library_errors(
        "The tokenizer failed on this input",
        "Its files may be damaged: save or download them again.",
    )


def check_type(value: object, kind: type | UnionType, subject: str, fix: str) -> None:
    if not isinstance(value, kind):
        raise TokvizError(f"{subject} is of the type {type(value).__name__}.", f"{fix}.")


def check_count(value: object, name: str) -> None:
    if value is not None and not (isinstance(value, int) and value > 0):
        raise TokvizError(f"{name} is {value!r}. Give a whole number above 0.")


def check_share(value: object, name: str) -> None:
    if not (isinstance(value, int | float) and 0 <= value <= 1):
        raise TokvizError(f"{name} is {value!r}. Give a share from 0 to 1, such as 0.02.")
