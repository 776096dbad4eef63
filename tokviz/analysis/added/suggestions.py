"""Which words of a text are worth adding as tokens."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from numbers import Integral
from typing import NamedTuple

import regex
from tokenizers import AddedToken

from tokviz import settings
from tokviz.analysis.added.effects import Effects
from tokviz.core.adding import add_tokens
from tokviz.core.tokenization import tokenize
from tokviz.core.tokenizer import Tokenizer, check_tokenizer
from tokviz.errors import check_type

_WORD = regex.compile(
    r" ?(?:<[^<>\s]{1,40}>|\p{Han}+|[\p{Katakana}ー]+|\p{Hiragana}+"
    r"|[\p{L}--\p{Han}\p{Katakana}\p{Hiragana}][\p{L}\p{M}\p{N}--\p{Han}\p{Katakana}\p{Hiragana}]*)",
    regex.V1,
)
_LONGEST = 60
_ROUNDS = 4


class Suggestion(NamedTuple):
    token: AddedToken
    saving: int


def suggest_tokens(tok: Tokenizer, text: str, count: int) -> list[AddedToken]:
    """Up to `count` tokens for `add_tokens`, best first. None harms a word or the round trip."""
    return [suggestion.token for suggestion in suggestions(tok, text, count)]


def suggestions(tok: Tokenizer, text: str, count: int) -> list[Suggestion]:
    """Estimates only choose what to try. Each saving is measured, with all of them added."""
    check_tokenizer(tok)
    check_type(count, Integral, "The count", "Give a whole number")
    tok.rust("take added tokens")
    settings.ADDED_TOKENS.check(count, "The count", "Ask for fewer")
    before = tokenize(tok, text)
    waiting = _candidates(tok, text, max(count, 0))
    kept: list[Suggestion] = []
    for remaining in reversed(range(_ROUNDS)):
        tokens = [each.token for each in kept]
        if remaining == _ROUNDS - 1 or (remaining > 1 and len(kept) < count):
            tokens += _take(
                waiting, min(2 * count, settings.ADDED_TOKENS.value - len(kept)), tokens
            )
        effects = Effects(tokens, before, tokenize(add_tokens(tok, tokens), text))
        kept = [
            Suggestion(token, saving)
            for token in tokens
            if (saving := effects.savings[token.content]) > 0
            and not effects.cuts(token)
            and not any(effects.decode_changes(token))
        ]
        kept = sorted(kept, key=lambda each: -each.saving)[:count]
        if len(kept) == len(tokens) and (len(kept) == count or not waiting):
            break
    return kept


def _take(waiting: list[AddedToken], count: int, chosen: list[AddedToken]) -> list[AddedToken]:
    """The best of `waiting`, in one form for each word."""
    words = {token.content.strip() for token in chosen}
    taken: list[AddedToken] = []
    rest: list[AddedToken] = []
    for token in waiting:
        is_wanted = len(taken) < count and token.content.strip() not in words
        (taken if is_wanted else rest).append(token)
        words.add(token.content.strip())
    waiting[:] = rest
    return taken


def _candidates(tok: Tokenizer, text: str, count: int) -> list[AddedToken]:
    seen = Counter(_WORD.findall(text))
    ordered = sorted(seen)
    by_size = sorted(seen, key=lambda word: -seen[word] * len(word.encode()))
    words = list(dict.fromkeys(each.lstrip() for each in by_size if len(each) <= _LONGEST))[
        : 2000 + 20 * count
    ]
    spellings = [" ", *words, *(f" {word}" for word in words)]
    size = dict(zip(spellings, map(len, tok.backend.encode(spellings)), strict=True))

    def forms(word: str) -> Iterator[tuple[int, AddedToken]]:
        spaced = f" {word}"
        saving = seen[word] * (size[word] - 1) + seen[spaced] * (size[spaced] - size[" "] - 1)
        yield (
            saving,
            AddedToken(
                word, single_word=not regex.match(r"[<\p{Han}\p{Katakana}\p{Hiragana}]", word)
            ),
        )
        # With its space it saves one more, but single_word cannot keep it out of longer words.
        following = bisect_right(ordered, spaced)
        if not any(each.startswith(spaced) for each in ordered[following : following + 1]):
            yield seen[spaced] * (size[spaced] - 1), AddedToken(spaced)

    estimates = sorted((form for word in words for form in forms(word)), key=lambda each: -each[0])
    known = tok.rust("take added tokens").pipeline.token_to_id
    return [token for saving, token in estimates if saving > 0 and known(token.content) is None]
