"""Facts about every character of a text at once, as NumPy columns."""

import sys
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import regex
from numpy.typing import NDArray

from tokviz.errors import TokvizError
from tokviz.wording import line_and_column

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

MARK = regex.compile(r"\p{M}")
SPACE = regex.compile(r"\p{White_Space}")

_ACCENT = regex.compile(r"[\p{M}--\p{Variation_Selector}]", regex.V1)
_ESSENTIAL_MARK = regex.compile(
    r"[\p{M}--[\p{Variation_Selector}\p{Me}\u0300-\u08ff\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff"
    r"\ufb1e\ufe20-\ufe2f]]",
    regex.V1,
)
_CLUSTER = regex.compile(r"\X")
_FLAG = regex.compile(r"\p{Regional_Indicator}{2}")
_SPACES = regex.compile(r"\p{White_Space}+")
_MOST_UNSPACED = 0.1


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise TokvizError(
            f"The text holds half of a character (the lone surrogate "
            f"U+{ord(text[error.start]):04X}) at {line_and_column(text, error.start)}. "
            "Remove it, or read the text again with the right encoding."
        ) from None


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def distinct_characters(text: str) -> set[str]:
    """Unlike `set(text)`, this makes no object for each character of a long text."""
    return set(map(chr, np.flatnonzero(np.bincount(code_points(text))).tolist()))


def without_spaces(text: str) -> str:
    return _SPACES.sub("", text)


def accents_of(text: str) -> list[str]:
    """Its accents, voicing marks and other combining marks, whether composed or not."""
    return _ACCENT.findall(unicodedata.normalize("NFD", text))


def essential_marks_of(text: str) -> list[str]:
    """Those that nobody leaves out, as they do accents and the vowels of Arabic and Hebrew.

    Without its vowel sign पुल, a bridge, is पल, a moment. Without its voicing ガス is カス.
    """
    return _ESSENTIAL_MARK.findall(unicodedata.normalize("NFKD", text))


def bounds_of(lengths: Iterable[int]) -> Ints:
    """The edges of stretches laid end to end: lengths 2, 3 give 0, 2, 5."""
    return np.concatenate([[0], np.cumsum(np.fromiter(lengths, np.int64))])


def covered(length: int, starts: Ints, ends: Ints) -> Flags:
    """Which of `length` places lie in any of the spans."""
    opened = np.bincount(starts, minlength=length + 1) - np.bincount(ends, minlength=length + 1)
    return np.cumsum(opened)[:length] > 0


def runs(flags: Flags) -> list[tuple[int, int]]:
    """The span of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def shared_start(a: NDArray[np.integer], b: NDArray[np.integer]) -> int:
    """How many values two columns have in common before they first differ."""
    length = min(len(a), len(b))
    return int(np.append(a[:length] != b[:length], True).argmax())


def shared_ends(a: NDArray[np.integer], b: NDArray[np.integer]) -> tuple[int, int]:
    """The length of the shared start, and of the shared end of the rest."""
    head = shared_start(a, b)
    return head, shared_start(a[head:][::-1], b[head:][::-1])


class CharacterTable:
    """A yes-or-no question, asked once of each distinct character and remembered."""

    def __init__(self, ask: Callable[[list[str]], Iterable[object]]) -> None:
        self._ask = ask
        self._answers = np.zeros(sys.maxunicode + 1, np.int8)  # 0 is not asked, 1 yes, -1 no

    @classmethod
    def matching(cls, pattern: str) -> "CharacterTable":
        match = regex.compile(pattern).match
        return cls(lambda characters: map(match, characters))

    def __call__(self, text: str) -> Flags:
        points = code_points(text)
        known = self._answers.take(points)
        if not known.all():
            new = np.unique(points[known == 0])
            answers = self._ask([chr(point) for point in new.tolist()])
            self._answers[new] = [1 if answer else -1 for answer in answers]
            known = self._answers.take(points)
        return known > 0


# str.isspace would also take the control characters U+001C to U+001F.
is_space = CharacterTable.matching(r"\p{White_Space}")
is_letter = CharacterTable.matching(r"[\p{L}\p{N}]")
is_word_character = CharacterTable.matching(r"[\p{L}\p{M}\p{N}]")
is_unspaced_script = CharacterTable.matching(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
has_accent = CharacterTable(lambda characters: map(accents_of, characters))
_may_join = CharacterTable.matching(
    r"[\r\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}\p{GCB=Prepend}\p{GCB=Regional_Indicator}"
    r"\p{GCB=L}\p{GCB=V}\p{GCB=T}\p{InCB=Linker}]"
)


def cluster_bounds(text: str) -> Ints:
    """The edges of the grapheme clusters, from 0 to `len(text)`."""
    # Only what may join a neighbour, and its neighbours, need the slow search.
    joining = np.pad(_may_join(text), 1)
    places = np.flatnonzero(joining[:-2] | joining[1:-1] | joining[2:])
    in_doubt = code_points(text)[places].tobytes().decode("utf-32-le")
    # \X is quadratic on a run of flags. A letter with an accent clusters as a flag does.
    starts = bounds_of(map(len, _CLUSTER.findall(_FLAG.sub("x\u0301", in_doubt))))[:-1]
    is_edge = np.ones(len(text) + 1, bool)
    is_edge[np.delete(places, starts)] = False
    return np.flatnonzero(is_edge)


def is_spaced(text: str) -> bool:
    """Whether spaces mark its words, as they do not in Chinese, Japanese or Thai."""
    return bool(is_unspaced_script(text).sum() <= _MOST_UNSPACED * (~is_space(text)).sum())


def word_starts(text: str) -> Ints:
    """Where each word begins. Words are what white space separates."""
    ink = ~is_space(text)
    return np.flatnonzero(ink & np.diff(ink, prepend=False))


def inside_words(text: str) -> Flags:
    """Whether each place, the end too, lies between two letters of a script that has spaces."""
    letters = is_word_character(text) & ~is_unspaced_script(text)
    return np.pad(letters[:-1] & letters[1:], 1)
