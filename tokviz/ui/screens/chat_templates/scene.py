"""What follows each keystroke on the Chat templates page."""

from collections.abc import Sequence
from dataclasses import replace

from tokviz import Tokenizer
from tokviz.chat.render import Request, prompt_tokens, render
from tokviz.core.view import Shading
from tokviz.display import template_marks
from tokviz.display.payload import Look, Style, pack
from tokviz.display.scene import Scene
from tokviz.display.shading import by_message, by_origin
from tokviz.display.tables.chats import TEMPLATE, owners
from tokviz.examples.from_messages import FromMessages, from_messages
from tokviz.inputs.conversations import parse_conversation
from tokviz.inputs.json_files import check_plain
from tokviz.ui.server import large_inputs
from tokviz.ui.server.live import Typed
from tokviz.ui.shell import fields


def make(
    tokenizers: Sequence[Tokenizer],
    typed: Typed,
    style: Style,
    boxes: dict[str, int],
    template: str | None,
    own: str,
    committed: str,
    colouring: str,
    **options: bool,
) -> Scene[FromMessages | None]:
    """`boxes` has the key of each message's box, and that message's index.

    `own` is the tokenizer's template, as the editor shows it. Any other text there is an edit.
    Until the page's run has `committed` an edit, only the tokens follow it, and there is no result.
    """
    check_plain(dict(typed), "The conversation")
    conversation = parse_conversation(typed[fields.CHAT_JSON.key])
    messages = list(conversation.messages)
    for key, index in boxes.items():
        if index < len(messages) and typed[key] != (messages[index].get("content") or ""):
            messages[index] = messages[index] | {"content": typed[key]}
    if (edited := typed.get(fields.TEMPLATE_EDITED.key, own)) != own:
        template = edited
    large_inputs.take_turn(sum(map(len, typed.values())))
    request = Request(replace(conversation, messages=messages), template, **options)
    look = Look("chat", style, 392)
    if typed.get(fields.TEMPLATE_EDITED.key, committed) != committed:
        tokens = prompt_tokens(tokenizers[0], request)
        view = pack(tokens, look._replace(keeps_shading=True))
        return Scene(None, {look.key: view}, {"Tokens": len(tokens)})
    chat = render(tokenizers[0], request)
    example, owner, origins = from_messages(chat), owners(chat), template_marks.origins(chat)
    return Scene(
        example,
        {look.key: pack(chat.tokens, look, shading(example, colouring), origins)},
        {
            "Tokens": len(chat.ids),
            "Template's own": None if owner is None else int((owner == TEMPLATE).sum()),
            "Trained on": None if example.trained is None else int(example.trained.sum()),
        },
    )


def shading(example: FromMessages, colouring: str) -> Shading | None:
    if colouring == "mask":
        return example.shading
    if colouring == "message" and (owner := owners(example.rendering)) is not None:
        return by_message([message["role"] for message in example.rendering.messages], owner)
    if colouring == "origin" and (origins := example.token_origins):
        return by_origin([origin.kind for origin in origins])
    return None
