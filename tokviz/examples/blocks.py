"""Whether rows were cut from one stream, as wrapped packing and `run_clm` do it.

Such a row may begin and end anywhere. A truncated one begins where its example does.
"""

from dataclasses import replace

import numpy as np

from tokviz.chat.turn_markers import spelled
from tokviz.examples.dialogues import Dialogue
from tokviz.examples.from_ids import BatchRow
from tokviz.examples.labels import Task

_SHORTEST_BLOCK, _ROUND = 16, 16


def as_blocks(rows: list[BatchRow]) -> list[BatchRow]:
    size = _longest(rows) if any(row.has_label.any() for row in rows) else 0
    return [replace(row, block_size=size) for row in rows]


def _longest(rows: list[BatchRow]) -> int:
    return max((len(each) for row in rows for each in row.documents), default=0)


def are_blocks(rows: list[BatchRow]) -> bool:
    rows = [row for row in rows if row.task == Task.NEXT_TOKEN and row.documents]
    width = _longest(rows)
    if any(row.dialogues for row in rows):
        return any(_is_cut_from_conversations(row, width) for row in rows)
    full = sum(len(each) == width for row in rows for each in row.documents)
    is_by_design = full > 1 or (width > _ROUND and width % _ROUND == 0)
    return (
        width >= _SHORTEST_BLOCK
        and is_by_design
        and not all(_is_one_completion(row, each) for row in rows for each in row.documents)
    )


def _is_cut_from_conversations(row: BatchRow, width: int) -> bool:
    """A short text with no marker is just a text, unless it is what packing left of a long one."""
    for document in row.documents:
        if (found := row.dialogues.get(document)) is None:
            if len(document) == width or row.sample.position_ids:
                return True
        elif not found.begins or _begins_again(row, found):
            return True
    return False


def _begins_again(row: BatchRow, dialogue: Dialogue) -> bool:
    """Whether the row's first tokens, which no question has, come again after a reply."""
    start = dialogue.known.start
    opening = spelled(row.tokenizer, row.ids[start : start + 2])
    if any(
        each.startswith(opening) or opening.startswith(each) for each in dialogue.markers.questions
    ):
        return False
    rests = (row.ids[each.end + 1 : each.end + 6] for each in dialogue.replies)
    return any(spelled(row.tokenizer, each).lstrip().startswith(opening) for each in rests)


def _is_one_completion(row: BatchRow, document: range) -> bool:
    """A prompt that is masked, and then an answer that is trained to the end."""
    labelled = row.has_label[document.start + 1 : document.stop]
    return not labelled[:1].any() and bool((np.diff(labelled.astype(int)) >= 0).all())
