"""Which texts of the trial conversations reach the prompt, and which were meant to.

A healthy template is written for some roles and forms. A loss outside those is expected.
"""

import json
import re
from typing import NamedTuple

from tokviz.chat.render import Prompt
from tokviz.chat.sandbox.message_fields import CONTENT, MessageField
from tokviz.chat.trials import DEVELOPER, LATE_SYSTEM, PART, PLAIN, STRING, TAG, TOOL_USE, Trial
from tokviz.core.characters import code_points, shared_start
from tokviz.wording import listing, quote


class Delivery(NamedTuple):
    form: str
    rendering: Prompt
    losses: list[str]
    is_usual: bool
    """Whether the template was written for this conversation, in this form."""


def deliveries(tried: list[Trial]) -> list[Delivery]:
    prompts = {(name, form): prompt for name, form, prompt in tried if isinstance(prompt, Prompt)}
    losses = {key: _losses(prompt) for key, prompt in prompts.items()}
    whole = [key for key in prompts if not losses[key]]

    def is_usual(name: str, form: str) -> bool:
        template = prompts[name, form].template
        if name == TOOL_USE:  # templates take a call in one form, and servers convert it to that
            is_taken = not losses[name, form] or all(
                tried_name != TOOL_USE for tried_name, _ in whole
            )
            return "tool_calls" in template and form in (STRING, PART) and is_taken
        takes_only_parts = (PLAIN, PART) in whole and re.search("image|audio|video", template)
        is_taken = (PLAIN, form) in whole or (form == STRING and not takes_only_parts)
        return name not in (DEVELOPER, LATE_SYSTEM) and form in (STRING, PART) and is_taken

    return [
        Delivery(key[1], prompt, losses[key], is_usual(*key)) for key, prompt in prompts.items()
    ]


def _losses(prompt: Prompt) -> list[str]:
    """A template that knows no tools is not expected to write a call."""
    has_tools = "tool" in prompt.template
    fields = (field for field in prompt.layout.fields if has_tools or field.kind == CONTENT)
    return list(filter(None, (_loss(prompt, field) for field in fields)))


def _loss(prompt: Prompt, field: MessageField) -> str | None:
    role, spellings = prompt.messages[field.message]["role"], [field.text]
    if role == "tool" or field.kind != CONTENT:
        spellings += [
            json.dumps(field.text, ensure_ascii=is_ascii)[1:-1] for is_ascii in (False, True)
        ]
    tag = TAG.search(field.text)
    if tag is None or any(spelling in prompt.text for spelling in spellings):
        return None
    article = "a later" if role == "system" and field.message else "the"
    name = f"{article} {role} message" if field.kind == CONTENT else "a tool call's arguments"
    if (start := re.search(tag[0], prompt.text, re.IGNORECASE)) is None:
        return f"leaves out {name}"
    if repr(field.text) in prompt.text and "'text'" in prompt.text:
        return "prints the list in Python's notation"
    given, shown = field.text[tag.start() :], prompt.text[start.start() :]
    at = max(shared_start(code_points(given), code_points(shown)) - 4, 0)
    return f"changes {quote(given[at:], 16)} to {quote(shown[at:], 16)} in {name}"


def refusals(tried: list[Trial]) -> list[str]:
    """What the template answers with an error. Nothing is lost in silence there."""
    taken = {name for *names, result in tried if isinstance(result, Prompt) for name in names}
    names = [trial.conversation for trial in tried] + [trial.form for trial in tried]
    refused = listing((name for name in names if name not in taken), 8)
    return [f"The template refuses {refused}."] if refused else []
