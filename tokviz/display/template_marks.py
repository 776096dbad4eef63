"""What the template's editor draws, and what links it with the token view."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from tokviz.chat import source as template_source
from tokviz.chat.render import Chat
from tokviz.chat.sandbox.tracing import with_plain_newlines
from tokviz.findings import Finding
from tokviz.wording import clipped

_MOST_ORIGINS, _MOST_ROWS, _LONGEST_ROW = 20_000, 60, 300


def _in_utf16(text: str) -> Callable[[Iterable[int]], list[int]]:
    """JavaScript counts in these units."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    units = np.append(0, np.cumsum(1 + (points > 0xFFFF))).tolist()
    return lambda offsets: [units[offset] for offset in offsets]


def origins(chat: Chat) -> list[dict[str, Any]]:
    units = _in_utf16(with_plain_newlines(chat.template))
    return [
        origin._asdict() | {"source": units(origin.source), "calls": list(map(units, origin.calls))}
        for origin in (chat.layout.origins or [])[:_MOST_ORIGINS]
    ]


def pack(template: str, chat: Chat | None, findings: Iterable[Finding] = (), **more: Any) -> bytes:
    """With no `chat` it has only the colours."""
    text = with_plain_newlines(template)
    units, branches = _in_utf16(text), chat.layout.branches if chat else ()
    marks = {
        "text": text,
        "colours": [
            [*units((start, end)), colour] for start, end, colour in template_source.colours(text)
        ],
        "unreached": list(map(units, template_source.unreached(text, branches))),
        "findings": {found.place.template_line: found.headline for found in findings},
        "inputs": list(_inputs(chat))[:_MOST_ROWS] if chat else [],
    }
    return json.dumps(marks | more).encode()


def _inputs(chat: Chat) -> Iterator[tuple[str, str, str]]:
    """The path, the name and the text of each message, tool and document."""
    conversation = chat.request.conversation
    for index, message in enumerate(chat.messages[:_MOST_ROWS]):
        text = " ".join(field.text for field in chat.layout.fields if field.message == index)
        yield f"messages[{index}]", f"{index + 1} {message['role']}", clipped(text, _LONGEST_ROW)
    for name, items in (("tools", conversation.tools), ("documents", conversation.documents)):
        for index, item in enumerate(items or []):
            text = json.dumps(item, ensure_ascii=False, default=str)
            yield f"{name}[{index}]", f"{name[:-1]} {index + 1}", clipped(text, _LONGEST_ROW)
