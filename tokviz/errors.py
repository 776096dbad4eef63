"""The one error that users see."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class TokvizError(Exception):
    """A failure that the user can mend. The message gives the cause and the fix."""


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
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise TokvizError(f"{what} ({cause}). {fix}") from error


def tokenizer_failures() -> AbstractContextManager[None]:
    return library_errors(
        "The tokenizer failed on this input", "Its files may be damaged: save or fetch them again."
    )
