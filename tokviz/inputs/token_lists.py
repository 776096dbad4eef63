"""Tokens to add, from lines or from the JSON files that tokenizers are saved with."""

import re
from typing import Any

from tokenizers import AddedToken

from tokviz.core.adding import FLAGS, distinct, flags_of
from tokviz.errors import TokvizError
from tokviz.inputs.json_files import check_plain, parse_json

TokenRecord = dict[str, Any]
"""A token's `content` and flags, as tokenizer.json writes them."""

_LINE_END = re.compile(r"\r\n?|\n")
_JSON_START = re.compile(r'\s*(\[\s*["{]|\{\s*")')


def as_record(token: str | AddedToken) -> TokenRecord:
    added = AddedToken(token) if isinstance(token, str) else token
    return {"content": added.content} | flags_of(added)


def from_lines(text: str) -> list[str]:
    """Spaces are kept, since ` word` and `word` are different tokens."""
    return list(dict.fromkeys(line for line in _LINE_END.split(text) if line.strip()))


def from_file(text: str, name: str) -> list[AddedToken]:
    """Lines, a JSON list, an added_tokens.json, or the added tokens of a tokenizer's files."""
    if not (name.lower().endswith(".json") or _JSON_START.match(text)):
        return distinct(from_lines(text))
    content = parse_json(text, name)
    check_plain(content, name)
    if isinstance(content, dict):
        content = content.get("added_tokens", content.get("added_tokens_decoder", content))
    if isinstance(content, dict):
        is_ids = all(isinstance(value, int) for value in content.values())
        content = sorted(content, key=content.__getitem__) if is_ids else list(content.values())
    if not isinstance(content, list):
        raise _not_tokens(name)
    return distinct(_token(item, name) for item in content)


def _token(item: Any, name: str) -> str | AddedToken:
    if isinstance(item, str):
        return item
    if not isinstance(item, dict) or not isinstance(item.get("content"), str):
        raise _not_tokens(name)
    return AddedToken(item["content"], **{flag: bool(item[flag]) for flag in FLAGS if flag in item})


def _not_tokens(name: str) -> TokvizError:
    return TokvizError(
        f'{name} is no list of tokens. Give one on each line, or JSON such as ["<a>", "<b>"].'
    )
