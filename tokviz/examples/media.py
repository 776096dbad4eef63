"""How many images, videos and sounds a row has, and how many places for them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from tokviz.core.media import MEDIA, PLACEHOLDER
from tokviz.core.tokenizer import Tokenizer
from tokviz.inputs.conversations import Message

COLUMNS = {name: medium for medium in MEDIA for name in (medium, f"{medium}s")}


class Media(NamedTuple):
    given: Counter[str]
    """In the row's columns. A column that is null or empty counts 0."""
    places: Counter[str]
    embedded: int
    """Parts of a message that hold their own medium."""
    are_strings: bool
    """Whether no message has parts."""
    is_for_trl: bool
    """Whether the row is in a shape that TRL takes as it is."""


def media_in(
    row: Any, messages: list[Message], tokenizer: Tokenizer, *, is_for_trl: bool
) -> Media | None:
    """None if it has neither media nor places for them."""
    columns = COLUMNS.keys() & row.keys() if isinstance(row, dict) else ()
    contents = [message.get("content") for message in messages]
    if not columns and all(type(text) is str and not PLACEHOLDER.search(text) for text in contents):
        return None
    given = Counter[str]()
    for column in columns:
        value = row[column]
        given[COLUMNS[column]] += (
            len(value) if isinstance(value, list) else int(value not in (None, ""))
        )
    places, embedded = Counter[str](), 0
    for part in _parts(contents):
        if (medium := str(part.get("type")).removeprefix("input_").removesuffix("_url")) in MEDIA:
            is_empty = all(
                value is None for key, value in part.items() if key not in ("type", "index")
            )
            places[medium] += is_empty
            embedded += not is_empty
        elif isinstance(text := part.get("text"), str) and ("<" in text or "[" in text):
            for match in PLACEHOLDER.finditer(text):
                medium = match[1].lower().replace("img", "image")
                # In a text about HTML, <video> and <img> are only words.
                is_lone_image = match[0] == "<image>" and "</image>" not in text
                is_meant = is_lone_image or (medium in given and match[1] != "img")
                places[medium] += is_meant or tokenizer.is_one_token(match[0])
    if not (given.total() or places.total() or embedded):
        return None
    are_strings = not any(isinstance(content, list) for content in contents)
    return Media(given, places, embedded, are_strings, is_for_trl)


def _parts(contents: list[Any]) -> Iterator[dict[str, Any]]:
    for content in contents:
        for part in content if isinstance(content, list) else [content]:
            yield part if isinstance(part, dict) else {"text": part}
