"""One JSON value, with errors that say where it is broken."""

import json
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


def check_plain(value: object, subject: str, depth: int = 0) -> None:
    """Refuse deep nesting, and the half characters that JSON can spell."""
    items = value if isinstance(value, list) else [value]
    for item in (*value, *value.values()) if isinstance(value, dict) else items:
        if isinstance(item, str):
            if not item.isascii():
                utf8(item)
        elif isinstance(item, (dict, list)) and item:
            if depth + 1 >= DEEPEST:
                raise _too_deep(subject)
            check_plain(item, subject, depth + 1)
