"""Whether IDs are what the tokenizer would give for their own text."""

from collections.abc import Iterator

import numpy as np

from tokviz.core.characters import runs, shared_ends
from tokviz.core.checks import finding_on_token
from tokviz.core.kinds import Kind
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Finding
from tokviz.wording import quote

_HOLES = (Kind.UNKNOWN, Kind.IGNORED, Kind.INVALID)
_MOST_SHOWN = 6


def not_canonical(tokens: Tokenization) -> Iterator[Finding]:
    """Special and added tokens split a text for the tokenizer, so each stretch stands alone."""
    tokenizer, backend = tokens.tokenizer, tokens.tokenizer.backend
    is_hole = np.pad(np.isin(tokens.kinds, _HOLES), (0, 1)).tolist()  # and so is_hole[-1] is False
    whole = (_whole_words(tokens, is_hole, *run) for run in runs(tokens.kinds == Kind.REGULAR))
    stretches = [(start, end) for start, end in whole if start < end]
    rows = [tokens.ids[start:end] for start, end in stretches]
    again = backend.encode([backend.decode(row) for row in rows])
    for (start, end), given, canonical in zip(stretches, rows, again, strict=True):
        if given == canonical or _fits_its_context(tokens, start, end):
            continue
        message, offset = _broken_character(tokenizer, given) or _other_split(
            tokenizer, given, canonical
        )
        yield finding_on_token(tokens, start + offset, "not-canonical", "warning", message)
        return


def _whole_words(
    tokens: Tokenization, is_hole: list[bool], start: int, end: int
) -> tuple[int, int]:
    """A word beside a hole, such as -100, is only a part, and would be encoded differently."""

    def begins_word(index: int) -> bool:
        return tokens.text[tokens.starts[index] : tokens.ends[index]].startswith(" ")

    if is_hole[start - 1]:
        start = next(filter(begins_word, range(start, end)), end)
    if is_hole[end]:
        end = next(filter(begins_word, reversed(range(start, end))), start)
    return start, end


def _fits_its_context(tokens: Tokenization, start: int, end: int) -> bool:
    """Alone, a stretch may gain or lose the leading space that it had after a special token."""
    first = start - (start > 0 and tokens.kinds[start - 1] not in _HOLES)
    ids = tokens.ids[first:end]
    text = b"".join(tokens.tokenizer.token_bytes(ids)).decode(errors="replace")
    return ids in tokens.tokenizer.backend.encode([text, text.removeprefix(" ")])


def _broken_character(tokenizer: Tokenizer, ids: list[int]) -> tuple[str, int] | None:
    spelled = tokenizer.token_bytes(ids)
    try:
        b"".join(spelled).decode()
    except UnicodeDecodeError as error:
        offset = int(np.searchsorted(np.cumsum(list(map(len, spelled))), error.start, "right"))
        return (
            f"The bytes {quote(readable(error.object[error.start : error.end]))} are no whole "
            "character, so no text gives these IDs. If they were cut, decode them with the rest.",
            offset,
        )
    return None


def _other_split(tokenizer: Tokenizer, given: list[int], canonical: list[int]) -> tuple[str, int]:
    head, tail = shared_ends(np.array(given, np.int64), np.array(canonical, np.int64))

    def shown(ids: list[int]) -> str:
        part = ids[head : len(ids) - tail]
        some = part[:_MOST_SHOWN]
        pieces = " ".join(quote(readable(each)) for each in tokenizer.token_bytes(some))
        return f"{pieces} {some}{' and more' * (part != some)}" if part else "nothing"

    return (
        f"These IDs have {shown(given)} where their own text gives {shown(canonical)}. A model may "
        "sample that, but is rarely trained on it. For input, tokenize the whole text at once.",
        min(head, len(given) - 1),
    )
