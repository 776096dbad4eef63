"""Which tokens are worth adding for a text."""

from numbers import Integral
from typing import NamedTuple

from tokenizers import AddedToken

from tokviz import settings
from tokviz.core.adding import add_tokens
from tokviz.core.characters import SPACE
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenize import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import check_type
from tokviz.explore.added.candidates import LEAST_MATCHES, candidates
from tokviz.explore.added.effects import Effects

_ROUNDS = 4
_HELD_OUT = 0.2
_SHORTEST_TO_HOLD_OUT = 1_000


class Suggestion(NamedTuple):
    token: AddedToken
    saving: int


def suggest_tokens(tok: Tokenizer, text: str, count: int) -> list[AddedToken]:
    """Up to `count` tokens for `add_tokens`, best first. None harms a word or the round trip."""
    return [suggestion.token for suggestion in suggestions(tok, text, count)]


def suggestions(tok: Tokenizer, text: str, count: int) -> list[Suggestion]:
    """Estimates only choose what to try. Each saving is measured, with all of them added."""
    tok = as_tokenizer(tok)
    check_type(count, Integral, "The count", "Give a whole number")
    tok.rust("take added tokens")
    settings.ADDED_TOKENS.check(count, "The count", "Ask for fewer")
    before, count = tokenize(tok, text), max(count, 0)
    waiting, kept = candidates(tok, text, count), list[Suggestion]()
    for remaining in reversed(range(_ROUNDS)):
        tokens = [suggestion.token for suggestion in kept]
        if remaining > 1:  # the last rounds only confirm, so that the savings hold for what is kept
            spare = min(count // 4 + 2, settings.ADDED_TOKENS.value - count)
            wanted = count - len(kept) + spare if len(kept) < count else 0
            tokens += _take(waiting, wanted, tokens)
        effects = Effects(tokens, before, tokenize(add_tokens(tok, tokens), text))
        kept = [
            Suggestion(token, saving)
            for token in tokens
            if (saving := effects.savings[token.content]) > 0
            and len(effects.matches(token)) >= LEAST_MATCHES
            and not effects.cuts(token)
            and not any(effects.decode_changes(token))
        ][:count]
        if len(kept) == len(tokens) and (len(kept) == count or not waiting):
            break
    return sorted(kept, key=lambda suggestion: -suggestion.saving)


def _take(waiting: list[AddedToken], count: int, chosen: list[AddedToken]) -> list[AddedToken]:
    """Remove the best from `waiting`. A word's second form waits, in case its first is refused."""
    words = {token.content.strip() for token in chosen}
    taken: list[AddedToken] = []
    rest: list[AddedToken] = []
    for token in waiting:
        word = token.content.strip()
        is_wanted = len(taken) < count and (word not in words or len(word) == 1)
        (taken if is_wanted else rest).append(token)
        words.add(word)
    waiting[:] = rest
    return taken


def held_out_saving(tok: Tokenizer, text: str, count: int) -> float | None:
    """The share that suggestions from the first four fifths of a text save on the last fifth.

    None if the text is too short to tell.
    """
    if len(text) < _SHORTEST_TO_HOLD_OUT:
        return None
    cut = int(len(text) * (1 - _HELD_OUT))
    if space := SPACE.search(text, cut, cut + 100):
        cut = space.start()
    trial = Effects.of(tok, suggest_tokens(tok, text[:cut], count), text[cut:])
    return 1 - len(trial.after) / len(trial.before) if len(trial.before) else None
