"""The rules for how a row's prompt and its answers fit together."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tokviz.examples.shapes.shapes import Talk, Text
from tokviz.findings import Fault, Place, RuleSet
from tokviz.inputs.conversations import Message
from tokviz.wording import quote

if TYPE_CHECKING:
    from tokviz.examples.records import AuditRow

RULES: RuleSet["AuditRow"] = RuleSet("A prompt and its answers", "These come with those for rows.")

_SHORTEST_REPEAT = 12  # characters. An answer may well start with a prompt of one word.


def _has_a_prompt(row: "AuditRow") -> bool:
    return (
        any(isinstance(each, Talk | Text) for each in row.examples.values()) and row.shape != "text"
    )


def _has_answers(row: "AuditRow") -> bool:
    return row.shape in ("prompt-completion", "preference", "kto")


def _halves(row: "AuditRow") -> Iterator[tuple[str, Any, Any]]:
    """Each answer's column, the prompt and the answer, as strings or as messages."""
    for part, example in row.examples.items():
        if isinstance(example, Text):
            yield part or "completion", example.prompt, example.completion
        elif isinstance(example, Talk):
            messages, count = example.conversation.messages, example.prompt_messages
            yield part or "completion", messages[:count], messages[count:]


def _in_column(column: str, message: str) -> Fault:
    return Fault(message, f"the column {quote(column)}", Place(key=column))


def _asks_first(answer: list[Message] | str) -> bool:
    return isinstance(answer, list) and answer[0]["role"] in ("system", "developer", "user")


def _have_other_prompts(row: "AuditRow") -> bool:
    """Whole conversations that part ways before a reply."""
    answers = [answer for *_, answer in _halves(row)]
    if len(answers) != 2 or not all(_asks_first(each) and each[1:] for each in answers):
        return False
    return bool(answers[0][:-1] != answers[1][:-1])


def _repeats(prompt: Any, answer: Any) -> bool:
    if isinstance(prompt, list):
        return bool(prompt) and prompt[-1] in answer[:-1] and _asks_first(answer)
    return len(prompt.strip()) >= _SHORTEST_REPEAT and answer.lstrip().startswith(prompt.strip())


@RULES.rule(
    "empty-prompt",
    only_if=_has_a_prompt,
    headline="A prompt is empty",
    cause="The prompt, or a user's message, has no text.",
    fix="Fill it in, or remove the row.",
)
def empty_prompt(row: "AuditRow") -> Iterator[Fault]:
    fix = "The model learns to answer nothing. Fill it in, or remove the row."
    example = next(iter(row.examples.values()))
    if isinstance(example, Text) and not example.prompt.strip():
        yield _in_column("prompt", fix)
    elif isinstance(example, Talk):
        for number, message in enumerate(example.conversation.messages, 1):
            content = message.get("content")
            is_blank = not (content.strip() if isinstance(content, str) else content)
            if (message["role"] == "user" and is_blank) or (
                number == 1
                and message["role"] == "assistant"
                and _has_answers(row)
                and not example.prompt_messages
            ):
                yield Fault(fix, f"message {number}", Place(message=number))
                return


@RULES.rule(
    "prompts-differ",
    only_if=lambda row: row.shape == "preference",
    headline="The two answers are to different prompts",
    cause="The chosen and the rejected conversation part ways at a question, and not at a reply.",
    fix="Give both the same prompt, or remove the row.",
)
def prompts_differ(row: "AuditRow") -> Iterator[Fault]:
    if _have_other_prompts(row):
        message = (
            "They differ before the last reply, so the model learns to prefer a question. Give "
            "both the same prompt, or remove the row."
        )
        yield Fault(message, "the answers")


@RULES.rule(
    "prompt-repeated",
    only_if=_has_answers,
    headline="An answer repeats its prompt",
    cause="The answer starts with the whole prompt, which the trainer also puts before it.",
    fix="Remove the prompt from the answer.",
)
def prompt_repeated(row: "AuditRow") -> Iterator[Fault]:
    for column, prompt, answer in _halves(row):
        if _repeats(prompt, answer):
            message = (
                "The model sees the prompt twice, and learns to write it. Remove it from here."
            )
            yield _in_column(column, message)


@RULES.rule(
    "answer-is-no-reply",
    only_if=_has_answers,
    headline="An answer is not the assistant's",
    cause="A completion, or a chosen or rejected answer, starts or ends with another role's turn.",
    fix="Move that turn to the prompt, or give it the role assistant.",
)
def answer_is_no_reply(row: "AuditRow") -> Iterator[Fault]:
    for column, prompt, answer in [] if _have_other_prompts(row) else _halves(row):
        if isinstance(answer, list) and not _repeats(prompt, answer):
            ends = [*answer[: bool(prompt)], answer[-1]]
            if roles := [each["role"] for each in ends if _asks_first([each])]:
                message = (
                    f"It has a turn of the role {quote(roles[0])}, which is then trained. Move "
                    "that to the prompt, or give it the role assistant."
                )
                yield _in_column(column, message)
