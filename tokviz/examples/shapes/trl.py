"""Where TRL 1.20 fails on a row, or reads it otherwise than we do. Tests run TRL on each case."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tokviz.examples.shapes.shapes import ENCODER_SHAPES, Cells, Shape, is_sharegpt
from tokviz.inputs.conversations import VARIABLE_KEYS
from tokviz.wording import quote

CONVERSIONS = {
    "sharegpt": "We read ShareGPT's human, gpt, function_call and observation as the roles user, "
    "assistant and tool, as LLaMA-Factory and axolotl do. Have your trainer do the same.",
    "alpaca": "We read the instruction, a newline and the input as the user's message, and the "
    "output as the reply, as LLaMA-Factory does. Have your trainer do the same.",
}


class Difference(NamedTuple):
    column: str
    message: str
    is_trls_shape: bool = False
    """Otherwise the row is meant for another trainer, and the difference is only a note."""


def conversions(shape: Shape, cells: Cells) -> set[str]:
    """What we convert in this row, which a trainer must do too."""
    found = {"sharegpt"} if is_sharegpt(cells) else set()
    if "instruction" in cells and "instruction" in shape.keys and "prompt" not in cells:
        found.add("alpaca")
    return found


def differences(shape: Shape, cells: Cells, given: Any) -> list[Difference]:
    """`given` is the row before its JSON was parsed."""
    if shape.name == "input_ids":
        return list(_in_ids(cells))
    if shape.name in ENCODER_SHAPES:
        return []
    found = list(_for_other_trainers(shape, cells, given))
    is_foreign = any(each.column in ("conversations", "instruction") for each in found)
    return found if is_foreign else [*_in_trls_shapes(shape, cells), *found]


def _in_ids(cells: Cells) -> Iterator[Difference]:
    if "completion_mask" in cells and not cells.keys() & {"labels", "completion"}:
        message = "TRL ignores completion_mask here by default. Set completion_only_loss=True."
        yield Difference("completion_mask", message)


def _in_trls_shapes(shape: Shape, cells: Cells) -> Iterator[Difference]:
    if shape.name == "kto" and isinstance(cells.get("label"), str):
        yield Difference("label", "It is a string, on which TRL fails. Give true or false.", True)
    talks = [cells[key] for key in shape.keys if isinstance(cells.get(key), list)]
    has_calls = any(isinstance(m, dict) and m.get("function_call") for talk in talks for m in talk)
    if has_calls or ("functions" in shape.keys and cells.get("functions") and "tools" not in cells):
        what = (
            "We read OpenAI's older function_call and functions as tool_calls and tools. TRL "
            "ignores them, and trains such a reply as an empty one."
        )
        yield _to_convert("function_call" if has_calls else "functions", what)._replace(
            is_trls_shape=True
        )
    prompt = cells.get("prompt")
    answers = [
        key for key in ("completion", "chosen", "rejected") if key in cells and key in shape.keys
    ]
    if prompt is not None and "prompt" not in shape.keys:
        message = "TRL takes a row with a prompt for one with a completion, and fails. Remove it."
        yield Difference("prompt", message, True)
    elif prompt is not None and answers:
        if mixed := [
            key for key in answers if isinstance(cells[key], str) != isinstance(prompt, str)
        ]:
            kinds = ["a string", "messages"][:: 1 if isinstance(prompt, str) else -1]
            message = (
                f"The prompt is {kinds[0]} and {quote(mixed[0])} is {kinds[1]}, and TRL fails. "
                "We read both as messages. Give both as lists of messages."
            )
            yield Difference(mixed[0], message, True)
        elif isinstance(prompt, str) and "messages" in cells:
            message = "TRL may take these strings for messages, and fail. Remove that column."
            yield Difference("messages", message, True)
        elif isinstance(prompt, str) and "text" in cells and shape.name == "prompt-completion":
            message = "TRL adds the EOS to this column, and not to the completion. Remove it."
            yield Difference("text", message, True)


def _for_other_trainers(shape: Shape, cells: Cells, given: Any) -> Iterator[Difference]:
    converted = conversions(shape, cells)
    talks = [value for key, value in cells.items() if key in shape.keys and isinstance(value, list)]
    if "sharegpt" in converted:
        what = "TRL keeps ShareGPT's roles human and gpt, which templates misprint or drop."
        yield _to_convert("conversations", what)
    elif "alpaca" in converted:
        instead = " It trains on “text”." if "text" in cells else ""
        yield _to_convert("instruction", f"TRL does not take Alpaca's columns.{instead}")
    elif (
        cells.keys() & set(shape.keys) & {"conversations", "conversation"}
    ) and "messages" not in cells:
        yield _to_convert("conversations", "TRL finds messages only in a column of that name.")
    elif shape.name == "kto" and not {"completion", "label"} <= cells.keys():
        yield _to_convert("label", "TRL's KTO takes a prompt, a completion and a label.")
    elif shape.name == "preference" and "messages" in cells and "prompt" not in cells:
        yield _to_convert("messages", "TRL takes the prompt from the start that the answers share.")
    for key in sorted(cells.keys() & set(shape.keys)):
        if isinstance(given, dict) and isinstance(given[key], str) and cells[key] is not given[key]:
            yield _to_convert(key, f"TRL does not parse the JSON in {quote(key)}.")
        elif key in ("system", "documents", *VARIABLE_KEYS) and cells[key] not in ("", []):
            yield _to_convert(key, f"TRL ignores the column {quote(key)}.")
    if any(isinstance(each, dict) and each.get("weight") == 0 for talk in talks for each in talk):
        message = (
            "TRL ignores weight, and trains such a reply too. To leave it out, write the rows "
            "with tokviz audit --keep FILE --keep-as ids."
        )
        yield Difference("weight", message)


def of_names(names: dict[str, str]) -> list[Difference]:
    """`names` has the data's name for each of ours that it spells otherwise."""
    return [
        _to_convert(
            ours, f"We read {quote(theirs)} as {quote(ours)}, and TRL knows only that name."
        )
        for ours, theirs in names.items()
    ]


def _to_convert(column: str, what: str) -> Difference:
    fix = "To use TRL, write the rows with tokviz audit --keep FILE --keep-as messages."
    return Difference(column, f"{what} {fix}")
