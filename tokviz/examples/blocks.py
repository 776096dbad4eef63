"""Whether rows look as if they were cut from one stream, as wrapped packing and `run_clm` do it.

Such a row may begin and end anywhere. A truncated one can look the same, so this is only a guess.
"""

from collections.abc import Sequence

import numpy as np

from tokviz.chat.turn_markers import spelled
from tokviz.examples.dialogues import Dialogue
from tokviz.examples.example import Blocks, Example
from tokviz.examples.labels import Task

_SHORTEST_BLOCK, _ROUND = 16, 16


def block_size(rows: Sequence[Example]) -> int:
    """0 if no row has a label, which no packing explains."""
    has_labels = any(row.trained is not None and row.trained.any() for row in rows)
    return (
        max(len(part) for row in rows for part in row.documents or [range(0)]) if has_labels else 0
    )


def blocks_in(rows: Sequence[Example]) -> Blocks | None:
    rows = [
        row for row in rows if row.task == Task.NEXT_TOKEN and row.is_generated and row.documents
    ]
    size = block_size(rows)
    if any(row.dialogues for row in rows):
        are_blocks = any(_is_cut_from_conversations(row, size) for row in rows)
    else:
        full = sum(len(document) == size for row in rows for document in row.documents)
        is_by_design = size >= _SHORTEST_BLOCK and (
            full > 1 or (size > _ROUND and size % _ROUND == 0)
        )
        are_blocks = is_by_design and not all(map(_has_only_completions, rows))
    return Blocks(size, is_guess=True) if size and are_blocks else None


def _is_cut_from_conversations(row: Example, size: int) -> bool:
    """A short text with no marker is just a text, unless it is what packing left of a long one."""
    for document in row.documents:
        if (dialogue := row.dialogues.get(document)) is None:
            if len(document) == size or (row.sample and row.sample.position_ids):
                return True
        elif not dialogue.begins or _begins_again(row, dialogue):
            return True
    return False


def _begins_again(row: Example, dialogue: Dialogue) -> bool:
    """Whether the row's first tokens, which no question has, come again after a reply."""
    start, questions = dialogue.known.start, dialogue.markers.questions if dialogue.markers else ()
    opening = spelled(row.tokenizer, row.ids[start : start + 2])
    if any(question.startswith(opening) or opening.startswith(question) for question in questions):
        return False
    rests = (row.ids[reply.end + 1 : reply.end + 6] for reply in dialogue.replies)
    return any(spelled(row.tokenizer, rest).lstrip().startswith(opening) for rest in rests)


def _has_only_completions(row: Example) -> bool:
    """Each document is a prompt that is masked, and then an answer that is trained to the end."""
    assert row.trained is not None
    masks = (row.trained[part.start + 1 : part.stop].astype(int) for part in row.documents)
    return all(not mask[:1].any() and (np.diff(mask) >= 0).all() for mask in masks)
