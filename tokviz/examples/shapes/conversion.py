"""A row in a form that TRL takes."""

import json

import numpy as np

from tokviz.core.kinds import IGNORED_ID
from tokviz.errors import TokvizError
from tokviz.examples.from_strings import Strings
from tokviz.examples.media import COLUMNS
from tokviz.examples.records import Record
from tokviz.examples.shapes.parts import Cells
from tokviz.examples.shapes.shapes import ENCODER_SHAPES
from tokviz.inputs.conversations import Conversation

WITHOUT_IDS = ("preference", "kto", "prompt", *ENCODER_SHAPES)

_MISREAD = ("prompt", "completion", "text", "messages", "conversations")
"""TRL tells a row's shape by these, so they do not stay as unused columns."""


def as_messages(record: Record) -> Cells:
    given = record.cells
    if record.shape in ("input_ids", "text", *ENCODER_SHAPES):
        return {key: value for key, value in given.items() if key != "prompt"}
    cells: Cells = {}
    for name, part in record.parts.items():
        answer = name or "completion"
        if isinstance(part, Strings):
            cells |= {"prompt": part.prompt} | (
                {} if part.completion is None else {answer: part.completion}
            )
        elif isinstance(part, Conversation):
            cells |= _as_cells(part, "prompt" if record.shape == "prompt" else "messages", answer)
    if record.shape == "kto":
        cells["label"] = str(given.get("label", given.get("kto_tag"))).lower() in ("true", "1")
    unused = given.items() if isinstance(given, dict) else []
    return cells | {
        key: value
        for key, value in unused
        if (key in record.unused and key not in _MISREAD) or key in COLUMNS
    }


def _as_cells(conversation: Conversation, whole: str, answer: str) -> Cells:
    """`whole` and `answer` are the columns for all of its messages, and for its completion."""
    messages = [
        {k: v for k, v in message.items() if v is not None} for message in conversation.messages
    ]
    cells: Cells = {whole: messages}
    if count := conversation.prompt_messages:
        cells = {"prompt": messages[:count], answer: messages[count:]}
    if conversation.tools:  # as a string, which Arrow cannot fill with nulls
        cells["tools"] = json.dumps(conversation.tools, ensure_ascii=False)
    documents = {"documents": conversation.documents} if conversation.documents else {}
    if variables := conversation.variables | documents:
        cells["chat_template_kwargs"] = variables
    return cells


def as_ids(record: Record) -> Cells | None:
    """None if it is not one sequence with a loss mask."""
    where, fix = record.source.where, "Keep the rows as messages, or as they are."
    if record.shape in WITHOUT_IDS:
        raise TokvizError(
            f"The shape of {where} is {record.shape}, which cannot be kept as IDs.", fix
        )
    if record.media:
        raise TokvizError(f"IDs cannot hold the images, videos or sounds of {where}.", fix)
    example, *others = record.examples
    if others or example.trained is None:
        return None
    columns = {
        "input_ids": example.ids,
        "labels": np.where(example.trained, example.ids, IGNORED_ID).tolist(),
    }
    if sample := example.sample:  # its padding and its packed documents must stay marked
        beside = {"attention_mask": sample.attention_mask, "position_ids": sample.position_ids}
        columns |= {key: values for key, values in beside.items() if values}
    cells: Cells = {key: values[: example.cut_at] for key, values in columns.items()}
    return cells | {
        key: record.cells[key] for key in ["seq_lengths"] if sample and key in record.cells
    }
