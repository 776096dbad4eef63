"""Tokens to add, from lines or from the JSON files that tokenizers are saved with."""

import re
from typing import Any, NamedTuple

from rapidfuzz import fuzz, process, utils
from tokenizers import AddedToken

from tokviz.core.adding import FLAGS, distinct, flags_of
from tokviz.errors import TokvizError
from tokviz.inputs.json_files import check_plain, parse_json

TokenRecord = dict[str, Any]
"""A token's `content` and flags, as tokenizer.json writes them."""

_LINE_END = re.compile(r"\r\n?|\n")
_ALIKE = 66  # percent
_ID = re.compile(r"[0-9]{1,18}")
_JSON_START = re.compile(r'\s*(\[\s*["{]|\{\s*")')


def as_record(token: str | AddedToken) -> TokenRecord:
    added = AddedToken(token) if isinstance(token, str) else token
    return {"content": added.content} | flags_of(added)


def from_lines(text: str) -> list[str]:
    """Spaces are kept, since ` word` and `word` are different tokens."""
    return list(dict.fromkeys(line for line in _LINE_END.split(text) if line.strip()))


class TokenFile(NamedTuple):
    tokens: list[AddedToken]
    ids: dict[str, int]
    """The IDs that the file declares, if it does."""


def from_file(text: str, name: str) -> TokenFile:
    """Lines, a JSON list, an added_tokens.json, or the added tokens of a tokenizer's files."""
    if not (name.lower().endswith(".json") or _JSON_START.match(text)):
        return TokenFile(distinct(from_lines(text)), {})
    content = parse_json(text, name)
    check_plain(content, name)
    if isinstance(content, dict):
        content = content.get("added_tokens", content.get("added_tokens_decoder", content))
    entries = [(_token(item, name), token_id) for item, token_id in _entries(content, name)]
    ids = {str(token): token_id for token, token_id in entries if isinstance(token_id, int)}
    tokens = distinct(token for token, _ in entries)
    if all(token.content in ids for token in tokens):
        tokens.sort(key=lambda token: ids[token.content])
    return TokenFile(tokens, ids)


def _entries(content: Any, name: str) -> list[tuple[Any, Any]]:
    """Each token as the file writes it, with what may be its ID."""
    if isinstance(content, list):
        return [(item, item.get("id") if isinstance(item, dict) else None) for item in content]
    if not isinstance(content, dict):
        raise _not_tokens(name)
    if all(isinstance(value, int) for value in content.values()):
        return list(content.items())
    has_quoted_ids = all(_ID.fullmatch(str(value)) for value in content.values())
    if has_quoted_ids and not all(map(_ID.fullmatch, content)):  # else the keys are the IDs
        return [(token, int(token_id)) for token, token_id in content.items()]
    return [(item, int(key) if _ID.fullmatch(key) else None) for key, item in content.items()]


def fits_a_line(record: TokenRecord) -> bool:
    return from_lines(record["content"]) == [record["content"]]


def flagged(records: list[TokenRecord], earlier: dict[str, TokenRecord]) -> dict[str, TokenRecord]:
    """The tokens that have flags of their own, now or `earlier`, by their content."""
    latest = earlier | {record["content"]: record for record in records}
    return {content: record for content, record in latest.items() if record != as_record(content)}


def edited_as_lines(
    records: list[TokenRecord], known: dict[str, TokenRecord], text: str
) -> list[TokenRecord]:
    """Lines show no flags, so those of `known` and of respelled tokens are carried over."""
    lines = from_lines(text)
    with_flags = _respelled(records, lines) | known
    typed = [with_flags.get(line) or as_record(line) for line in lines]
    return typed + [record for record in records if not fits_a_line(record)]


def _respelled(old: list[TokenRecord], lines: list[str]) -> dict[str, TokenRecord]:
    """For each line that is a new spelling of an old token, that token's flags."""
    typed, known = set(lines), {record["content"] for record in old}
    gone = {record["content"]: record for record in old if record["content"] not in typed}
    found = {}
    for line in lines:
        # By their letters alone, as the brackets of any two markers are alike.
        like = process.extractOne(
            line,
            list(gone),
            scorer=fuzz.ratio,
            processor=utils.default_process,
            score_cutoff=_ALIKE,
        )
        if like and line not in known and utils.default_process(line):
            found[line] = gone.pop(like[0]) | {"content": line}
    return found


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
