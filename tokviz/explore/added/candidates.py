"""What may be worth adding as a token: characters, words, and parts of unspaced text."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex
from tokenizers import AddedToken

from tokviz.core.adding import add_tokens
from tokviz.core.tokenizer import Tokenizer

LEAST_MATCHES = 2

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(rf"[{_UNSPACED}]{{2,}}")
_WORD = regex.compile(
    rf" ?(?:<[^<>\s]{{1,40}}>|[\p{{L}}--[{_UNSPACED}]][[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)",
    regex.V1,
)
_CHARACTER = regex.compile(r" ?[^\x00-\x7f\s]")
_LONGEST_WORD = 60
_LONGEST_PART = 8


class Estimate(NamedTuple):
    saving: int
    token: AddedToken


def candidates(tok: Tokenizer, text: str, count: int) -> list[AddedToken]:
    """The best first, by estimate. Each recurs in the text."""
    most = 2000 + 20 * count
    characters = _best(_characters(tok, text))[:most]
    # What a word saves is what is left to save once its commonest characters are tokens.
    extended = add_tokens(tok, [estimate.token for estimate in characters[:count]])
    estimates = _best([*characters, *_words(extended, text, most), *_parts(extended, text, most)])
    known = tok.rust("take added tokens").pipeline.token_to_id
    return [token for _, token in estimates if known(token.content) is None]


def _best(estimates: Iterable[Estimate]) -> list[Estimate]:
    return sorted(
        (estimate for estimate in estimates if estimate.saving > 0),
        key=lambda estimate: -estimate.saving,
    )


def _sizes(tok: Tokenizer, spellings: list[str]) -> dict[str, int]:
    return dict(zip(spellings, map(len, tok.backend.encode(spellings)), strict=True))


def _characters(tok: Tokenizer, text: str) -> Iterator[Estimate]:
    """Those that take several byte tokens, alone and with the space before them."""
    seen = Counter(_CHARACTER.findall(text))
    distinct = dict.fromkeys(word[-1] for word in seen)
    split = [word for word in distinct if seen[word] + seen[f" {word}"] >= LEAST_MATCHES]
    split = list(filter(tok.splits_into_bytes, split))
    size = _sizes(tok, [" ", *split, *(f" {word}" for word in split)])
    for character in split:
        spaced = f" {character}"
        after_space = seen[spaced] * (size[spaced] - size[" "] - 1)
        yield Estimate(seen[character] * (size[character] - 1) + after_space, AddedToken(character))
        if seen[spaced] >= LEAST_MATCHES:
            yield Estimate(seen[spaced] * min(size[spaced] - 1, 1), AddedToken(spaced))


def _words(tok: Tokenizer, text: str, most: int) -> Iterator[Estimate]:
    """Each in two forms: as a single word, and with its leading space."""
    seen = Counter(_WORD.findall(text))
    ordered = sorted(seen)
    by_size = sorted(seen, key=lambda word: -seen[word] * len(word.encode()))
    words = [
        word
        for word in dict.fromkeys(word.lstrip() for word in by_size if len(word) <= _LONGEST_WORD)
        if seen[word] + seen[f" {word}"] >= LEAST_MATCHES
    ][:most]
    size = _sizes(tok, [" ", *words, *(f" {word}" for word in words)])
    for word in words:
        spaced = f" {word}"
        saving = seen[word] * (size[word] - 1) + seen[spaced] * (size[spaced] - size[" "] - 1)
        yield Estimate(saving, AddedToken(word, single_word=not word.startswith("<")))
        # With its space it saves one more, but single_word cannot keep it out of longer words.
        following = bisect_right(ordered, spaced)
        if not any(longer.startswith(spaced) for longer in ordered[following : following + 1]):
            yield Estimate(seen[spaced] * (size[spaced] - 1), AddedToken(spaced))


def _parts(tok: Tokenizer, text: str, most: int) -> Iterator[Estimate]:
    """Stretches that recur inside runs of Chinese, Japanese, Thai and the like."""
    runs, seen = Counter(_RUN.findall(text)), Counter[str]()
    for run, count in runs.items():
        for length in range(2, min(len(run), _LONGEST_PART) + 1):
            for start in range(len(run) - length + 1):
                seen[run[start : start + length]] += count
    recurring = {part: count for part, count in seen.items() if count >= LEAST_MATCHES}
    # A part that mostly stands inside one longer part adds little to that one.
    inside = {
        shorter
        for part, count in recurring.items()
        for shorter in (part[1:], part[:-1])
        if count > 0.75 * recurring.get(shorter, 0)
    }
    parts = sorted(recurring.keys() - inside, key=lambda part: (-seen[part] * len(part), part))
    for part, size in _sizes(tok, parts[:most]).items():
        # Less one match, since what was seen twice by chance will hardly be seen again.
        yield Estimate((seen[part] - 1) * (size - 1), AddedToken(part))
