"""The shapes that training data comes in, and the sequences that a trainer makes of a row."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from tokviz import settings
from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenization import check_text_size
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.examples.media import COLUMNS
from tokviz.examples.shapes import encoders
from tokviz.inputs.batches import IGNORED_ID, Sample, line_up, rows_of
from tokviz.inputs.conversations import (
    VARIABLE_KEYS,
    Conversation,
    as_tools,
    conversation_of,
    is_message,
    with_tool_calls,
)
from tokviz.inputs.json_files import check_plain
from tokviz.wording import listing, quote

Cells = dict[str, Any]


class Talk(NamedTuple):
    conversation: Conversation
    prompt_messages: int = 0
    """If it is not 0, only what follows these first messages is trained."""
    is_prompt: bool = False
    """Whether the trainer generates the reply."""


class Text(NamedTuple):
    prompt: str
    completion: str
    is_prompt: bool = False


Example = Talk | Text | Sample | encoders.Input
Examples = Mapping[str, Example]
"""By their part of the row: "chosen" and "rejected", a column, or "" for the only one."""

PAIR = ("chosen", "rejected")
ENCODER_SHAPES = ("tags", "question-answering", "classification", "embedding")

_FIRST_ROLES = ("system", "developer", "user", "human")
_OTHER_ANSWERS = {"response", "output", "target", "reply"}
_TEXT_OR_MESSAGES = "a string, or a list of messages"
_MESSAGES = ("messages", "conversations", "conversation")
_BESIDE_MESSAGES = (
    "system",
    "tools",
    "functions",
    "documents",
    "chat_template_kwargs",
    *VARIABLE_KEYS,
)
_BESIDE_IDS = (
    "labels",
    "seq_lengths",
    "attention_mask",
    "position_ids",
    "completion_mask",
    "assistant_masks",
)
_PRINTED_MESSAGES = re.compile(r"\[\{'(role|content|from|value)': ")
_SHOULD_BE = {
    **dict.fromkeys(("text", "instruction", "output"), "a string"),
    **dict.fromkeys(_MESSAGES, "a list of messages"),
    "input_ids": "a list of IDs",
    **dict.fromkeys(("tokens", "ner_tags"), "a list, with an item for each word"),
}
_MAY_BE_JSON = (
    *_MESSAGES,
    "prompt",
    "completion",
    "chosen",
    "rejected",
    "history",
    "input_ids",
    *_BESIDE_IDS,
    *encoders.WORDS,
    *encoders.TAGS,
    *COLUMNS,
)


def _talk(row: Cells, prompt: Any, completion: Any = ()) -> Talk:
    if not isinstance(prompt, list):
        raise TokvizError('The messages are not a list. Write them as [{"role": …, "content": …}].')
    extras = {key: row[key] for key in _BESIDE_MESSAGES if key in row}
    if "functions" in row and not row.get("tools"):
        extras["tools"] = as_tools(row["functions"])
    conversation = conversation_of(
        extras | {"messages": list(map(with_tool_calls, [*prompt, *completion]))}
    )
    # As in TRL, because an empty list makes some templates write their preamble on tools.
    conversation = replace(conversation, tools=None) if conversation.tools == [] else conversation
    return Talk(conversation, len(conversation.messages) - len(completion) if completion else 0)


def _messages_of(row: Cells) -> Any:
    return next((row[key] for key in _MESSAGES if key in row), None)


def _completed(row: Cells, prompt: Any, answer: Any, key: str = "completion") -> Example:
    """Where only one of the two is a string, it is taken for a message."""
    if isinstance(prompt, str) and isinstance(answer, str):
        check_plain([prompt, answer], "The row")
        check_text_size(prompt + answer, "The row")
        return Text(prompt, answer)
    return _talk(row, _as_messages(prompt, "prompt", "user"), _as_reply(answer, key))


def _as_messages(value: Any, key: str, role: str) -> list[Any]:
    if isinstance(value, str):
        return [{"role": role, "content": value}]
    if not (isinstance(value, list) or is_message(value)):
        raise _wrong_field(key, f"of the type {type(value).__name__}")
    return value if isinstance(value, list) else [value]


def _as_reply(answer: Any, key: str) -> list[Any]:
    if answer == []:
        raise _wrong_field(key, "an empty list")
    return _as_messages(answer, key, "assistant")


def _wrong_field(key: str, what: str) -> TokvizError:
    return TokvizError(f"{quote(key)} is {what}. Give {_SHOULD_BE.get(key, _TEXT_OR_MESSAGES)}.")


def _string(row: Cells, key: str) -> str:
    if not isinstance(value := row[key], str):
        raise _wrong_field(key, f"of the type {type(value).__name__}")
    return value


def _alpaca_prompt(row: Cells) -> list[Cells]:
    """As LLaMA-Factory joins it."""
    parts, history = [row["instruction"], row.get("input", "")], row.get("history") or []
    pairs = history if isinstance(history, list) else [history]
    is_paired = all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)
    if not is_paired or not all(isinstance(part, str) for part in parts):
        raise TokvizError("The instruction and the input must be strings, and the history pairs.")
    texts = [*(text for pair in pairs for text in pair), "\n".join(filter(None, parts))]
    return [
        {"role": "assistant" if index % 2 else "user", "content": text}
        for index, text in enumerate(texts)
    ]


def _preference(row: Cells) -> Examples:
    answers = [row["chosen"], row["rejected"]]
    prompt = row.get("prompt", _alpaca_prompt(row) if "instruction" in row else _messages_of(row))
    are_strings = all(isinstance(each, str) for each in answers)
    if not (are_strings and isinstance(prompt, str | None)):
        answers = list(map(_as_reply, answers, PAIR))
    are_whole = not are_strings and all(_role(each[0]) in _FIRST_ROLES for each in answers)
    if prompt is None or (are_whole and not isinstance(row.get("prompt"), list)):
        prompt, answers = _shared_start(answers)
    return {
        part: _completed(row, prompt, answer, part)
        for part, answer in zip(PAIR, answers, strict=True)
    }


def _role(message: Any) -> Any:
    return (message.get("role") or message.get("from")) if isinstance(message, dict) else None


def _shared_start(answers: list[Any]) -> tuple[Any, list[Any]]:
    """As TRL finds the prompt. A space before the first difference goes with the answers."""
    shortest = min(map(len, answers))
    size = next(
        (at for at in range(shortest) if answers[0][at] != answers[1][at]), max(shortest - 1, 0)
    )
    if size and answers[0][size - 1] == " ":
        size -= 1
    return answers[0][:size], [answer[size:] for answer in answers]


def _kto(row: Cells) -> Example:
    if "completion" in row:
        if "prompt" not in row:
            raise _wrong_field("prompt", "null or missing")
        return _completed(row, row["prompt"], row["completion"])
    messages = _talk(row, _messages_of(row)).conversation
    return Talk(messages, len(messages.messages) - 1)


def _prompt(row: Cells) -> Example:
    example = _completed(row, row["prompt"], "") if isinstance(row["prompt"], str) else None
    return (example if isinstance(example, Text) else _talk(row, row["prompt"]))._replace(
        is_prompt=True
    )


def _ids(row: Cells) -> Example:
    """With no labels and no mask, all is trained."""
    samples = line_up(rows_of({key: row[key] for key in ("input_ids", *_BESIDE_IDS) if key in row}))
    first = samples[0]
    if first.labels is None and "labels" not in row:
        mask = first.attention_mask or [1] * len(first.ids)
        return replace(
            first,
            labels=[each if on else IGNORED_ID for each, on in zip(first.ids, mask, strict=True)],
        )
    return first


def is_sharegpt(row: Cells) -> bool:
    messages = _messages_of(row)
    first = messages[0] if isinstance(messages, list) and messages else None
    return isinstance(first, dict) and first.get("role") is None and "from" in first


class Shape(NamedTuple):
    name: str
    fits: Callable[[Cells], object]
    read: Callable[[Cells], Examples]
    keys: tuple[str, ...]
    """The columns that it uses."""


_TALK_KEYS = (*_MESSAGES, *_BESIDE_MESSAGES)
_ALPACA_KEYS = ("instruction", "input", "history", *_BESIDE_MESSAGES)
_COMPLETION_KEYS = ("prompt", "completion", *_BESIDE_MESSAGES)

SHAPES = (
    Shape(
        "input_ids",
        lambda row: "input_ids" in row,
        lambda row: {"": _ids(row)},
        ("input_ids", *_BESIDE_IDS),
    ),
    Shape(
        "preference",
        lambda row: {"chosen", "rejected"} <= row.keys(),
        _preference,
        ("chosen", "rejected", "prompt", *_MESSAGES, *_ALPACA_KEYS),
    ),
    Shape(
        "kto",
        lambda row: (
            _is_verdict(row.get("label", row.get("kto_tag")))
            and row.keys() & {"completion", *_MESSAGES}
        ),
        lambda row: {"": _kto(row)},
        ("label", "kto_tag", *_MESSAGES, *_COMPLETION_KEYS),
    ),
    Shape(
        "prompt-completion",
        lambda row: {"prompt", "completion"} <= row.keys(),
        lambda row: {"": _completed(row, row["prompt"], row["completion"])},
        _COMPLETION_KEYS,
    ),
    Shape("sharegpt", is_sharegpt, lambda row: {"": _talk(row, _messages_of(row))}, _TALK_KEYS),
    Shape(
        "messages",
        lambda row: row.keys() & _MESSAGES,
        lambda row: {"": _talk(row, _messages_of(row))},
        _TALK_KEYS,
    ),
    Shape(
        "alpaca",
        lambda row: {"instruction", "output"} <= row.keys(),
        lambda row: {
            "": _talk(
                row,
                [*_alpaca_prompt(row), {"role": "assistant", "content": _string(row, "output")}],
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
        lambda row: {"": _completed(row, "", _string(row, "text"))},
        ("text",),
    ),
    Shape(
        "prompt",
        lambda row: (
            isinstance(row.get("prompt"), list)
            or (isinstance(row.get("prompt"), str) and not _has_another_answer(row))
        ),
        lambda row: {"": _prompt(row)},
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
    *((key,) for key in (*_MESSAGES, "text", "input_ids")),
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
        raise TokvizError('The row is not an object. Write it as {"messages": […]}.')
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
            each for each in _NEEDED if each[-1] in keys or each[0] in cells.keys() - {"prompt"}
        )
        for needed in sorted(meant, key=lambda each: not cells.keys() & each):
            if shape and needed[1:] and needed[0] in encoders.NAMES:
                continue  # a question beside a prompt is only where the prompt came from
            if lacking := [key for key in needed if key not in cells]:
                raise _wrong_field(lacking[0], "null or missing")
    if shape is None:
        raise unknown_shape(cells, "The row")
    has_null_label = isinstance(given, dict) and given.keys() & encoders.LABELS - cells.keys()
    if (
        shape is EMBEDDING
        and encoders.pair_in(cells)
        and has_null_label
        and not cells.keys() & encoders.LABELS
    ):
        raise TokvizError(f"{quote(min(has_null_label))} is null. Give the pair its label.")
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
        how = "under Columns" if settings.is_on_server() else f"as in {flags} or columns={columns}"
        fix += f" Or say which of yours holds what, {how}."
    return TokvizError(f"{subject} has no known shape, with the keys {keys}. {fix}")


def _likely_columns(cells: Cells) -> dict[str, str]:
    for key, value in cells.items():
        if isinstance(value, list) and value and is_message(value[0]):
            return {"messages": str(key)}
    texts = {str(key): value for key, value in cells.items() if isinstance(value, str)}
    prose = [key for key, text in texts.items() if " " in text.strip()]
    if prose[1:]:
        return {"prompt": prose[0], "completion": prose[-1]}
    return {"text": max(texts, key=lambda key: len(texts[key]))} if texts else {}
