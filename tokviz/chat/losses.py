"""One comparison: every text of the messages arrives in the prompt once, whole and in order."""

from collections.abc import Iterator
from typing import NamedTuple

from tokviz.chat.render import Prompt
from tokviz.chat.sandbox.message_fields import CALL_NAME, CONTENT, REASONING, MessageField
from tokviz.chat.sandbox.traced import SPELLINGS
from tokviz.core.characters import code_points, shared_start, without_spaces
from tokviz.wording import quote

LEFT_OUT, CUT, REPEATED, MOVED, CHANGED, ESCAPED, RESPACED = range(7)

_MAY_MOVE = ("system", "developer")
"""Many templates gather these at the start, or put them in a question."""


class Loss(NamedTuple):
    field: MessageField
    kind: int
    action: str
    """What the template does, with `{}` for the field."""

    def said_of(self, name: str) -> str:
        return self.action.replace("{}", name, 1)

    @property
    def where(self) -> str:
        line = f", written by line {self.field.line} of the template" if self.field.line else ""
        return f"{self.field.path}{line}"


def losses(prompt: Prompt) -> Iterator[Loss]:
    shown: dict[int, list[str]] = {}
    for start, end, index in prompt.spans:
        shown.setdefault(index, []).append(prompt.text[start:end])
    for index, field in enumerate(prompt.layout.fields):
        if (copies := shown.get(index, [])) != [field.text]:
            yield _change(field, copies)
    yield from _moved(prompt)


def _change(field: MessageField, copies: list[str]) -> Loss:
    kept, ink = "".join(copies), without_spaces(field.text)
    if not kept:
        return Loss(field, LEFT_OUT, "leaves out {}")
    if copies[1:] and len(kept) >= 2 * len(field.text):
        return Loss(
            field, REPEATED, f"writes {{}} {'twice' if len(copies) == 2 else 'several times'}"
        )
    if len(without_spaces(kept)) < len(ink):
        return Loss(field, CUT, "leaves out a part of {}")
    at = max(shared_start(code_points(field.text), code_points(kept)) - 4, 0)
    action = f"changes {{}}, from {quote(field.text[at:], 16)} to {quote(kept[at:], 16)}"
    if without_spaces(kept) == ink:
        return Loss(field, RESPACED, action)
    is_escaped = any(spell(field.text) == kept for spell in SPELLINGS) or (
        len(kept) > len(field.text) and ("&" in kept or "\\" in kept)
    )
    return Loss(field, ESCAPED if is_escaped else CHANGED, action)


def _moved(prompt: Prompt) -> Iterator[Loss]:
    """Results may come in the order of their calls, and a reply's text after its calls."""
    fields, messages, latest, seen = prompt.layout.fields, prompt.messages, -1, set()
    for *_, index in prompt.spans:
        field = fields[index]
        role = messages[field.message]["role"]
        if index in seen or role in _MAY_MOVE or field.kind in (CALL_NAME, REASONING):
            continue
        seen.add(index)
        if latest > index:
            later = fields[latest]
            are_results = role == messages[later.message]["role"] == "tool"
            if later.message == field.message and field.kind == later.kind == CONTENT:
                yield Loss(field, MOVED, "writes {} after a later part of its message")
            elif later.message > field.message and not are_results:
                yield Loss(field, MOVED, f"writes {{}} after message {later.message + 1}")
        latest = max(latest, index)
