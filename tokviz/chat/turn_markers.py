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
    ending: int | None
    """The one of `endings` to write after a plain reply."""
    closers: frozenset[int]
    """The tokens that end a question, if the template has any."""
    own_ids: frozenset[int]
    """The added tokens that the template writes."""
    line_break: bytes = b""
    """The line breaks with which the generation prompt ends, which no token should straddle."""
    before_ending: frozenset[int] = frozenset()
    """Where a reply ends with several control tokens: the last but one."""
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
        _known[tokenizer] = [
            markers for markers in [*found, *_well_known(tokenizer)] if markers.replies
        ]
    return _known[tokenizer]


def _well_known(tokenizer: Tokenizer) -> Iterator[Markers]:
    ids = {token.content: at for at, token in tokenizer.backend.added.items()}
    for name, (start, header, role, end) in _FORMATS.items():
        if start in ids and end in ids and tokenizer.can_encode:
            texts = [start + header.format(name) for name in (role, "user")]
            reply, question = (
                frozenset([spelled(tokenizer, header_ids)])
                for header_ids in tokenizer.backend.encode(texts)
            )
            ending, first = frozenset([ids[end]]), frozenset([ids[start]])
            own = frozenset(ids.values()) - set(tokenizer.role_ids.values()) | ending | first
            yield Markers(
                reply,
                question,
                frozenset(),
                ending,
                first,
                ids[end],
                ending,
                own,
                b"",
                guessed_format=name,
            )


def spelled(tokenizer: Tokenizer, ids: list[int]) -> str:
    """White space at the end may merge with the text that follows, so it is no part of a marker."""
    return b"".join(tokenizer.token_bytes(ids)).decode(errors="ignore").rstrip().lstrip(" ")


def without_bos(tokenizer: Tokenizer, ids: list[int]) -> list[int]:
    """SmolLM2's BOS opens every turn, and so it is kept."""
    bos = tokenizer.role_ids.get("bos_token")
    opens_turns = bos not in tokenizer.prefix_ids and any(
        tokenizer.roles.get("bos_token", "\0") in template
        for template in tokenizer.chat_templates.values()
    )
    return ids if opens_turns else ids[next((at for at, i in enumerate(ids) if i != bos), 0) :]


def own_ids(chat: Chat, start: int, end: int) -> list[int]:
    """The tokens that lie wholly in a span of the text, but for a last space."""
    inside = chat.tokens_in(start, end)
    return [
        chat.ids[at]
        for at in inside
        if chat.offsets.starts[at] >= start and not chat.text[end : chat.offsets.ends[at]].strip()
    ]


def _learnt(tokenizer: Tokenizer, chats: list[Chat]) -> Markers:
    chats = [chat for chat in chats if chat.layout.replies and chat.layout.spans]
    gaps: list[list[int]] = []
    others: list[str] = []
    questions, leads, endings, first_ids = set[str](), set[str](), set[int](), set[int]()
    closers, before_ending, line_breaks = set[int](), set[int](), set[bytes]()
    for chat in chats:
        spans, turns = chat.layout.spans or [], chat.layout.replies or []
        ends, starts = [0, *(span.end for span in spans)], [span.start for span in spans]
        first_ids.update(without_bos(tokenizer, own_ids(chat, 0, starts[0]))[:1])
        for turn in turns:
            before = max(at for at in ends if at <= turn.start)
            first = min((at for at in starts if at >= turn.start), default=turn.start)
            tag = _REASONING_TAG.search(chat.text, before, turn.start)
            header_end = tag.start() if tag else turn.start
            gaps.append(own_ids(chat, before, header_end))
            if chat.messages[turn.message - 1]["role"] == "user":
                closers.update([at for at in gaps[-1] if stops.can_stop(tokenizer, at)][:1])
            written = b"".join(tokenizer.token_bytes(gaps[-1]))
            line_breaks.add(written[len(written.rstrip(b"\n")) :] if not tag else b"")
            leads.add(spelled(tokenizer, own_ids(chat, header_end, first)).strip())
            closing = [chat.ids[at] for at in stops.stop_positions(chat, turn)]
            endings.update(closing[:1])
            before_ending.update(closing[1:2] if turn is turns[-1] else ())
            if later := [at for at in starts if at >= turn.end]:
                others.append(spelled(tokenizer, own_ids(chat, turn.end, later[0])))
                if chat.messages[turn.message + 1]["role"] == "user":
                    questions.add(others[-1].strip())
        others.append(spelled(tokenizer, own_ids(chat, 0, starts[0])))
    replies = {_opening(tokenizer, gap, others) for gap in gaps}
    replies -= set(map(tokenizer.piece, endings))  # where a role has no header at all
    plain_ending = stops.template_ending(tokenizer)[:1]
    source, added = "".join(tokenizer.chat_templates.values()), tokenizer.backend.added
    seen = {token_id for chat in chats for token_id in chat.ids}
    return Markers(
        frozenset(filter(str.strip, replies)),
        frozenset(filter(None, questions)),
        frozenset(filter(None, leads)),
        frozenset([*endings, *plain_ending]),
        frozenset(first_ids),
        next(iter([*plain_ending, *sorted(endings)]), None),
        frozenset(at for at in closers if not any(tokenizer.piece(at) in text for text in replies)),
        frozenset(at for at, token in added.items() if at in seen or token.content in source),
        min(line_breaks, key=len, default=b""),
        frozenset(before_ending - endings),
    )


def _opening(tokenizer: Tokenizer, gap: list[int], others: list[str]) -> str:
    """The shortest end of `gap` that starts at a control token, and opens no other turn."""
    starts = [at for at, token in enumerate(gap) if stops.can_stop(tokenizer, token)]
    texts = (spelled(tokenizer, gap[at:]) for at in [*reversed(starts), 0])
    return next((text for text in texts if not any(text in other for other in others)), "")
