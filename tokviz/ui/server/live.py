"""What each visitor's page has set up for the route that follows their typing."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tokenizers import AddedToken

from tokviz import Tokenizer, add_tokens
from tokviz.display.scene import Scene
from tokviz.ui.server import cache

T = TypeVar("T")
Typed = Mapping[str, str]
"""The text of each live input, by its key."""

ROUTE_IS_UP = threading.Event()
LONGEST = 100_000
"""The characters that a page may have in its live inputs. Past that, it waits for a pause."""

_LIFE_SECONDS = 30 * 60
_MOST_VISITORS = 500


class GoneError(Exception):
    """The handle has expired, or its tokenizer has left the cache. The page's next run fixes it."""


@dataclass(frozen=True)
class Setup:
    make: Callable[..., Scene[Any]]
    tokenizers: list[tuple[str, tuple[AddedToken, ...]]]
    """The serial and the added tokens of each. To hold a tokenizer would keep it in memory."""
    typed: Typed
    options: Mapping[str, Any]
    expires: float = field(default_factory=lambda: time.monotonic() + _LIFE_SECONDS)
    busy: threading.Lock = field(default_factory=threading.Lock)

    def scene(self, typed: Typed) -> Scene[Any]:
        tokenizers = []
        for serial, added in self.tokenizers:
            if (base := cache.by_serial(serial)) is None:
                raise GoneError
            tokenizers.append(add_tokens(base, added) if added else base)
        values = {key: typed.get(key, value) for key, value in self.typed.items()}
        return self.make(tokenizers, values, **self.options)


_lock = threading.Lock()
_setups: dict[str, Setup] = {}

this_run: ContextVar[list[Setup]] = ContextVar("this_run")


def scene(
    make: Callable[..., Scene[T]], tokenizers: Sequence[Tokenizer], typed: Typed, **options: Any
) -> Scene[T]:
    """Call `make` for the page, and let the route call it as the visitor types on.

    `make` must not read the session, and `options` must hold no tokenizer.
    """
    names = [(tokenizer.serial, tokenizer.origin.added) for tokenizer in tokenizers]
    this_run.get().append(Setup(make, names, typed, options))
    return make(tokenizers, typed, **options)


def offer(handle: str, setup: Setup | None) -> bool:
    """Replace what a visitor's handle leads to. False if there is nothing to follow."""
    with _lock:
        _setups.pop(handle, None)
        now = time.monotonic()
        while _setups and (
            len(_setups) >= _MOST_VISITORS or next(iter(_setups.values())).expires < now
        ):
            del _setups[next(iter(_setups))]
        if (
            setup is None
            or not ROUTE_IS_UP.is_set()
            or sum(map(len, setup.typed.values())) > LONGEST
        ):
            return False
        _setups[handle] = setup
        return True


def find(handle: str) -> Setup:
    setup = _setups.get(handle)
    if setup is None or setup.expires < time.monotonic():
        raise GoneError
    return setup
