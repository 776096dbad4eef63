"""The shapes that training data comes in, and which of them a row has."""

import json
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.examples.media import COLUMNS
from tokviz.examples.shapes import encoders, parts
from tokviz.examples.shapes.parts import (
    BESIDE_IDS,
    BESIDE_MESSAGES,
    MESSAGE_COLUMNS,
    PAIR,
    Cells,
    Parts,
)
from tokviz.inputs.conversations import (
    is_message,
)
from tokviz.reader import for_reader
from tokviz.wording import listing, quote

WITH_ANSWERS = ("prompt-completion", "preference", "kto")
ENCODER_SHAPES = ("tags", "question-answering", "classification", "embedding")
_OTHER_ANSWERS = {"response", "output", "target", "reply"}
_PRINTED_MESSAGES = re.compile(r"\[\{'(role|content|from|value)': ")
_MAY_BE_JSON = (
    *MESSAGE_COLUMNS,
    "prompt",
    "completion",
    "chosen",
    "rejected",
    "history",
    "input_ids",
    *BESIDE_IDS,
    *encoders.WORDS,
    *encoders.TAGS,
    *COLUMNS,
)


def is_sharegpt(row: Cells) -> bool:
    messages = parts.messages_of(row)
    first = messages[0] if isinstance(messages, list) and messages else None
    return isinstance(first, dict) and first.get("role") is None and "from" in first


class Shape(NamedTuple):
    name: str
    fits: Callable[[Cells], object]
    read: Callable[[Cells], Parts]
    keys: tuple[str, ...]
    """The columns that it uses."""


_CONVERSATION_KEYS = (*MESSAGE_COLUMNS, *BESIDE_MESSAGES)
_ALPACA_KEYS = ("instruction", "input", "history", *BESIDE_MESSAGES)
_COMPLETION_KEYS = ("prompt", "completion", *BESIDE_MESSAGES)

SHAPES = (
    Shape(
        "input_ids",
        lambda row: "input_ids" in row,
        lambda row: {"": parts.ids(row)},
        ("input_ids", *BESIDE_IDS),
    ),
    Shape(
        "preference",
        lambda row: {"chosen", "rejected"} <= row.keys(),
        parts.preference,
        ("chosen", "rejected", "prompt", *MESSAGE_COLUMNS, *_ALPACA_KEYS),
    ),
    Shape(
        "kto",
        lambda row: (
            _is_verdict(row.get("label", row.get("kto_tag")))
            and row.keys() & {"completion", *MESSAGE_COLUMNS}
        ),
        lambda row: {"": parts.kto(row)},
        ("label", "kto_tag", *MESSAGE_COLUMNS, *_COMPLETION_KEYS),
    ),
    Shape(
        "prompt-completion",
        lambda row: {"prompt", "completion"} <= row.keys(),
        lambda row: {"": parts.completed(row, row["prompt"], row["completion"])},
        _COMPLETION_KEYS,
    ),
    Shape(
        "sharegpt",
        is_sharegpt,
        lambda row: {"": parts.as_conversation(row, parts.messages_of(row))},
        _CONVERSATION_KEYS,
    ),
    Shape(
        "messages",
        lambda row: row.keys() & MESSAGE_COLUMNS,
        lambda row: {"": parts.as_conversation(row, parts.messages_of(row))},
        _CONVERSATION_KEYS,
    ),
    Shape(
        "alpaca",
        lambda row: {"instruction", "output"} <= row.keys(),
        lambda row: {
            "": parts.as_conversation(
                row,
                [
                    *parts.alpaca_prompt(row),
                    {"role": "assistant", "content": parts.string(row, "output")},
                ],
            )
        },
        ("output", *_ALPACA_KEYS),
    ),
    Shape(
        "tags",
        lambda row: (
            encoders.first_of(row, encoders.WORDS, list)
            and encoders.first_of(row, encoders.TAGS, list)
        ),
        encoders.tagged,
        (*encoders.WORDS, *encoders.TAGS),
    ),
    Shape(
        "question-answering",
        lambda row: {"question", "context"} <= row.keys() and not _is_written_out(row),
        lambda row: encoders.together(row, "question", "context"),
        ("question", "context"),
    ),
    Shape(
        "classification",
        lambda row: (
            (encoders.pair_in(row) or "sentence" in row)
            and row.keys() & encoders.LABELS
            and not _is_written_out(row)
        ),
        lambda row: encoders.together(row, *encoders.pair_in(row) or ["sentence"]),
        (*encoders.LABELS, "sentence", *sum(encoders.PAIRS, ())),
    ),
    EMBEDDING := Shape(
        "embedding",
        lambda row: (
            (encoders.pair_in(row) and not _is_written_out(row))
            or (row.keys() & encoders.ANCHORS and row.keys() & encoders.POSITIVES)
        ),
        encoders.apart,
        tuple(encoders.NAMES - {*encoders.WORDS, *encoders.TAGS, "context"} | {*encoders.LABELS}),
    ),
    Shape(
        "text",
        lambda row: "text" in row and not isinstance(row.get("prompt"), list),
        lambda row: {"": parts.strings(None, parts.string(row, "text"))},
        ("text",),
    ),
    Shape(
        "prompt",
        lambda row: (
            isinstance(row.get("prompt"), list)
            or (isinstance(row.get("prompt"), str) and not _has_another_answer(row))
        ),
        lambda row: {"": parts.prompt_alone(row)},
        _COMPLETION_KEYS,
    ),
)
"""The first that fits is taken."""

_NEEDED = (
    PAIR,
    ("prompt", "completion"),
    ("instruction", "output"),
    ("anchor", "positive"),
    ("question", "context"),
    ("tokens", "ner_tags"),
    *encoders.PAIRS[1:4],
    *((key,) for key in (*MESSAGE_COLUMNS, "text", "input_ids")),
)


def _is_written_out(row: Cells) -> bool:
    """Whether a task's columns were made into a text or a prompt, which is then what is trained."""
    return "prompt" in row or ("text" in row and "text_pair" not in row)


def _has_another_answer(row: Cells) -> bool:
    return any(isinstance(row[key], str) for key in row if str(key).lower() in _OTHER_ANSWERS)


def _is_verdict(label: object) -> bool:
    return isinstance(label, int | str) and str(label).lower() in ("true", "false", "0", "1")


def as_cells(row: Any) -> Cells:
    """Without Arrow's nulls, and with the lists that CSV holds as JSON parsed."""
    if isinstance(row, list):
        return {"messages": row}
    if not isinstance(row, dict):
        raise TokvizError("The row is not an object.", 'Write it as {"messages": […]}.')
    cells = {key: value for key, value in row.items() if value is not None}
    # After a prompt that is plain text, an answer in JSON is text too.
    is_plain = isinstance(prompt := cells.get("prompt"), str) and not prompt.startswith(("[", "{"))
    for key in (cells.keys() & _MAY_BE_JSON) - ({"completion", *PAIR} if is_plain else set()):
        if isinstance(cells[key], str) and cells[key].startswith(("[", "{")):
            has_words = key in encoders.WORDS and cells.keys() & encoders.TAGS
            if (encoders.PRINTED_LIST if has_words else _PRINTED_MESSAGES).match(cells[key]):
                raise encoders.printed_list(key)
            with suppress(ValueError, RecursionError):
                value = json.loads(cells[key])
                is_answer = key in ("prompt", "completion", "chosen", "rejected")
                holds_messages = is_message(
                    value[0] if isinstance(value, list) and value else value
                )
                cells[key] = value if holds_messages or not is_answer else cells[key]
    return cells


def shape_of(cells: Cells) -> Shape | None:
    return next((shape for shape in SHAPES if shape.fits(cells)), None)


def rival_columns(unused: Cells) -> tuple[str, ...]:
    """Those of a row's unused columns that have a shape of their own."""
    rival = shape_of(unused) if unused else None
    return tuple(key for key in unused if key in rival.keys) if rival else ()


def checked_shape(cells: Cells, given: Any, tokenizer: Tokenizer) -> Shape:
    """A row that lacks a field is told which, and is not taken for another shape."""
    shape = shape_of(cells)
    if shape and shape.name == "prompt" and tokenizer.kind == ModelKind.ENCODER:
        # Such a model generates nothing, so a prompt is only an instruction beside its task.
        shape = shape_of({key: cells[key] for key in cells if key != "prompt"}) or shape
    if shape is None or shape.name == "prompt":
        keys = given.keys() if isinstance(given, dict) else cells.keys()
        meant = (
            columns
            for columns in _NEEDED
            if columns[-1] in keys or columns[0] in cells.keys() - {"prompt"}
        )
        for needed in sorted(meant, key=lambda columns: not cells.keys() & columns):
            if shape and needed[1:] and needed[0] in encoders.NAMES:
                continue  # a question beside a prompt is only where the prompt came from
            if lacking := [key for key in needed if key not in cells]:
                raise parts.wrong_field(lacking[0], "null or missing")
    if shape is None:
        raise unknown_shape(cells, "The row")
    has_null_label = isinstance(given, dict) and given.keys() & encoders.LABELS - cells.keys()
    if (
        shape is EMBEDDING
        and encoders.pair_in(cells)
        and has_null_label
        and not cells.keys() & encoders.LABELS
    ):
        raise TokvizError(f"{quote(min(has_null_label))} is null.", "Give the pair its label.")
    is_pair = shape.name == "classification" and encoders.pair_in(cells)
    return EMBEDDING if tokenizer.is_for_embedding and is_pair else shape


def unknown_shape(cells: Cells, subject: str) -> TokvizError:
    keys = listing((quote(str(key)) for key in cells), 12) or "none"
    fix = (
        "Name the columns messages, text, prompt and completion, chosen and rejected, tokens and "
        "tags, or anchor and positive."
    )
    if columns := _likely_columns(cells):
        flags = " ".join(shlex.join(["--column", "=".join(pair)]) for pair in columns.items())
        how = for_reader(
            python=f"as in columns={columns}", command=f"as in {flags}", page="under Columns"
        )
        fix += f" Or say which of yours holds what, {how}."
    return TokvizError(f"{subject} has no known shape, with the keys {keys}.", fix)


def _likely_columns(cells: Cells) -> dict[str, str]:
    for key, value in cells.items():
        if isinstance(value, list) and value and is_message(value[0]):
            return {"messages": str(key)}
    texts = {str(key): value for key, value in cells.items() if isinstance(value, str)}
    prose = [key for key, text in texts.items() if " " in text.strip()]
    if prose[1:]:
        return {"prompt": prose[0], "completion": prose[-1]}
    return {"text": max(texts, key=lambda key: len(texts[key]))} if texts else {}
