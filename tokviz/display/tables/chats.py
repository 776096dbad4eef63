"""A rendered conversation, counted by message and made ready to train on."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd

from tokviz.chat.render import Chat
from tokviz.core.characters import Ints
from tokviz.core.kinds import IGNORED_ID
from tokviz.examples.from_messages import FromMessages

TEMPLATE = -1


def owners(chat: Chat) -> Ints | None:
    """The message that each token comes from, or `TEMPLATE`. None if that cannot be known."""
    layout = chat.layout
    if layout.spans is None:
        return None
    spans = [(span.start, span.end, layout.fields[span.field].message) for span in layout.spans]
    # What lies between the fields of one message, such as a tool call's JSON, is that message's.
    joints = [(a[1], b[0], a[2]) for a, b in pairwise(spans) if a[2] == b[2]]
    found = np.full(len(chat.ids), TEMPLATE)
    for start, end, message in joints + spans:
        tokens = chat.tokens_in(start, end)
        found[tokens.start : tokens.stop] = message
    return found


def messages_table(example: FromMessages, owner_of_token: Ints) -> pd.DataFrame:
    roles = [message["role"] for message in example.rendering.messages]
    groups = owner_of_token % (len(roles) + 1)  # the template comes last
    table = pd.DataFrame(
        {
            "message": [*map(str, range(1, len(roles) + 1)), ""],
            "role": [*roles, "the template's own text"],
            "tokens": np.bincount(groups, minlength=len(roles) + 1),
        }
    )
    if example.trained is not None:
        table["trained"] = np.bincount(groups, example.trained, len(roles) + 1).astype(int)
    return table


def training_json(example: FromMessages) -> str:
    sample = {"input_ids": example.ids}
    if example.trained is not None:
        sample["labels"] = np.where(example.trained, example.ids, IGNORED_ID).tolist()
    return json.dumps(sample)
