"""Whether the first row of a table names its columns, or is data like the other rows."""

import re

from tokviz.wording import listing, quote

_MOST_WORDS_IN_A_NAME = 4
_END = re.compile(r"[.!。！，、।]\s*$")
_QUESTION = re.compile(r"\s\S+\s*[?؟]\s*$|？\s*$")  # but "ok?" may well be a name
_NUMBER = re.compile(r"\s*-?\d+([.,]\d+)?\s*")
_USUAL_NAME = re.compile(
    r"(id|text|sentence|label|content|body|title|prompt|question|answer|source|target|word|messages"
    r"|a|b)( ?[\dab])?|[a-z]+(_[a-z]+)+\d?",
    re.IGNORECASE,
)


def is_sentence(cell: str) -> bool:
    return len(cell.split()) > _MOST_WORDS_IN_A_NAME or bool(_END.search(cell))


def guess_header(rows: list[list[str]], name: str) -> tuple[bool, str | None]:
    """From the first rows. There is a notice unless the first clearly is a header."""
    if not rows:
        return True, None
    first, *rest = rows
    columns = [
        (cell, [row[at] for row in rest if at < len(row) and row[at]])
        for at, cell in enumerate(first)
    ]
    over_numbers = [cell for cell, below in columns if below and all(map(_NUMBER.fullmatch, below))]
    names_numbers = any(cell and not _NUMBER.fullmatch(cell) for cell in over_numbers)
    has_sentence = any(is_sentence(cell) or _QUESTION.search(cell) for cell in first)
    has_usual_name = any(
        _USUAL_NAME.fullmatch(cell.strip()) and cell not in below for cell, below in columns
    )
    if not has_sentence and (names_numbers or has_usual_name):
        return True, None
    if not has_usual_name and any(is_sentence(cell) and " " in cell for cell in first):
        names_numbers = False  # the row may just lack its number, as in "n/a,It is late."
    cells = listing(map(quote, filter(None, first)), 3)
    numbered = list(filter(None, first))
    is_from_pandas = numbered == list(map(str, range(len(numbered))))  # its default names
    is_like_the_rest = any(over_numbers) or any(cell in below for cell, below in columns)
    if not names_numbers and not is_from_pandas and (has_sentence or is_like_the_rest):
        return False, f"{name} seems to have no header, so its first row is read as data: {cells}."
    return True, f"The first row of {name} is taken as its header, and not as data: {cells}."
