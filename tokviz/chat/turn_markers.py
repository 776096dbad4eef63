"""The texts by which a template opens each turn, learnt from the conversations that it renders.

They are as the tokenizer decodes them, so that they can be found in any row of IDs.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tokviz.chat import stops, trials
from tokviz.chat.render import Chat
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError

_REASONING_TAG = re.compile(r"</?think>|\[/?THINK]|<\|channel>")

# For a base model, whose tokenizer has a format's tokens and no template that uses them.
_FORMATS = {
    "ChatML": ("<|im_start|>", "{}\n", "assistant", "<|im_end|>"),
    "Llama 3": ("<|start_header_id|>", "{}<|end_header_id|>", "assistant", "<|eot_id|>"),
    "Gemma": ("<start_of_turn>", "{}\n", "model", "<end_of_turn>"),
}


class Markers(NamedTuple):
    replies: frozenset[str]
    """What stands before a reply, such as `<|im_start|>assistant`."""
    questions: frozenset[str]
    """What opens the turn that follows a reply."""
    leads: frozenset[str]
    """What the template may write at the start of a reply, such as an empty reasoning block."""
    endings: frozenset[int]
    """The tokens that end a reply."""
    first_ids: frozenset[int]
    """The tokens with which a conversation begins, after any BOS."""
    guessed_format: str = ""
    """The name of a well-known format, if no template told the markers."""


_known: WeakKeyDictionary[Tokenizer, list[Markers]] = WeakKeyDictionary()


def markers_of(tokenizer: Tokenizer) -> list[Markers]:
    """Those of its template, and then of each well-known format whose tokens it has."""
    if tokenizer not in _known:
        found = []
        with suppress(TokvizError):
            if tokenizer.chat_templates and tokenizer.can_encode:
                found.append(_learnt(tokenizer, trials.rendered(tokenizer)))
        _known[tokenizer] = [each for each in [*found, *_well_known(tokenizer)] if each.replies]
    return _known[tokenizer]


def _well_known(tokenizer: Tokenizer) -> Iterator[Markers]:
    ids = {token.content: at for at, token in tokenizer.backend.added.items()}
    for name, (start, header, role, end) in _FORMATS.items():
        if start in ids and end in ids and tokenizer.can_encode:
            texts = [start + header.format(each) for each in (role, "user")]
            reply, question = (
                frozenset([spelled(tokenizer, each)]) for each in tokenizer.backend.encode(texts)
            )
            ending, first = frozenset([ids[end]]), frozenset([ids[start]])
            yield Markers(reply, question, frozenset(), ending, first, name)


def spelled(tokenizer: Tokenizer, ids: list[int]) -> str:
    """White space at the end may merge with the text that follows, so it is no part of a marker."""
    return b"".join(tokenizer.token_bytes(ids)).decode(errors="ignore").rstrip().lstrip(" ")


def without_bos(tokenizer: Tokenizer, ids: list[int]) -> list[int]:
    """SmolLM2's BOS opens every turn, and so it is kept."""
    bos = tokenizer.role_ids.get("bos_token")
    opens_turns = bos not in tokenizer.prefix_ids and any(
        tokenizer.roles.get("bos_token", "\0") in each for each in tokenizer.chat_templates.values()
    )
    return ids if opens_turns else ids[next((at for at, i in enumerate(ids) if i != bos), 0) :]


def own_ids(chat: Chat, start: int, end: int) -> list[int]:
    """The tokens that lie wholly in a span of the text, but for a last space."""
    inside = chat.tokens_in(start, end)
    return [
        chat.ids[at]
        for at in inside
        if chat.offsets[at][0] >= start and not chat.text[end : chat.offsets[at][1]].strip()
    ]


def _learnt(tokenizer: Tokenizer, chats: list[Chat]) -> Markers:
    chats = [each for each in chats if each.layout.turns and each.layout.spans]
    gaps: list[list[int]] = []
    others: list[str] = []
    questions, leads, endings, first_ids = set[str](), set[str](), set[int](), set[int]()
    for chat in chats:
        spans, turns = chat.layout.spans or [], chat.layout.turns or []
        ends, starts = [0, *(each.end for each in spans)], [each.start for each in spans]
        first_ids.update(without_bos(tokenizer, own_ids(chat, 0, starts[0]))[:1])
        for turn in turns:
            before = max(at for at in ends if at <= turn.start)
            first = min((at for at in starts if at >= turn.start), default=turn.start)
            tag = _REASONING_TAG.search(chat.text, before, turn.start)
            header_end = tag.start() if tag else turn.start
            gaps.append(own_ids(chat, before, header_end))
            leads.add(spelled(tokenizer, own_ids(chat, header_end, first)).strip())
            endings.update(chat.ids[at] for at in stops.stop_positions(chat, turn)[:1])
            if later := [at for at in starts if at >= turn.end]:
                others.append(spelled(tokenizer, own_ids(chat, turn.end, later[0])))
                if chat.messages[turn.message + 1]["role"] == "user":
                    questions.add(others[-1].strip())
        others.append(spelled(tokenizer, own_ids(chat, 0, starts[0])))
    replies = {_opening(tokenizer, gap, others) for gap in gaps}
    endings.update(stops.template_ending(tokenizer)[:1])
    return Markers(
        frozenset(filter(str.strip, replies)),
        frozenset(filter(None, questions)),
        frozenset(filter(None, leads)),
        frozenset(endings),
        frozenset(first_ids),
    )


def _opening(tokenizer: Tokenizer, gap: list[int], others: list[str]) -> str:
    """The shortest end of `gap` that starts at a control token, and opens no other turn."""
    starts = [at for at, each in enumerate(gap) if stops.can_stop(tokenizer, each)]
    texts = (spelled(tokenizer, gap[at:]) for at in [*reversed(starts), 0])
    return next((text for text in texts if not any(text in each for each in others)), "")
