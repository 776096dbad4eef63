"""`cached_property`, without the lock that it has in Python 3.11.

That lock is shared by all instances of a class. While the findings of one visitor's large text
were worked out, those of every other visitor would wait.
"""

import functools
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    def cached_property(function: Callable[[Any], Any]) -> Any:
        unlocked = functools.cached_property(function)
        unlocked.lock = nullcontext()
        return unlocked
