"""An audited row in a form that TRL takes."""

import json
from typing import TYPE_CHECKING, Any

from tokviz.chat.render import Chat
from tokviz.errors import TokvizError
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.media import COLUMNS
from tokviz.examples.shapes.shapes import ENCODER_SHAPES, Cells, Talk, Text
from tokviz.inputs.batches import IGNORED_ID

if TYPE_CHECKING:
    from tokviz.examples.records import AuditRow

WITHOUT_IDS = ("preference", "kto", "prompt", *ENCODER_SHAPES)

_MISREAD = ("prompt", "completion", "text", "messages", "conversations")
"""TRL tells a row's shape by these, so they do not stay as unused columns."""


def as_messages(row: "AuditRow") -> Cells:
    given = row.cells
    if row.shape in ("input_ids", "text", *ENCODER_SHAPES):
        return {key: value for key, value in given.items() if key != "prompt"}
    cells: Cells = {}
    for (part, example), sequence in zip(row.examples.items(), row.sequences, strict=True):
        answer = part or "completion"
        if isinstance(example, Text):
            cells |= {"prompt": example.prompt} | (
                {} if example.is_prompt else {answer: example.completion}
            )
        elif isinstance(example, Talk) and isinstance(sequence.result, Chat):
            cells |= _talk(sequence.result, example, answer)
    if row.shape == "kto":
        cells["label"] = str(given.get("label", given.get("kto_tag"))).lower() in ("true", "1")
    unused = given.items() if isinstance(given, dict) else []
    return cells | {
        key: value
        for key, value in unused
        if (key in row.unused and key not in _MISREAD) or key in COLUMNS
    }


def _talk(chat: Chat, talk: Talk, answer: str) -> Cells:
    conversation, count = chat.request.conversation, talk.prompt_messages
    messages = [{k: v for k, v in each.items() if v is not None} for each in conversation.messages]
    cells: dict[str, Any] = {"prompt" if talk.is_prompt else "messages": messages}
    if count:
        cells = {"prompt": messages[:count], answer: messages[count:]}
    if conversation.tools:  # as a string, which Arrow cannot fill with nulls
        cells["tools"] = json.dumps(conversation.tools, ensure_ascii=False)
    documents = {"documents": conversation.documents} if conversation.documents else {}
    if variables := conversation.variables | documents:
        cells["chat_template_kwargs"] = variables
    return cells


def as_ids(row: "AuditRow") -> Cells:
    if row.shape in WITHOUT_IDS:
        raise TokvizError(
            f"The shape of {row.where} is {row.shape}, which cannot be kept as IDs. Keep the rows "
            "as messages, or as they are."
        )
    if row.media:
        raise TokvizError(
            f"IDs cannot hold the images, videos or sounds of {row.where}. Keep the rows as "
            "messages, or as they are."
        )
    ((_, result, mask),) = row.sequences
    ids = result.ids[: result.tokenizer.max_length]
    labels = [each if is_on else IGNORED_ID for each, is_on in zip(ids, mask or [], strict=False)]
    cells: Cells = {"input_ids": ids, "labels": labels}
    if isinstance(result, BatchRow):  # its padding and its packed documents must stay marked
        beside = {
            "attention_mask": result.sample.attention_mask,
            "position_ids": result.sample.position_ids,
        }
        cells |= {key: each[: len(ids)] for key, each in beside.items() if each}
        cells |= {key: row.cells[key] for key in row.cells.keys() & {"seq_lengths"}}
    return cells
