"""The tokens that end a reply. Every rule on stopping asks here.

Generation stops on an ID and never on a text, so a marker such as `</assistant>` ends nothing
unless it is one control token.
"""

from weakref import WeakKeyDictionary

from tokviz.chat.render import Chat
from tokviz.chat.sandbox.turns import ReplySpan
from tokviz.chat.trials import exchange
from tokviz.core.tokenizer import Tokenizer

_learnt: WeakKeyDictionary[Tokenizer, tuple[list[int], list[str]]] = WeakKeyDictionary()
_tags: WeakKeyDictionary[Tokenizer, frozenset[int]] = WeakKeyDictionary()


def is_declared_stop(tokenizer: Tokenizer, token_id: int) -> bool:
    return token_id == tokenizer.role_ids.get("eos_token") or token_id in tokenizer.stop_ids


def can_stop(tokenizer: Tokenizer, token_id: int) -> bool:
    """Whether generation stops on this token, or could be told to."""
    added = tokenizer.backend.added.get(token_id)
    is_control = bool(added and added.content.strip()) and token_id != tokenizer.backend.unknown_id
    return is_control or is_declared_stop(tokenizer, token_id)


def stop_positions(chat: Chat, turn: ReplySpan) -> list[int]:
    """Where the control tokens are that close a turn, from the last one backwards."""
    positions = []
    for position in reversed(chat.tokens_in(turn.start, turn.end)):
        if can_stop(chat.tokenizer, chat.ids[position]):
            positions.append(position)
        elif chat.text[slice(*chat.offsets.at(position))].strip():
            break
    return positions


def reply_ending(chat: Chat) -> list[int] | None:
    """The IDs that end the last reply, the last one first. None if the reply cannot be found."""
    if not chat.layout.replies:
        return None
    ids = [chat.ids[at] for at in stop_positions(chat, chat.layout.replies[-1])]
    if not ids and (marker := chat.layout.habits.next_role_marker):
        (ids,) = chat.tokenizer.backend.encode([marker])
    return [token for token in ids if can_stop(chat.tokenizer, token)]


def template_ending(tokenizer: Tokenizer) -> list[int]:
    """The same for a plain reply in the tokenizer's own template, if it has one that works."""
    return _of_a_plain_exchange(tokenizer)[0]


def template_markers(tokenizer: Tokenizer) -> list[str]:
    """What looks like a control token in that template's own text."""
    return _of_a_plain_exchange(tokenizer)[1]


def _of_a_plain_exchange(tokenizer: Tokenizer) -> tuple[list[int], list[str]]:
    if tokenizer not in _learnt:
        chat = exchange(tokenizer)
        _learnt[tokenizer] = (
            (reply_ending(chat) or [], chat.layout.habits.markers) if chat else ([], [])
        )
    return _learnt[tokenizer]


def is_stop(tokenizer: Tokenizer, token_id: int) -> bool:
    """Whether the model's files, or its template, end a text with this token."""
    return is_declared_stop(tokenizer, token_id) or (
        can_stop(tokenizer, token_id) and token_id in template_ending(tokenizer)
    )


def parsers_tags(tokenizer: Tokenizer) -> frozenset[int]:
    """The special tokens that the template writes, but not for a plain question and reply."""
    if tokenizer not in _tags:
        templates = "".join(tokenizer.chat_templates.values())
        written = (at for at in tokenizer.special_ids if tokenizer.piece(at) in templates)
        plain = "".join(template_markers(tokenizer))
        _tags[tokenizer] = frozenset(
            at
            for at in written
            if tokenizer.piece(at) not in plain or "think" in tokenizer.piece(at)
        ) - set(tokenizer.role_ids.values())
    return _tags[tokenizer]
