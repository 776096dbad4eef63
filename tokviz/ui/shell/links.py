"""The `share` parameter of a link: a format version, a dot, and deflated JSON in base64url.

The JSON is an object of fields by their keys. Links outlive releases, so every old version is
still read. Version 2 stores a choice as the option's name, where version 1 stored its label.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.inputs.json_files import check_plain
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Field

VERSION = "2"
FIELDS = {field.key: field for field in fields.ALL if field.pages}
KEPT = {field.key: field for field in fields.ALL if field.is_kept}

_NAME_OF_LABEL_IN_VERSION_1 = {
    "colour_by": {"Position": "position", "ID": "id", "Word": "word"},
    "tokenize_tab": {
        "Table": "table",
        "Why these tokens": "why",
        "Round trip": "round_trip",
        "Tokenizer details": "details",
        "Python": "python",
    },
    "compare_A_form": {"Text": "text", "IDs": "ids"},
    "compare_B_form": {"Text": "text", "IDs": "ids"},
    "compare_tab": {"Differences": "differences", "Many pairs": "pairs"},
    "detokenize_tab": {"Table": "table", "Plain text": "text", "Python": "python"},
    "added_view": {"Lines": "lines", "Table": "table"},
    "added_tab": {
        "Each token": "each",
        "Suggestions": "suggestions",
        "Token table": "table",
        "Export": "export",
        "The tokenizer's own": "own",
    },
    "chat_view": {"Messages": "messages", "JSON": "json", "Template": "template"},
    "chat_colour_by": {"Message": "message", "Loss mask": "mask", "Token": "token"},
    "chat_tab": {
        "Prompt": "prompt",
        "Tokens per message": "messages",
        "Python": "python",
        "Audit a data set": "audit",
    },
    "tokenizers_chart": {"chars/token": "characters_per_token", "bytes/token": "bytes_per_token"},
    "tokenizers_tab": {"One text": "text", "Languages and corpora": "corpora"},
    "vocabulary_order": {"By ID": "id", "Longest": "longest", "Random sample": "sample"},
}


def encode(state: Mapping[str, Any]) -> str:
    data = zlib.compress(json.dumps(state, ensure_ascii=False, separators=(",", ":")).encode(), 9)
    return f"{VERSION}.{base64.urlsafe_b64encode(data).decode().rstrip('=')}"


def decode(parameter: str) -> dict[str, Any]:
    version, _, body = parameter.partition(".")
    if version.isdecimal() and version not in ("1", VERSION):
        raise TokvizError("This link was made by a newer tokviz. Update this one to open it.")
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(
            base64.urlsafe_b64decode(f"{body}=="), 4 * settings.TEXT_BYTES.value
        )
        state = json.loads(data) if inflater.eof and version.isdecimal() else None
    except (ValueError, zlib.error, RecursionError):
        state = None
    return checked(state, version)


def checked(
    state: object, version: object, known: Mapping[str, Field[Any]] = FIELDS
) -> dict[str, Any]:
    """The fields that a link or a tab has stored, in today's form."""
    if not isinstance(state, dict) or not all(
        known[key].accepts(state[key]) for key in state.keys() & known
    ):
        raise TokvizError(
            "This link is damaged, so its input was not restored. "
            "Copy all of it, or ask for it again."
        )
    check_plain(state, "The link")
    if version == "1":
        for key, names in _NAME_OF_LABEL_IN_VERSION_1.items():
            if key in state:
                state[key] = names.get(state[key], state[key])
    return {key: value for key, value in state.items() if key in known}
