"""Values as a terminal shows them: JSON, a stream of events, or Python's objects.

The text is parsed, never evaluated. `Choice(index=0, text='Hi')` becomes a dict.
"""

import ast
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from tokviz.errors import TokvizError
from tokviz.inputs.json_files import DEEPEST, unfenced
from tokviz.wording import line_and_column

# The other fields of a server-sent event, and the headers that `curl -i` prints.
_AROUND_JSON = re.compile(
    r"(?:[\s\ufeff]+|data: ?(?:\[DONE\])?|(?:HTTP/|[\w-]*: (?![\[{]))[^\n]*|:[^\n]*)*"
)
_STRING = r"""b?'[^'\\\n]*(?:\\.[^'\\\n]*)*'|b?"[^"\\\n]*(?:\\.[^"\\\n]*)*["]"""
_WORD = re.compile(
    rf"(?P<string>(?:{_STRING})(?:\s+(?:{_STRING}))*)"  # pprint writes a long one in parts
    r"|(?P<number>-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf\b|nan\b))"
    r"|(?P<open>(?:[A-Za-z_][\w.]{0,200})?\(|[\[{])|(?P<close>[)\]}])|(?P<key>[=:])"
    r"|<[^<>\n]{0,200}>|(?P<name>[A-Za-z_]\w*)"
)
_CONSTANTS = {"None": None, "null": None, "True": True, "False": False}
_COPY_ALL = "Copy all of it, as it was printed."


class _Key(NamedTuple):
    name: object


def printed_values(text: str) -> list[Any]:
    text = unfenced(text)
    try:
        return list(_json_values(text))
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and re.match(r'[^{]*\{\s*"', text[:2000]):
            where = line_and_column(text, error.pos)
            raise TokvizError(f"The JSON breaks at {where} ({error.msg}).", _COPY_ALL) from None
    return _python_values(text)


def _json_values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (around := _AROUND_JSON.match(text, at)) and around.end() < len(text):
        value, at = decoder.raw_decode(text, around.end())
        yield value


def _python_values(text: str) -> list[Any]:
    """Commas are not needed, as `print` of a pydantic model writes none."""
    levels: list[list[Any]] = [[]]
    for word in _WORD.finditer(text):
        items, kind = levels[-1], word.lastgroup
        if kind == "open":
            levels.append([])
        elif kind == "close" and levels[1:]:
            records = _records(levels.pop())
            levels[-1].append(records[0] if records else items)
        elif kind == "key" and items:
            items[-1] = _Key(items[-1])
        else:
            items.append(_scalar(word))
        if len(levels) > DEEPEST:
            raise TokvizError(f"The input is nested over {DEEPEST} deep.", _COPY_ALL)
    if levels[1:]:
        raise TokvizError("A bracket is never closed, so the paste is cut short.", _COPY_ALL)
    (items,) = levels
    unnamed = [item for before, item in pairwise([None, *items]) if not isinstance(before, _Key)]
    return [*_records(items), *(item for item in unnamed if isinstance(item, dict | list))]


def _records(items: list[Any]) -> list[dict[Any, Any]]:
    """A key that comes again begins the next."""
    records = list[dict[Any, Any]]()
    for key, value in pairwise(items):
        if isinstance(key, _Key) and isinstance(key.name, str | int):
            if not records or key.name in records[-1]:
                records.append({})
            records[-1][key.name] = value
    return records


def _scalar(word: re.Match[str]) -> object:
    if word.lastgroup == "number":
        return (
            int(word[0]) if word[0].lstrip("-").isdecimal() and not word[0][19:] else float(word[0])
        )
    if word.lastgroup != "string":
        return _CONSTANTS.get(word[0], word[0])
    if re.fullmatch(r"'[^'\\]*'", word[0]):  # the usual case, and ten times as quick
        return word[0][1:-1]
    try:
        return ast.literal_eval(f"({word[0]})")
    except (SyntaxError, ValueError):
        where = line_and_column(word.string, word.start())
        raise TokvizError(f"The string at {where} has a broken escape.", _COPY_ALL) from None
