"""Where transformers has changed between the versions that we allow, we answer as this one does."""

from functools import cache
from importlib.metadata import version


@cache
def _transformers() -> tuple[int, ...]:
    """Importing it would take a second."""
    return tuple(map(int, version("transformers").split(".")[:2]))


def can_sanitize() -> bool:
    """Before, `sanitize_control_tokens` was a variable of the template like any other."""
    return _transformers() >= (5, 20)


def masks_by_overlap() -> bool:
    """Before, the mask of generation tags went by the tokens at their first and last character."""
    return _transformers() >= (5, 24)
