"""A template's own text: its parts for an editor to colour, and a readable layout of it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import jinja2

from tokviz.chat import trials
from tokviz.chat.sandbox.tracing import lexed, with_plain_newlines
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.findings import Span

_LEXER = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
_KEYWORD = re.compile(
    r"(end)?(for|if|set|macro|call|filter|with|generation|raw|block)|el(if|se)|break|continue|in|is"
    r"|and|or|not|true|false|none|True|False|None"
)
_OPENS = ("for", "if", "macro", "call", "filter", "with", "generation", "block")
_COLOURS = {"string": "string", "integer": "number", "float": "number", "data": "text"}


def _tokens(source: str) -> Iterator[tuple[int, str, str]]:
    """As far as the lexer gets."""
    with suppress(jinja2.TemplateSyntaxError):
        yield from lexed(_LEXER, source)


def colours(source: str) -> Iterator[tuple[int, int, str]]:
    for start, kind, text in _tokens(source):
        if kind.startswith("comment"):
            yield start, start + len(text), "comment"
        elif kind.endswith(("_begin", "_end")):
            yield start, start + len(text.rstrip()), "tag"
        elif (
            colour := "keyword"
            if kind == "name" and _KEYWORD.fullmatch(text)
            else _COLOURS.get(kind)
        ):
            yield start, start + len(text), colour


class Piece(NamedTuple):
    """A tag, or the text between two."""

    span: Span
    kind: str
    inside: list[tuple[str, str]]


def pieces(source: str) -> list[Piece]:
    found = list[Piece]()
    for start, kind, text in _tokens(source):
        if kind == "data":
            found.append(Piece((start, start + len(text)), kind, [(kind, text)]))
        elif kind.endswith("_begin") or kind == "raw_end":
            found.append(Piece((start, start + len(text)), kind.partition("_")[0], []))
        else:
            found[-1].inside.extend([] if kind.endswith("_end") else [(kind, text)])
            found[-1] = found[-1]._replace(span=(found[-1].span[0], start + len(text.rstrip())))
    return found


def _first_word(piece: Piece) -> str:
    words = (text for kind, text in piece.inside if kind == "name" and piece.kind == "block")
    return next(words, "")


def _opens(piece: Piece) -> bool:
    is_a_capture = _first_word(piece) == "set" and ("operator", "=") not in piece.inside
    return _first_word(piece) in _OPENS or is_a_capture


def unreached(source: str, branches: Sequence[tuple[int, bool]]) -> Iterator[Span]:
    """A tag that goes on with a block, or ends it, was reached if the one that opened it was."""
    offsets, opened = [offset for offset, _ in branches], list[bool]()
    for piece in pieces(source) if branches else []:
        word = _first_word(piece)
        if opened and (word.startswith("end") or word in ("else", "elif")):
            is_reached = opened.pop() if word.startswith("end") else opened[-1]
        else:
            is_reached = branches[max(bisect_right(offsets, piece.span[1] - 1) - 1, 0)][1]
            opened += [is_reached] * _opens(piece)
        if not is_reached and piece.kind != "comment":
            yield piece.span


def has_a_long_line(source: str) -> bool:
    """One with several tags, where a long text alone is no reason."""
    lines = re.sub(r"'[^']*'|\"[^\"]*\"", "", source).split("\n")
    return any(len(line) > 100 and line.count("{%") > 2 for line in lines)


def laid_out(source: str) -> str:
    """A line for each tag. A dash at its start takes the indentation out of the prompt again."""
    lines, depth = [], 0
    for piece in pieces(with_plain_newlines(source)):
        word = _first_word(piece)
        inside = "".join(
            text.replace("\n", "\\n") if kind == "string" else text for kind, text in piece.inside
        )
        depth -= word.startswith("end")
        indent = "    " * max(depth - (word in ("else", "elif")), 0)
        depth += _opens(piece)
        if piece.kind == "data" and inside:
            lines.append(f"{indent}{{{{- {inside!r} }}}}")
        elif piece.kind in ("block", "variable", "comment"):
            left, right = {
                "block": ("{%", "%}"),
                "variable": ("{{", "}}"),
                "comment": ("{#", "#}"),
            }[piece.kind]
            lines.append(f"{indent}{left}- {inside.strip()} {right}")
    return "\n".join(lines)


def readable(tokenizer: Tokenizer, source: str) -> str | None:
    """`laid_out`, if every trial conversation keeps its prompt."""
    with suppress(TokvizError):
        new = laid_out(source)
        before, after = (
            trials.prompts(trials.trials(tokenizer, text, is_short=True)) for text in (source, new)
        )
        return new if before == after and any(before) else None
    return None
