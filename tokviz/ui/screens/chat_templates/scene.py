"""What follows each keystroke on the Chat templates page."""

from collections.abc import Sequence
from dataclasses import replace

from tokviz import Tokenizer
from tokviz.chat.render import Chat, Request, render
from tokviz.display.payload import Look, Style
from tokviz.display.scene import Scene
from tokviz.display.shading import Shading, by_mask, by_message
from tokviz.display.tables.chats import TEMPLATE, owners
from tokviz.inputs.conversations import parse_conversation
from tokviz.inputs.json_files import check_plain
from tokviz.ui.parts import token_view
from tokviz.ui.server import large_inputs
from tokviz.ui.server.live import Typed
from tokviz.ui.shell import fields


def make(
    tokenizers: Sequence[Tokenizer],
    typed: Typed,
    style: Style,
    boxes: dict[str, int],
    template: str | None,
    colouring: str,
    **options: bool,
) -> Scene[Chat]:
    """`boxes` has the key of each message's box, and that message's index."""
    check_plain(dict(typed), "The conversation")
    conversation = parse_conversation(typed[fields.CHAT_JSON.key])
    messages = list(conversation.messages)
    for key, index in boxes.items():
        if index < len(messages) and typed[key] != (messages[index].get("content") or ""):
            messages[index] = messages[index] | {"content": typed[key]}
    template = typed.get(fields.TEMPLATE_EDITED.key, template)
    large_inputs.take_turn(sum(map(len, typed.values())))
    chat = render(
        tokenizers[0], Request(replace(conversation, messages=messages), template, **options)
    )
    owner, mask = owners(chat), chat.assistant_mask
    return Scene(
        chat,
        token_view.packed(chat.tokens, Look("chat", style, 392), shading(chat, colouring)),
        {
            "Tokens": len(chat.ids),
            "Template's own": None if owner is None else int((owner == TEMPLATE).sum()),
            "Trained on": None if mask is None else sum(mask),
        },
    )


def shading(chat: Chat, colouring: str) -> Shading | None:
    if colouring == "mask" and chat.assistant_mask is not None:
        return by_mask(chat.assistant_mask)
    if colouring == "message" and (owner := owners(chat)) is not None:
        return by_message([message["role"] for message in chat.messages], owner)
    return None
