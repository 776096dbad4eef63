"""The rules for a row of a dataset: whether it can be read, and how its parts fit together."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tokviz.examples.from_strings import Strings
from tokviz.examples.shapes.encoders import NEGATIVES, POSITIVES
from tokviz.examples.shapes.shapes import WITH_ANSWERS
from tokviz.findings import Fault, Faults, Place, RuleSet
from tokviz.inputs.conversations import Conversation, Message
from tokviz.wording import quote

if TYPE_CHECKING:
    from tokviz.examples.records import Record

RULES = RuleSet(
    "record",
    "A row of a dataset",
    "These come from the Audit data page, `audit_dataset` and `tokviz audit`.",
)

_SHORTEST_REPEAT = 12  # characters. An answer may well start with a prompt of one word.


@RULES.rule(
    "bad-row",
    headline="A row cannot be used",
    cause="It is not valid JSON, has no known shape, is over a limit, or the template refuses it.",
    fix="Fix it, or remove it.",
)
def bad_row(record: "Record") -> Faults:
    if error := record.error:
        yield Fault(error.problem, Place(), error.fix)


@RULES.rule(
    "trainer-differs",
    headline="TRL reads this row differently",
    note_if="the row is in a form that another trainer takes, such as ShareGPT, Alpaca, `weight` "
    "or a `system` column",
    cause="TRL 1.20 fails on the row, or gets other IDs or labels from it than those shown.",
    fix="Change the columns as the finding says.",
)
def trainer_differs(trl_mismatches: Sequence[Fault]) -> Faults:
    yield from trl_mismatches


@RULES.rule(
    "chosen-is-rejected",
    only_if=lambda record: record.shape in ("preference", "embedding"),
    headline="The good and the bad answer are the same",
    cause="The chosen and the rejected answer, or a positive and a negative, have the same IDs "
    "within the maximum length.",
    fix="Remove the row.",
)
def chosen_is_rejected(record: "Record") -> Faults:
    good, bad = (
        [example for example in record.examples if example.name.partition("[")[0] in columns]
        for columns in (("chosen", *POSITIVES), ("rejected", *NEGATIVES))
    )
    for worse in bad:
        place, limit = Place(worse.name, key=worse.name), worse.cut_at
        if any(worse.ids == better.ids for better in good):
            yield Fault("They have the same tokens, so the row teaches no preference.", place)
        elif any(worse.ids[:limit] == better.ids[:limit] for better in good):
            yield Fault("They differ only after the maximum length.", place, "Raise that.")


def _halves(record: "Record") -> Iterator[tuple[Place, Any, Any]]:
    """Each answer's column, the prompt and the answer, as strings or as messages."""
    for name, part in record.parts.items():
        place = Place(f"the column {quote(name or 'completion')}", key=name or "completion")
        if isinstance(part, Strings):
            yield place, *part
        elif isinstance(part, Conversation):
            yield (
                place,
                part.messages[: part.prompt_messages],
                part.messages[part.prompt_messages :],
            )


def _asks_first(answer: list[Message] | str) -> bool:
    return isinstance(answer, list) and answer[0]["role"] in ("system", "developer", "user")


def _have_other_prompts(record: "Record") -> bool:
    """Whole conversations that part ways before a reply."""
    answers = [answer for *_, answer in _halves(record)]
    if len(answers) != 2 or not all(_asks_first(answer) and answer[1:] for answer in answers):
        return False
    return bool(answers[0][:-1] != answers[1][:-1])


def _repeats(prompt: Any, answer: Any) -> bool:
    if isinstance(prompt, list):
        return bool(prompt) and prompt[-1] in answer[:-1] and _asks_first(answer)
    return len(prompt.strip()) >= _SHORTEST_REPEAT and answer.lstrip().startswith(prompt.strip())


@RULES.rule(
    "pair-prompts-differ",
    only_if=lambda record: record.shape == "preference",
    headline="The two answers are to different prompts",
    cause="The chosen and the rejected conversation part ways at a question, and not at a reply.",
    fix="Give both the same prompt, or remove the row.",
)
def pair_prompts_differ(record: "Record") -> Faults:
    if _have_other_prompts(record):
        problem = "They differ before the last reply, so the model learns to prefer a question."
        yield Fault(problem, Place("the answers"))


@RULES.rule(
    "prompt-repeated",
    only_if=lambda record: record.shape in WITH_ANSWERS,
    headline="An answer repeats its prompt",
    cause="The answer starts with the whole prompt, which the trainer also puts before it.",
    fix="Remove the prompt from the answer.",
)
def prompt_repeated(record: "Record") -> Faults:
    for place, prompt, answer in _halves(record):
        if _repeats(prompt, answer):
            yield Fault("The model sees the prompt twice, and learns to write it.", place)


@RULES.rule(
    "answer-is-no-reply",
    only_if=lambda record: record.shape in WITH_ANSWERS,
    headline="An answer is not the assistant's",
    cause="A completion, or a chosen or rejected answer, starts or ends with another role's turn.",
    fix="Move that turn to the prompt, or give it the role assistant.",
)
def answer_is_no_reply(record: "Record") -> Faults:
    for place, prompt, answer in [] if _have_other_prompts(record) else _halves(record):
        if isinstance(answer, list) and not _repeats(prompt, answer):
            ends = [*answer[: bool(prompt)], answer[-1]]
            if roles := [message["role"] for message in ends if _asks_first([message])]:
                yield Fault(
                    f"It has a turn of the role {quote(roles[0])}, which is then trained.", place
                )
