"""Where TRL 1.20 fails on a row, or reads it differently from us. Tests run TRL on each case."""

from collections.abc import Iterator
from typing import Any

from tokviz.examples.shapes.parts import Cells
from tokviz.examples.shapes.shapes import ENCODER_SHAPES, Shape, is_sharegpt
from tokviz.findings import Fault, Place
from tokviz.inputs.conversations import VARIABLE_KEYS
from tokviz.reader import for_reader
from tokviz.wording import quote


def is_converted(shape: Shape, cells: Cells) -> bool:
    """Whether it is ShareGPT's or Alpaca's, which TRL does not take."""
    return is_sharegpt(cells) or (
        "instruction" in cells and "instruction" in shape.keys and "prompt" not in cells
    )


def mismatches(shape: Shape, cells: Cells, given: Any, names: dict[str, str]) -> Iterator[Fault]:
    """`given` is the row before its JSON was parsed, and `names` maps our columns to its own."""
    if shape.name in ENCODER_SHAPES:
        return
    if shape.name != "input_ids":
        notes = list(_for_other_trainers(shape, cells, given))
        if not any(note.place.key in ("conversations", "instruction") for note in notes):
            yield from _in_trls_shapes(shape, cells)
        yield from notes
    elif "completion_mask" in cells and not cells.keys() & {"labels", "completion"}:
        yield _note(
            "completion_mask", "TRL ignores it here by default.", "Set completion_only_loss=True."
        )
    for ours in filter(names.__contains__, shape.keys):
        yield _note(
            ours, f"We read {quote(names[ours])} as {quote(ours)}, and TRL knows only that name."
        )


def _in_trls_shapes(shape: Shape, cells: Cells) -> Iterator[Fault]:
    if shape.name == "kto" and isinstance(cells.get("label"), str):
        yield _fault("label", "It is a string, on which TRL fails.", "Give true or false.")
    has_calls = any(_in_messages(shape, cells, "function_call"))
    if has_calls or ("functions" in shape.keys and cells.get("functions") and "tools" not in cells):
        problem = (
            "We read OpenAI's older function_call and functions as tool_calls and tools. TRL "
            "ignores them, and trains such a reply as an empty one."
        )
        yield _fault("function_call" if has_calls else "functions", problem)
    prompt = cells.get("prompt")
    answers = [
        key for key in ("completion", "chosen", "rejected") if key in cells and key in shape.keys
    ]
    if prompt is not None and "prompt" not in shape.keys:
        yield _fault(
            "prompt",
            "TRL takes a row with a prompt for one with a completion, and fails.",
            "Remove it.",
        )
    elif prompt is not None and answers:
        if mixed := [
            key for key in answers if isinstance(cells[key], str) != isinstance(prompt, str)
        ]:
            kinds = ["a string", "messages"][:: 1 if isinstance(prompt, str) else -1]
            problem = (
                f"The prompt is {kinds[0]} and {quote(mixed[0])} is {kinds[1]}, and TRL fails. "
                "We read both as messages."
            )
            yield _fault(mixed[0], problem, "Give both as lists of messages.")
        elif isinstance(prompt, str) and "messages" in cells:
            yield _fault(
                "messages",
                "TRL may take these strings for messages, and fail.",
                "Remove that column.",
            )
        elif isinstance(prompt, str) and "text" in cells and shape.name == "prompt-completion":
            yield _fault(
                "text", "TRL adds the EOS to this column, and not to the completion.", "Remove it."
            )


def _for_other_trainers(shape: Shape, cells: Cells, given: Any) -> Iterator[Fault]:
    used = cells.keys() & set(shape.keys)
    if is_sharegpt(cells):
        yield _note(
            "conversations",
            "We read ShareGPT's human, gpt, function_call and observation as the roles user, "
            "assistant and tool, as LLaMA-Factory and axolotl do. TRL keeps human and gpt, which "
            "templates misprint or drop.",
        )
    elif is_converted(shape, cells):
        yield _note(
            "instruction",
            "We read the instruction, a newline and the input as the user's message, and the "
            "output as the reply, as LLaMA-Factory does. TRL does not take Alpaca's columns."
            + " It trains on “text”."
            * ("text" in cells),
        )
    elif used & {"conversations", "conversation"} and "messages" not in cells:
        yield _note("conversations", "TRL finds messages only in a column of that name.")
    elif shape.name == "kto" and not {"completion", "label"} <= cells.keys():
        yield _note("label", "TRL's KTO takes a prompt, a completion and a label.")
    elif shape.name == "preference" and "messages" in cells and "prompt" not in cells:
        yield _note("messages", "TRL takes the prompt from the start that the answers share.")
    for key in sorted(used):
        if isinstance(given, dict) and isinstance(given[key], str) and cells[key] is not given[key]:
            yield _note(key, f"TRL does not parse the JSON in {quote(key)}.")
        elif key in ("system", "documents", *VARIABLE_KEYS) and cells[key] not in ("", []):
            yield _note(key, f"TRL ignores the column {quote(key)}.")
    if 0 in _in_messages(shape, cells, "weight"):
        yield _note(
            "weight",
            "TRL ignores weight, and trains such a reply too.",
            f"To leave it out, {_keep_as('ids')}.",
        )


def _in_messages(shape: Shape, cells: Cells, key: str) -> list[Any]:
    lists = [cell for name, cell in cells.items() if name in shape.keys and isinstance(cell, list)]
    return [
        item[key] for items in lists for item in items if isinstance(item, dict) and key in item
    ]


def _keep_as(form: str) -> str:
    return for_reader(
        python=f'write the rows with audit_dataset(…, keep=FILE, keep_as="{form}")',
        command=f"write the rows with --keep FILE --keep-as {form}",
        page=f"choose “Keep the rows with no warning”, as {'IDs' if form == 'ids' else form}",
    )


def _fault(column: str, problem: str, fix: str = "") -> Fault:
    place = Place(f"the column {quote(column)}", key=column)
    return Fault(problem, place, fix or f"To use TRL, {_keep_as('messages')}.")


def _note(column: str, problem: str, fix: str = "") -> Fault:
    """For a row that is meant for another trainer."""
    return _fault(column, problem, fix)._replace(is_note=True, scope="setup")
