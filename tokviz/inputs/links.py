"""The `share` parameter of a link: a format version, a dot, and deflated JSON in base64url.

Version 1 is an object whose keys are those of `FIELDS`. Links outlive releases, so a key is never
renamed or given a new meaning without a new version, and every old version is still read.
"""

import base64
import json
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from tokviz import settings
from tokviz.core.adding import FLAGS
from tokviz.errors import TokvizError
from tokviz.inputs.json_files import check_plain

VERSION = "1"

Check = Callable[[Any], bool]


def _is(kind: type) -> Check:
    return lambda value: type(value) is kind


def _list_of(check: Check, sizes: range) -> Check:
    return lambda value: isinstance(value, list) and len(value) in sizes and all(map(check, value))


def _is_token(value: Any) -> bool:
    kinds = {"content": str} | dict.fromkeys(FLAGS, bool)
    return isinstance(value, dict) and {key: type(item) for key, item in value.items()} == kinds


_TEXT, _SWITCH, _NUMBER = _is(str), _is(bool), _is(int)
_TEXTS = _list_of(_TEXT, range(100))

EVERY_PAGE = {
    "colour_by": _TEXT,
    "show_white_space": _SWITCH,
    "raw_pieces": _SWITCH,
    "apply_added_tokens": _SWITCH,
    "added_tokens": _list_of(_is_token, range(100_000)),
}
BY_PAGE: dict[str, dict[str, Check]] = {
    "": {
        "text": _TEXT,
        "text_file": _list_of(_TEXT, range(2, 3)),
        "add_special_tokens": _SWITCH,
        "split_special_tokens": _SWITCH,
        "tokenize_tab": _TEXT,
    },
    "compare": {
        **dict.fromkeys(["compare_A", "compare_B", "compare_A_form", "compare_B_form"], _TEXT),
        "add_special_tokens": _SWITCH,
        "mid_sentence": _SWITCH,
        "compare_tab": _TEXT,
    },
    "detokenize": {
        "ids": _TEXT,
        "ids_row": _TEXT,
        "skip_special_tokens": _SWITCH,
        "detokenize_tab": _TEXT,
    },
    "added_tokens": {
        "added_text": _TEXT,
        "added_view": _TEXT,
        "suggestion_count": _NUMBER,
        "added_tab": _TEXT,
    },
    "chat_templates": {
        **dict.fromkeys(["chat_json", "chat_view", "chat_colour_by", "chat_tab"], _TEXT),
        **dict.fromkeys(["chat_template_edited", "chat_template_name"], _TEXT),
        **dict.fromkeys(["add_generation_prompt", "continue_final_message"], _SWITCH),
    },
    "compare_tokenizers": {
        **dict.fromkeys(
            ["tokenizers_text", "tokenizers_chart", "tokenizers_tab", "corpus_baseline"], _TEXT
        ),
        "other_tokenizers": _list_of(_TEXT, range(6)),
    },
    "vocabulary": {
        **dict.fromkeys(["vocabulary_query", "vocabulary_order"], _TEXT),
        **dict.fromkeys(["vocabulary_kinds", "vocabulary_scripts"], _TEXTS),
        **dict.fromkeys(["sample_size", "sample_seed"], _NUMBER),
    },
}
FIELDS = EVERY_PAGE | {key: check for fields in BY_PAGE.values() for key, check in fields.items()}


def encode(state: Mapping[str, Any]) -> str:
    data = zlib.compress(json.dumps(state, ensure_ascii=False, separators=(",", ":")).encode(), 9)
    return f"{VERSION}.{base64.urlsafe_b64encode(data).decode().rstrip('=')}"


def decode(parameter: str) -> dict[str, Any]:
    version, _, body = parameter.partition(".")
    if version.isdecimal() and version != VERSION:
        raise TokvizError("This link was made by a newer tokviz. Update this one to open it.")
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(
            base64.urlsafe_b64decode(f"{body}=="), 4 * settings.TEXT_BYTES.value
        )
        state = json.loads(data) if inflater.eof and version == VERSION else None
    except (ValueError, zlib.error, RecursionError):
        state = None
    if not isinstance(state, dict) or not all(
        FIELDS[key](state[key]) for key in state.keys() & FIELDS
    ):
        raise TokvizError(
            "This link is damaged, so its input was not restored. Copy all of it, or ask for it "
            "again."
        )
    check_plain(state, "The link")
    return {key: value for key, value in state.items() if key in FIELDS}
