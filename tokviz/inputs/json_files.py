"""One JSON value, with errors that say where it is broken."""

import json
from itertools import chain
from typing import Any

from tokviz.core.characters import utf8
from tokviz.errors import TokvizError
from tokviz.inputs import text_files

DEEPEST = 32


def unfenced(text: str) -> str:
    return text_files.CODE_FENCE.sub("", text) if "```" in text else text


def parse_json(text: str, subject: str) -> Any:
    try:
        return json.loads(unfenced(text))
    except json.JSONDecodeError as error:
        where = f"column {error.colno}"
        if "\n" in text.strip():
            where = f"line {error.lineno}, {where}"
        raise TokvizError(
            f"{subject} is not valid JSON at {where} ({error.msg}).",
            "Check the double quotes, commas and brackets there.",
        ) from None
    except RecursionError:
        raise _too_deep(subject) from None
    except ValueError:
        raise TokvizError(
            f"{subject} holds a number that is too long.", "Put it in quotes."
        ) from None


def _too_deep(subject: str) -> TokvizError:
    return TokvizError(f"{subject} is nested over {DEEPEST} deep.", "Flatten it.")


def check_plain(value: object, subject: str) -> None:
    """Refuse deep nesting, and the half characters that JSON can spell."""
    level = [value]
    for _ in range(DEEPEST + 1):
        utf8("".join(item for item in level if isinstance(item, str)))
        lists = (
            chain(item, item.values()) if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list)
        )
        level = list(chain.from_iterable(lists))
        if not level:
            return
    raise _too_deep(subject)
