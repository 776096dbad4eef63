"""A fix as data: one change to one of a model's files."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Edit:
    file: str
    key: str
    value: Any

    @property
    def sentence(self) -> str:
        value = json.dumps(self.value, ensure_ascii=False)
        return f"In {self.file}, set “{json.dumps(self.key)}: {value}”."
