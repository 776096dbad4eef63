"""Small pieces of the sentences that findings and errors are made of."""

from collections.abc import Iterable

import regex

INVISIBLE = regex.compile(r"(?! )[\p{White_Space}\p{C}\p{Default_Ignorable_Code_Point}]")


def visible(text: str) -> str:
    """Spell out what the eye would miss: a tab becomes `\\t`, a no-break space `\\xa0`."""
    return INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def quote(text: str, longest: int = 40) -> str:
    """A short excerpt on one line, in quotes."""
    return f"“{visible(text[:longest])}{'…' if len(text) > longest else ''}”"


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(items: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b and 7 more`. Repeats are left out."""
    unique = list(dict.fromkeys(items))
    if len(unique) > most:
        unique[most:] = [f"{len(unique) - most:,} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def line_and_column(text: str, index: int) -> str:
    """Where an editor would say that `index` is."""
    line = text.count("\n", 0, index) + 1
    column = index - text.rfind("\n", 0, index)
    return f"line {line:,}, column {column:,}"
