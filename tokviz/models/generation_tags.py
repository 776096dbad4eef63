"""A template with `{% generation %}` tags around its replies, where its own prompts prove them.

A template seldom writes a reply in an expression of its own. So the body of its loop over the
messages is captured as it is, and the capture is written in three parts: header, reply and rest.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from tokviz.chat import trials
from tokviz.chat.render import Chat, Prompt, render
from tokviz.chat.sandbox.layout import Refusal
from tokviz.inputs.conversations import Conversation
from tokviz.models.model import Model

_LOOP_TAG = re.compile(
    r"\{%(?P<left>[-+]?)\s*(?:endfor|for\s+(?P<item>\w+)\b.*?)\s*(?P<right>[-+]?)%\}", re.DOTALL
)
_WRITE_THE_TURN = (
    "{{% if {item}['role'] == 'assistant' %}}"
    "{{% set start = {header!r} | length %}}{{% set end = turn.rstrip() | length %}}"
    "{{{{ turn[:start] }}}}{{% generation %}}{{{{ turn[start:end] }}}}{{% endgeneration %}}"
    "{{{{ turn[end:] }}}}{{% else %}}{{{{ turn }}}}{{% endif %}}"
)
_MOST_TRIES = 3


def with_generation_tags(model: Model) -> str | None:
    """None unless every trial keeps its prompt, and gets the mask that was derived for it."""
    exchange, plain = model.known_exchange, trials.trials(model.tokenizer, is_short=True)
    for source in islice(_candidates(exchange), _MOST_TRIES):
        tagged = trials.trials(model.tokenizer, source, is_short=True)
        if all(_is_proved(old.result, new.result) for old, new in zip(plain, tagged, strict=True)):
            return source
    return None


def _is_proved(old: Prompt | Refusal, new: Prompt | Refusal) -> bool:
    if isinstance(old, Refusal) or isinstance(new, Refusal):
        return isinstance(old, Refusal) and isinstance(new, Refusal)
    tagged = [list(span) for span in new.layout.tagged or []]
    derived = [[reply.start, reply.end] for reply in old.layout.replies or []]
    return old.text == new.text and tagged == derived


def _candidates(exchange: Chat) -> Iterator[str]:
    source, question = exchange.template, Conversation(exchange.messages[:1])
    before = render(exchange.tokenizer, replace(exchange.request, conversation=question)).text
    headers = [exchange.text[len(before) : reply.start] for reply in exchange.layout.replies or []]
    for (opening, closing), header in product(_loops(source), dict.fromkeys(headers)):
        yield (
            source[: opening.end()]
            + f"{{% set turn {opening['right']}%}}"
            + source[opening.end() : closing.start()]
            + f"{{%{closing['left']} endset %}}"
            + _WRITE_THE_TURN.format(item=opening["item"], header=header)
            + source[closing.start() :]
        )


def _loops(source: str) -> list[tuple[re.Match[str], re.Match[str]]]:
    """The tags of each outermost loop that may be over messages, the longest first."""
    loops, opened = [], []
    for tag in _LOOP_TAG.finditer(source):
        if tag["item"]:
            opened.append(tag)
        elif opened and (opening := opened.pop()) and not opened and "messages" in opening[0]:
            loops.append((opening, tag))
    return sorted(loops, key=lambda loop: loop[0].end() - loop[1].start())
