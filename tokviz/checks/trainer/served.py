"""The IDs that `apply_chat_template` puts around a prompt's texts, to hold against a row's.

The texts in between are the row's own, and `not-canonical` covers their IDs.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tokviz.chat import trials
from tokviz.chat.render import Chat, render
from tokviz.chat.turn_markers import own_ids, without_bos
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.examples.dialogues import Dialogue, Reply
from tokviz.examples.example import Example
from tokviz.findings import NotChecked

START = "At the start"
_FIRST_HEADER = 2  # tokens. What follows may hold the date, or the tools.


class Departure(NamedTuple):
    where: str
    trained: list[int]
    served: list[int]


class ServedIds(NamedTuple):
    heads: list[list[int]]
    """How a prompt may begin."""
    tails: list[list[int]]
    """What may follow its last text, through the generation prompt."""

    def departure(self, row: Example, dialogue: Dialogue) -> Departure | None:
        start, end = dialogue.known.start, dialogue.known.stop
        if not row.blocks and not any(_has(row, start, head, end) for head in self.heads):
            head = self.heads[0]
            return Departure(START, row.ids[start : start + len(head)], head)
        # A template may write earlier replies differently, as when it drops their reasoning.
        for reply in dialogue.replies[-1:]:
            if row.blocks and not reply.has_stop:
                continue
            if not any(_leads_to(row, dialogue, reply, tail) for tail in self.tails):
                tail = self.tails[0]
                first = max(reply.header - _header_in(tail, row.ids[reply.header]), start)
                return Departure("Before a reply", row.ids[first : first + len(tail)], tail)
        return None


_known: WeakKeyDictionary[Tokenizer, ServedIds] = WeakKeyDictionary()


def served_ids(tokenizer: Tokenizer) -> ServedIds:
    if tokenizer not in _known:
        chats = trials.rendered(tokenizer)
        prompts = [prompt for chat in chats for prompt in _prompts(chat)]
        _known[tokenizer] = ServedIds(list(map(_head, chats)), list(map(_tail, prompts)))
    if not _known[tokenizer].tails:
        raise NotChecked("The template's prompts: it does not render a question and its reply.")
    return _known[tokenizer]


def _prompts(chat: Chat) -> list[Chat]:
    """The conversation up to its last reply, as a server renders it: thinking or not."""
    messages = chat.messages[: -1 if chat.messages[-1]["role"] == "assistant" else None]
    may_think = "enable_thinking" in chat.template
    found = []
    for variables in [{}, *({"enable_thinking": is_on} for is_on in (False, True) if may_think)]:
        conversation = replace(chat.request.conversation, messages=messages, variables=variables)
        request = replace(chat.request, conversation=conversation, add_generation_prompt=True)
        with suppress(TokvizError):
            found.append(render(chat.tokenizer, request))
    return [prompt for prompt in found if prompt.layout.spans]


def _head(chat: Chat) -> list[int]:
    ids = own_ids(chat, 0, (chat.layout.spans or [])[0].start)
    return _without_last_space(
        chat, ids[: len(ids) - len(without_bos(chat.tokenizer, ids)) + _FIRST_HEADER]
    )


def _without_last_space(chat: Chat, ids: list[int]) -> list[int]:
    """It joins the text after it."""
    is_space = bool(ids) and not chat.tokenizer.token_bytes(ids[-1:])[0].strip(b" ")
    return ids[:-1] if is_space else ids


def _tail(prompt: Chat) -> list[int]:
    ids = own_ids(prompt, (prompt.layout.spans or [])[-1].end, len(prompt.text))
    controls = [at for at, token in enumerate(ids) if token in prompt.tokenizer.backend.added]
    # Plain tokens before the first marker may have merged with the question's last character.
    return _without_last_space(prompt, ids[controls[0] if controls else 1 :])


def _has(row: Example, start: int, ids: list[int], end: int) -> bool:
    """As far as the document reaches."""
    own = row.ids[start : min(start + len(ids), end)]
    return own == ids[: len(own)]


def _header_in(tail: list[int], token_id: int) -> int:
    return tail.index(token_id) if token_id in tail else 0


def _leads_to(row: Example, dialogue: Dialogue, reply: Reply, tail: list[int]) -> bool:
    known = dialogue.known
    for before in range(-1, len(tail)):
        hidden = max(known.start - (reply.header - before), 0)
        if _has(row, reply.header - before + hidden, tail[hidden:], known.stop):
            return reply.header - before + len(tail) >= reply.start
    return False
