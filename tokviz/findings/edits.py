"""A fix as data: one change to one of a model's files."""

import json
from dataclasses import dataclass
from typing import Any, Literal

Action = Literal["set", "remove", "prepend", "append", "copy", "resize", "mark"]


@dataclass(frozen=True)
class Edit:
    """In a JSON file, a dot in `key` goes one level down. A template's own file has no key."""

    file: str
    key: str | None
    value: Any = None
    action: Action = "set"
    is_safe: bool = True
    """Whether only one answer is right. `tokviz fix` makes no other edit."""

    @property
    def sentence(self) -> str:
        file, key, value = self.file, self.key or "", self.value
        match self.action:
            case "remove":
                return f"Remove “{key}” from {file}."
            case "prepend" | "append":
                verb = "Start" if self.action == "prepend" else "End"
                return f"{verb} the template in {file} with “{value}”."
            case "copy":
                return f"Replace the template in {file} with the other one."
            case "resize":
                return f"Give {file} {value:,} tokens, by unused ones at the end of its list."
            case "mark":
                return f"Mark the IDs {list(value)} as added tokens in {file}."
        under = ""
        if file.endswith(".json") and "." in key:
            section, _, key = key.rpartition(".")
            under = f" under {section}"
        return (
            f"In {file}, set “{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}”{under}."
        )
