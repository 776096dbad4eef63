"""What the environment may change. Values are read on use, so Streamlit's secrets count too."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tokviz.errors import TokvizError


@dataclass(frozen=True)
class Limit:
    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        setting = os.environ.get(self.variable, "").strip() or str(self.default)
        if not setting.isdecimal() or int(setting) == 0:
            raise TokvizError(
                f"{self.variable} is {setting!r}. Set it to a whole number of {self.unit} above 0."
            )
        return int(setting)

    def check(self, amount: int, subject: str, fix: str) -> None:
        if amount > self.value:
            raise TokvizError(
                f"{subject} is over the limit of {self}. {fix}, or raise {self.variable}."
            )

    def __str__(self) -> str:
        if self.unit == "bytes" and self.value % 100_000 == 0:
            return f"{self.value / 1e6:g} MB"
        return f"{self.value:,} {self.unit}"


TEXT_BYTES = Limit("TOKVIZ_MAX_TEXT_BYTES", 2_000_000, "bytes")
ID_TEXT = Limit("TOKVIZ_MAX_ID_CHARACTERS", 8_000_000, "characters")
IDS = Limit("TOKVIZ_MAX_IDS", 1_000_000, "IDs")
FILE_BYTES = Limit("TOKVIZ_MAX_FILE_BYTES", 50_000_000, "bytes")
PAIRS = Limit("TOKVIZ_MAX_PAIRS", 20_000, "pairs")
MESSAGES = Limit("TOKVIZ_MAX_MESSAGES", 1_000, "messages")
TEMPLATE_SIZE = Limit("TOKVIZ_MAX_TEMPLATE_CHARACTERS", 200_000, "characters")
TEMPLATE_SECONDS = Limit("TOKVIZ_MAX_TEMPLATE_SECONDS", 3, "seconds")
TEMPLATE_MEMORY = Limit("TOKVIZ_MAX_TEMPLATE_MEMORY_BYTES", 200_000_000, "bytes")
ADDED_TOKENS = Limit("TOKVIZ_MAX_ADDED_TOKENS", 5_000, "tokens")
TOKEN_LENGTH = Limit("TOKVIZ_MAX_TOKEN_CHARACTERS", 200, "characters")
EXPLAINED_TEXT = Limit("TOKVIZ_MAX_EXPLAINED_CHARACTERS", 1_000, "characters")
CACHE_BYTES = Limit("TOKVIZ_CACHE_BYTES", 800_000_000, "bytes")
TOKENIZER_BYTES = Limit("TOKVIZ_MAX_TOKENIZER_BYTES", 100_000_000, "bytes")


def default_tokenizer() -> str:
    name = os.environ.get("DEFAULT_TOKENIZER_NAME", "").strip()
    return name or "HuggingFaceTB/SmolLM2-135M-Instruct"


def allows_local_files() -> bool:
    return os.environ.get("TOKVIZ_LOCAL_FILES", "").strip() == "1"


def names(variable: str) -> list[str]:
    return os.environ.get(variable, "").replace(",", " ").split()


def is_allowed(hub_name: str) -> bool:
    patterns = names("TOKVIZ_ALLOWED_TOKENIZERS") or ["*"]
    return any(fnmatchcase(hub_name.lower(), pattern.lower()) for pattern in patterns)
