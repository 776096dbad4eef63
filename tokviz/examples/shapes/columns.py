"""A dataset's columns under the names that the shapes know."""

from collections.abc import Callable, Mapping
from typing import Any

from tokviz.errors import TokvizError
from tokviz.examples import media
from tokviz.examples.shapes.shapes import SHAPES, shape_of
from tokviz.wording import listing, quote

KNOWN = frozenset({key for shape in SHAPES for key in shape.keys} | media.COLUMNS.keys())


_USUAL_NAMES = (
    *(
        {"instruction": prompt, "input": context, "output": answer}
        for prompt in ("instruction", "prompt")
        for context in ("input", "context")
        for answer in ("response", "output")
    ),
    *(
        {"prompt": prompt, "completion": answer}
        for prompt in ("prompt", "question", "problem", "query", "instruction", "input")
        for answer in ("response", "answer", "solution", "output", "target", "reply")
        if prompt != "prompt" or answer not in ("answer", "solution")
    ),
)
"""What people often call a prompt and its answer. In GRPO, an `answer` is for the reward."""


def check_columns(columns: object) -> None:
    if not isinstance(columns, Mapping) or not all(
        isinstance(name, str) for name in columns.values()
    ):
        raise TokvizError(
            'The columns are not a mapping of names. Give one such as {"text": "body"}.'
        )
    if unknown := [quote(str(name)) for name in columns if name not in KNOWN]:
        raise TokvizError(
            f"No shape has a column {listing(unknown)}. Put our name first and the data's second, "
            "as in text=body."
        )


def used_columns(columns: Mapping[str, str]) -> Callable[[list[str]], list[str]]:
    """Picks those of a file's columns that an audit reads. A list of messages is read whole."""
    usual = (name for names in _USUAL_NAMES for name in names.values())
    used = {*KNOWN, *usual, *map(str.lower, columns.values())}

    def pick(names: list[str]) -> list[str]:
        return (
            names
            if {"role", "from"} & set(names)
            else [name for name in names if name.lower() in used]
        )

    return pick


def usual_columns(row: Any, *, is_for_embedding: bool) -> dict[str, str]:
    """For a row of no known shape: our name for each of its columns, if theirs are common ones."""
    if not isinstance(row, dict) or shape_of(renamed(row, {})):
        return {}
    lower = {str(key).lower() for key in row}
    found = next((names for names in _USUAL_NAMES if lower.issuperset(names.values())), {})
    if is_for_embedding and "prompt" in found:
        return {"anchor": found["prompt"], "positive": found["completion"]}
    return found


def new_names(row: Mapping[Any, Any], columns: Mapping[str, str]) -> dict[str, str]:
    """The data's name for each of ours that it spells differently. Letter case does not matter."""
    if not columns and all(map(str.islower, map(str, row))):
        return {}
    in_lower_case = {str(key).lower(): key for key in row}
    chosen = {
        ours: theirs if theirs in row else in_lower_case.get(theirs.lower())
        for ours, theirs in columns.items()
    }
    by_case = {
        lower: key
        for lower, key in in_lower_case.items()
        if lower in KNOWN and lower not in row and key not in chosen.values()
    }
    return {
        ours: theirs for ours, theirs in (by_case | chosen).items() if theirs not in (None, ours)
    }


def renamed(row: Any, columns: Mapping[str, str]) -> Any:
    """Where columns were chosen, no other can decide the shape. It stays under a new name."""
    if not isinstance(row, dict) or not ((names := new_names(row, columns)) or columns):
        return row
    rest = {key: value for key, value in row.items() if key not in names.values()}
    chosen = {ours: row[theirs] for ours, theirs in names.items()}
    chosen |= {
        ours: row[ours] for ours, theirs in columns.items() if ours == theirs and ours in row
    }
    meant = next((shape for shape in SHAPES if columns and shape.fits(chosen)), None)
    rivals = KNOWN - {*meant.keys, *media.COLUMNS} if meant else set()
    return {f"unused_{key}" if key in rivals else key: rest[key] for key in rest} | chosen
