"""Which texts of the trial conversations reach the prompt, and which were meant to.

A healthy template is written for some roles and forms. A loss outside those is expected.
"""

import re
from typing import NamedTuple

from tokviz.chat.losses import ESCAPED, losses
from tokviz.chat.render import Prompt
from tokviz.chat.sandbox.message_fields import CONTENT
from tokviz.chat.trials import DEVELOPER, LATE_SYSTEM, PART, PLAIN, STRING, TOOL_USE, Trial
from tokviz.wording import listing


class Delivery(NamedTuple):
    form: str
    rendering: Prompt
    losses: list[str]
    is_usual: bool
    """Whether anyone who uses the template sends this conversation, in this form."""


def deliveries(tried: list[Trial]) -> list[Delivery]:
    prompts = {(name, form): prompt for name, form, prompt in tried if isinstance(prompt, Prompt)}
    lost = {key: _losses(prompt) for key, prompt in prompts.items()}
    whole = [key for key in prompts if not lost[key]]

    def is_usual(name: str, form: str) -> bool:
        template = prompts[name, form].template
        takes_only_parts = (PLAIN, PART) in whole and re.search("image|audio|video", template)
        is_taken = (PLAIN, form) in whole or (form == STRING and not takes_only_parts)
        return (
            name not in (DEVELOPER, LATE_SYSTEM, TOOL_USE) and form in (STRING, PART) and is_taken
        )

    return [Delivery(key[1], prompt, lost[key], is_usual(*key)) for key, prompt in prompts.items()]


def _losses(prompt: Prompt) -> list[str]:
    """A template that knows no tools is not expected to write a call."""
    if any(stray.what == "list" for stray in prompt.layout.strays):
        return ["prints the list in Python's notation"]
    has_tools, said = "tool" in prompt.template, []
    for loss in losses(prompt) if prompt.layout.spans is not None else []:
        field, role = loss.field, prompt.messages[loss.field.message]["role"]
        is_data = role == "tool" or field.kind != CONTENT
        if (field.kind != CONTENT and not has_tools) or (is_data and loss.kind == ESCAPED):
            continue
        article = "a later" if role == "system" and field.message else "the"
        name = f"{article} {role} message" if field.kind == CONTENT else f"a {field.kind}"
        said.append(loss.said_of(name) + (f" (line {field.line})" if field.line else ""))
    lost = [] if "tools" in prompt.layout.ignored else prompt.layout.lost
    return said + [f"leaves out {path}" for path, _ in lost[: has_tools and not said]]


def refusals(tried: list[Trial]) -> list[str]:
    """What the template answers with an error. Nothing is lost in silence there."""
    taken = {name for *names, result in tried if isinstance(result, Prompt) for name in names}
    names = [trial.conversation for trial in tried] + [trial.form for trial in tried]
    refused = listing((name for name in names if name not in taken), 8)
    return [f"The template refuses {refused}."] if refused else []
