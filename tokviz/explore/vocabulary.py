"""Every token of a vocabulary, in a table that can be searched."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
import regex

from tokviz.core.kinds import KIND_NAMES, Kind, kinds_of
from tokviz.core.pieces import readable
from tokviz.core.tokenizer import Tokenizer
from tokviz.wording import plural, quote

_SCRIPTS = """Latin Cyrillic Han Arabic Greek Hebrew Hiragana Katakana Hangul Devanagari Bengali
Thai Tamil Telugu Kannada Malayalam Gujarati Gurmukhi Oriya Sinhala Myanmar Khmer Lao Tibetan
Georgian Armenian Ethiopic Mongolian Syriac Thaana Bopomofo Cherokee""".split()  # noqa: SIM905
_SCRIPT = regex.compile("|".join(rf"(?P<{name}>\p{{scx={name}}})" for name in _SCRIPTS))
_LETTER = regex.compile(r"\p{L}|[\p{M}--\p{Inherited}]", regex.V1)
_ID = r"(\d{1,3}(?:,\d{3}){1,5}|\d{1,18})"
_ID_RANGE = re.compile(rf"\s*{_ID}(?:\s*(?:-|–|\.\.)\s*{_ID})?\s*")

SIGNS = {" ": "␣", "\n": "↵", "\t": "⇥", "\r": "␍"}
"""How the table shows white space. A search may use either form."""


@cache
def _script_of(letter: str) -> str:
    match = _SCRIPT.match(letter)
    return str(match.lastgroup) if match else "Other scripts"


def _script(text: str, data: bytes) -> str:
    """That of its first letter."""
    if text.encode() != data:
        return "Parts of characters"
    if letter := _LETTER.search(text):
        return _script_of(letter[0])
    return "Digits" if any(map(str.isdigit, text)) else "Symbols" if text.strip() else "White space"


def vocabulary_table(tokenizer: Tokenizer) -> pd.DataFrame:
    """A WordPiece token that begins a word gets a leading space, as in other vocabularies."""
    backend = tokenizer.backend
    ids = np.unique(np.fromiter(backend.vocabulary(), np.int64))
    pieces = list(map(tokenizer.piece, ids.tolist()))
    kinds = kinds_of(tokenizer, ids)
    spellings = [
        backend.piece_bytes(piece) if kind == Kind.REGULAR else piece.encode()
        for piece, kind in zip(pieces, kinds.tolist(), strict=True)
    ]
    texts = list(map(readable, spellings))
    table = pd.DataFrame(
        {
            "id": ids,
            "text": pd.array(texts, "str"),
            "piece": pd.array(pieces, "str"),
            "bytes": pd.array([data.hex(" ") for data in spellings], "str"),
            "length": np.array(
                [len(data.decode(errors="surrogateescape")) for data in spellings], np.int32
            ),
            "script": pd.Categorical(list(map(_script, texts, spellings))),
            "kind": pd.Categorical(
                np.array(KIND_NAMES)[np.where(ids == backend.unknown_id, Kind.UNKNOWN, kinds)]
            ),
        }
    )
    if backend.marks_continuations:
        begins_word = (kinds == Kind.REGULAR) & (table["text"] == table["piece"])
        table["text"] = table["text"].mask(begins_word, " " + table["text"])
    return table


def search(
    table: pd.DataFrame, query: str, kinds: Sequence[str] = (), scripts: Sequence[str] = ()
) -> pd.DataFrame:
    """By readable text, or else by raw piece; and by ID. IDs and whole matches come first."""
    for column, chosen in (("kind", kinds), ("script", scripts)):
        table = table[table[column].isin(chosen)] if chosen else table
    if not query:
        return table
    found = table["text"].str.contains(query, regex=False).to_numpy()
    unsigned = query.translate({ord(sign): blank for blank, sign in SIGNS.items()})
    if unsigned != query:
        found = found | table["text"].str.contains(unsigned, regex=False).to_numpy()
    rows = np.flatnonzero(found)
    texts = table["text"].iloc[rows]
    is_whole, is_exact = texts.str.strip() == unsigned.strip(), texts.isin([query, unsigned])
    rows = rows[np.lexsort((~is_whole.to_numpy(), ~is_exact.to_numpy()))]
    if ids := _ID_RANGE.fullmatch(query):
        first, last = (int(number.replace(",", "")) for number in (ids[1], ids[2] or ids[1]))
        by_id = table["id"].between(first, last).to_numpy()
        rows = np.append(np.flatnonzero(by_id), rows[~by_id[rows]])
    elif not len(rows) and re.search("[Ġ▁Ċ]|##|<0x|</w>", query):
        rows = np.flatnonzero(table["piece"].str.contains(query, regex=False))
    return table.iloc[rows]


def search_hint(table: pd.DataFrame, query: str, is_filtered: bool) -> str:
    """What to try after a search has found nothing. `table` is the whole vocabulary."""
    if is_filtered and (count := len(search(table, query))):
        return f"Clear Kind and Script to see {plural(count, 'token')}."
    if _ID_RANGE.fullmatch(query):
        first, last = table["id"].min(), table["id"].max()
        return f"The IDs run from {first:,} to {last:,}. Write a range with its lower end first."
    bare = query.strip()
    for other in dict.fromkeys([bare, query.lower(), bare.lower(), bare.capitalize()]):
        if other and other != query and (count := len(search(table, other))):
            return f"Case and spaces count: {quote(other)} finds {plural(count, 'token')}."
    return (
        "Most words are made of several tokens. Search for a part of it, or see how it is split "
        "on the Tokenize page."
    )


def by_script(table: pd.DataFrame) -> pd.DataFrame:
    return table["script"].value_counts().rename("tokens").reset_index().astype({"script": "str"})
