"""A rendered conversation, counted by message and made ready to train on."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd

from tokviz.analysis import snippets
from tokviz.analysis.detokenize import IGNORED_ID
from tokviz.chat.render import Chat
from tokviz.core.characters import Ints

TEMPLATE = -1


def owners(chat: Chat) -> Ints | None:
    """The message that each token comes from, or `TEMPLATE`. None if that cannot be known."""
    layout = chat.layout
    if layout.places is None:
        return None
    spans = [(each.start, each.end, layout.fields[each.field].message) for each in layout.places]
    # What lies between the fields of one message, such as a tool call's JSON, is that message's.
    joints = [(a[1], b[0], a[2]) for a, b in pairwise(spans) if a[2] == b[2]]
    found = np.full(len(chat.ids), TEMPLATE)
    for start, end, message in joints + spans:
        tokens = chat.tokens_in(start, end)
        found[tokens.start : tokens.stop] = message
    return found


def messages_table(chat: Chat, owner_of_token: Ints) -> pd.DataFrame:
    roles = [message["role"] for message in chat.request.conversation.messages]
    groups = owner_of_token % (len(roles) + 1)  # the template comes last
    table = pd.DataFrame(
        {
            "message": [*map(str, range(1, len(roles) + 1)), ""],
            "role": [*roles, "the template's own text"],
            "tokens": np.bincount(groups, minlength=len(roles) + 1),
        }
    )
    if chat.assistant_mask is not None:
        table["trained"] = np.bincount(groups, chat.assistant_mask, len(roles) + 1).astype(int)
    return table


def training_json(chat: Chat) -> str:
    sample = {"input_ids": chat.ids}
    if (mask := chat.assistant_mask) is not None:
        sample["labels"] = np.where(mask, chat.ids, IGNORED_ID).tolist()
    return json.dumps(sample)


def snippet(chat: Chat) -> str:
    """For the transformers engine, whose loading brings the template along."""
    request, conversation = chat.request, chat.request.conversation
    settings: dict[str, object] = {
        "tools": conversation.tools,
        "documents": conversation.documents,
        "chat_template": request.template,
        "add_generation_prompt": request.add_generation_prompt or None,
        "continue_final_message": request.continue_final_message or None,
        "return_assistant_tokens_mask": chat.mask_source == "template" or None,
    }
    if chat.tokenizer.saved_settings.get("sanitize_control_tokens"):
        settings["sanitize_control_tokens"] = False
    arguments = [f"{name}={value!r}" for name, value in settings.items() if value is not None]
    if conversation.variables:
        arguments.append(f"**{conversation.variables!r}")
    messages = "".join(f"    {message!r},\n" for message in conversation.messages)
    listed = "".join(f"    {argument},\n" for argument in ["messages", *arguments])
    return (
        f"{snippets.loading(chat.tokenizer)}\nmessages = [\n{messages}]\n"
        f"encoding = tokenizer.apply_chat_template(\n{listed})\nids = encoding['input_ids']"
    )
