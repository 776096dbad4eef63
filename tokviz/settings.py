"""What the environment may change. Values are read on use."""

import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tokviz.errors import TokvizError
from tokviz.host_memory import available_memory
from tokviz.reader import read_in

_SMALL_HOST, _ROOMY_HOST = 690_000_000, 4_000_000_000

ON_OWN_COMPUTER = threading.Event()
"""Set by the `tokviz` command on loopback, whose only visitor is its user."""

_server: ContextVar[Mapping[str, str] | None] = ContextVar("server", default=None)


@contextmanager
def on_server(values: Mapping[str, str]) -> Iterator[None]:
    """The app's limits hold in here, and `values` outrank the environment."""
    entered = _server.set(values)
    try:
        with read_in("page"):
            yield
    finally:
        _server.reset(entered)


def is_on_server() -> bool:
    return _server.get() is not None


def read(variable: str) -> str:
    return (_server.get() or {}).get(variable, os.environ.get(variable, "")).strip()


class OversizedError(TokvizError):
    """An input is over a limit."""


def memory_bytes() -> int:
    return MEMORY.value if read(MEMORY.variable) else available_memory()


def _room() -> float:
    """0 on the smallest host that is served, and 1 from the size at which every default fits."""
    return min(max((memory_bytes() - _SMALL_HOST) / (_ROOMY_HOST - _SMALL_HOST), 0), 1)


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str
    outside_the_app: int | None = None
    """The default of the library and the command line, where it is higher."""
    on_a_small_host: int | None = None

    @property
    def _default_here(self) -> int:
        if not is_on_server():
            return self.outside_the_app or self.default
        if (least := self.on_a_small_host) is None:
            return self.default
        return int(float(f"{least + _room() * (self.default - least):.2g}"))

    @property
    def value(self) -> int:
        setting = read(self.variable) or str(self._default_here)
        if not setting.isdecimal() or int(setting) == 0:
            raise TokvizError(
                f"{self.variable} is {setting!r}. Set it to a whole number of {self.unit} above 0."
            )
        return int(setting)

    def refusal(self, subject: str, fix: str) -> OversizedError:
        problem = f"{subject} is over the limit of {self}."
        return OversizedError(problem, f"{fix}, or raise {self.variable}.")

    def check(self, amount: int, subject: str, fix: str) -> None:
        if amount > self.value:
            raise self.refusal(subject, fix)

    def __str__(self) -> str:
        if self.unit == "bytes" and self.value % 100_000 == 0:
            return f"{self.value / 1e6:g} MB"
        return f"{self.value:,} {self.unit}"


MEMORY = Limit("TOKVIZ_MEMORY_BYTES", _ROOMY_HOST, "bytes")
TEXT_BYTES = Limit(
    "TOKVIZ_MAX_TEXT_BYTES", 2_000_000, "bytes", outside_the_app=16_000_000, on_a_small_host=200_000
)
ID_TEXT = Limit(
    "TOKVIZ_MAX_ID_CHARACTERS",
    8_000_000,
    "characters",
    outside_the_app=128_000_000,
    on_a_small_host=1_000_000,
)
IDS = Limit("TOKVIZ_MAX_IDS", 1_000_000, "IDs", outside_the_app=16_000_000, on_a_small_host=100_000)
FILE_BYTES = Limit("TOKVIZ_MAX_FILE_BYTES", 50_000_000, "bytes", on_a_small_host=5_000_000)
PAIRS = Limit("TOKVIZ_MAX_PAIRS", 20_000, "pairs")
MESSAGES = Limit("TOKVIZ_MAX_MESSAGES", 1_000, "messages", outside_the_app=10_000)
TEMPLATE_SIZE = Limit("TOKVIZ_MAX_TEMPLATE_CHARACTERS", 200_000, "characters")
TEMPLATE_SECONDS = Limit("TOKVIZ_MAX_TEMPLATE_SECONDS", 3, "seconds")
TEMPLATE_MEMORY = Limit(
    "TOKVIZ_MAX_TEMPLATE_MEMORY_BYTES", 200_000_000, "bytes", on_a_small_host=30_000_000
)
ADDED_TOKENS = Limit("TOKVIZ_MAX_ADDED_TOKENS", 5_000, "tokens")
TOKEN_LENGTH = Limit("TOKVIZ_MAX_TOKEN_CHARACTERS", 200, "characters")
EXPLAINED_TEXT = Limit("TOKVIZ_MAX_EXPLAINED_CHARACTERS", 1_000, "characters")
CACHE_BYTES = Limit("TOKVIZ_CACHE_BYTES", 800_000_000, "bytes", on_a_small_host=160_000_000)
TOKENIZER_BYTES = Limit(
    "TOKVIZ_MAX_TOKENIZER_BYTES", 100_000_000, "bytes", on_a_small_host=8_000_000
)
EMBEDDING_BYTES = Limit(
    "TOKVIZ_MAX_EMBEDDING_BYTES", 600_000_000, "bytes", outside_the_app=20_000_000_000
)

SERVER_SECONDS = Limit("TOKVIZ_MAX_SERVER_SECONDS", 30, "seconds")

_LIMITS = [value for value in list(globals().values()) if isinstance(value, Limit)]
LISTS = ("TOKVIZ_ALLOWED_TOKENIZERS", "TOKVIZ_PRESETS")
VARIABLES = (
    *("DEFAULT_TOKENIZER_NAME", "HF_TOKEN", "TOKVIZ_LOCAL_FILES", "TOKVIZ_SERVER_KEY"),
    *LISTS,
    *(limit.variable for limit in _LIMITS),
)


def check_all() -> None:
    """Raise the error of the first setting that cannot be read."""
    for limit in _LIMITS:
        str(limit)
    for variable in LISTS:
        names(variable)
    allows_local_files()


def template_workers() -> int:
    return 1 + round(2 * _room()) if is_on_server() else 3


def default_tokenizer() -> str:
    return read("DEFAULT_TOKENIZER_NAME") or "HuggingFaceTB/SmolLM2-135M-Instruct"


def allows_local_files() -> bool:
    setting = read("TOKVIZ_LOCAL_FILES")
    if setting.lower() not in ("", "0", "false", "1"):
        raise TokvizError(f"TOKVIZ_LOCAL_FILES is {setting!r}. Set it to 1 or 0.")
    return setting == "1"


def names(variable: str) -> list[str]:
    """Separated by commas or spaces, or written as a list in JSON or TOML."""
    setting = read(variable)
    if setting.startswith("[") and setting.endswith("]"):
        found = re.findall(r"[^\s,\"']+", setting[1:-1])
    else:
        found = setting.replace(",", " ").split()
    if setting and not found:
        raise TokvizError(f"{variable} names no tokenizer. Name at least demo, or leave it out.")
    return found


def is_allowed(hub_name: str) -> bool:
    patterns = names("TOKVIZ_ALLOWED_TOKENIZERS") or ["*"]
    return any(fnmatchcase(hub_name.lower(), pattern.lower()) for pattern in patterns)
