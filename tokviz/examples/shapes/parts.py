"""What a row of each shape holds for a model that generates: conversations, strings or IDs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tokviz.core.kinds import IGNORED_ID
from tokviz.core.tokenization import check_text_size
from tokviz.errors import TokvizError
from tokviz.examples.from_strings import Strings
from tokviz.examples.from_words import Words
from tokviz.inputs.batches import Sample, line_up, rows_of
from tokviz.inputs.conversations import (
    VARIABLE_KEYS,
    Conversation,
    as_tools,
    conversation_of,
    is_message,
    with_tool_calls,
)
from tokviz.inputs.json_files import check_plain
from tokviz.wording import quote

Cells = dict[str, Any]


Part = Conversation | Strings | Words | list[Sample]
Parts = Mapping[str, Part]
"""What a row's examples are made from, by name: "chosen", a column, or "" for the only one."""

PAIR = ("chosen", "rejected")

_FIRST_ROLES = ("system", "developer", "user", "human")
_TEXT_OR_MESSAGES = "a string, or a list of messages"
MESSAGE_COLUMNS = ("messages", "conversations", "conversation")
BESIDE_MESSAGES = (
    "system",
    "tools",
    "functions",
    "documents",
    "chat_template_kwargs",
    *VARIABLE_KEYS,
)
BESIDE_IDS = (
    "labels",
    "seq_lengths",
    "attention_mask",
    "position_ids",
    "completion_mask",
    "assistant_masks",
)
_SHOULD_BE = {
    **dict.fromkeys(("text", "instruction", "output"), "a string"),
    **dict.fromkeys(MESSAGE_COLUMNS, "a list of messages"),
    "input_ids": "a list of IDs",
    **dict.fromkeys(("tokens", "ner_tags"), "a list, with an item for each word"),
}


def as_conversation(row: Cells, prompt: Any, completion: Any = ()) -> Conversation:
    if not isinstance(prompt, list):
        raise TokvizError(
            "The messages are not a list.", 'Write them as [{"role": …, "content": …}].'
        )
    extras = {key: row[key] for key in BESIDE_MESSAGES if key in row}
    if "functions" in row and not row.get("tools"):
        extras["tools"] = as_tools(row["functions"])
    conversation = conversation_of(
        extras | {"messages": list(map(with_tool_calls, [*prompt, *completion]))}
    )
    # As in TRL, because an empty list makes some templates write their preamble on tools.
    conversation = replace(conversation, tools=None) if conversation.tools == [] else conversation
    if not completion:
        return conversation
    return replace(conversation, prompt_messages=len(conversation.messages) - len(completion))


def messages_of(row: Cells) -> Any:
    return next((row[key] for key in MESSAGE_COLUMNS if key in row), None)


def strings(prompt: str | None, completion: str | None) -> Strings:
    check_plain([prompt, completion], "The row")
    check_text_size((prompt or "") + (completion or ""), "The row")
    return Strings(prompt, completion)


def completed(row: Cells, prompt: Any, answer: Any, key: str = "completion") -> Part:
    """Where only one of the two is a string, it is taken for a message."""
    if isinstance(prompt, str) and isinstance(answer, str):
        return strings(prompt, answer)
    return as_conversation(row, _as_messages(prompt, "prompt", "user"), _as_reply(answer, key))


def _as_messages(value: Any, key: str, role: str) -> list[Any]:
    if isinstance(value, str):
        return [{"role": role, "content": value}]
    if not (isinstance(value, list) or is_message(value)):
        raise wrong_field(key, f"of the type {type(value).__name__}")
    return value if isinstance(value, list) else [value]


def _as_reply(answer: Any, key: str) -> list[Any]:
    if answer == []:
        raise wrong_field(key, "an empty list")
    return _as_messages(answer, key, "assistant")


def wrong_field(key: str, what: str) -> TokvizError:
    return TokvizError(
        f"{quote(key)} is {what}.", f"Give {_SHOULD_BE.get(key, _TEXT_OR_MESSAGES)}."
    )


def string(row: Cells, key: str) -> str:
    if not isinstance(value := row[key], str):
        raise wrong_field(key, f"of the type {type(value).__name__}")
    return value


def alpaca_prompt(row: Cells) -> list[Cells]:
    """As LLaMA-Factory joins it."""
    parts, history = [row["instruction"], row.get("input", "")], row.get("history") or []
    pairs = history if isinstance(history, list) else [history]
    is_paired = all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)
    if not is_paired or not all(isinstance(part, str) for part in parts):
        raise TokvizError(
            "This is no row of Alpaca's.",
            "Give the instruction and the input as strings, and the history as pairs.",
        )
    texts = [*(text for pair in pairs for text in pair), "\n".join(filter(None, parts))]
    return [
        {"role": "assistant" if index % 2 else "user", "content": text}
        for index, text in enumerate(texts)
    ]


def preference(row: Cells) -> Parts:
    answers = [row["chosen"], row["rejected"]]
    prompt = row.get("prompt", alpaca_prompt(row) if "instruction" in row else messages_of(row))
    are_strings = all(isinstance(answer, str) for answer in answers)
    if not (are_strings and isinstance(prompt, str | None)):
        answers = list(map(_as_reply, answers, PAIR))
    are_whole = not are_strings and all(_role(answer[0]) in _FIRST_ROLES for answer in answers)
    if prompt is None or (are_whole and not isinstance(row.get("prompt"), list)):
        prompt, answers = _shared_start(answers)
    return {
        part: completed(row, prompt, answer, part)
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


def kto(row: Cells) -> Part:
    if "completion" in row:
        if "prompt" not in row:
            raise wrong_field("prompt", "null or missing")
        return completed(row, row["prompt"], row["completion"])
    conversation = as_conversation(row, messages_of(row))
    return replace(conversation, prompt_messages=len(conversation.messages) - 1)


def prompt_alone(row: Cells) -> Part:
    prompt = row["prompt"]
    return strings(prompt, None) if isinstance(prompt, str) else as_conversation(row, prompt)


def ids(row: Cells) -> list[Sample]:
    samples = line_up(rows_of({key: row[key] for key in ("input_ids", *BESIDE_IDS) if key in row}))
    return samples if "labels" in row else list(map(_all_trained_by_default, samples))


def _all_trained_by_default(sample: Sample) -> Sample:
    attended = zip(sample.ids, sample.attention_mask or [1] * len(sample.ids), strict=True)
    return replace(
        sample, labels=sample.labels or [token if on else IGNORED_ID for token, on in attended]
    )
