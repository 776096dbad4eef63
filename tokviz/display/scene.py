"""What follows each keystroke on a page: its token views and its figures."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")
Figure = int | str | None


@dataclass(frozen=True)
class Scene(Generic[T]):
    result: T
    """What the rest of the page is drawn from."""
    views: Mapping[str, bytes]
    """Each view's payload, by its key."""
    figures: Mapping[str, Figure] = field(default_factory=dict)
    """By their labels."""

    def to_bytes(self) -> bytes:
        """The length of a JSON header as 4 bytes, the header, and the payloads that it lists."""
        header = {
            "views": {key: len(payload) for key, payload in self.views.items()},
            "figures": {label: figure_text(value) for label, value in self.figures.items()},
        }
        head = json.dumps(header).encode()
        return b"".join([len(head).to_bytes(4, "little"), head, *self.views.values()])


def figure_text(value: Figure) -> str:
    if value is None:
        return "—"
    return f"{value:,}" if isinstance(value, int) else value
