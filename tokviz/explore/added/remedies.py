"""Find a flag or a spelling that cures an added token's fault, by trying each one."""

from collections.abc import Callable, Iterable, Iterator

from tokenizers import AddedToken

from tokviz.core.adding import flags_of
from tokviz.errors import TokvizError
from tokviz.explore.added.effects import Effects
from tokviz.findings import Span
from tokviz.wording import quote

Harm = Callable[[Effects, AddedToken], Iterable[object]]
"""It gives a true value for each place where the token does this harm."""

_HARMS: list[Harm] = [Effects.cuts, Effects.misses, Effects.decode_changes]
_MOST_PLACES = 20


def remedy(
    effects: Effects, token: AddedToken, spans: list[Span], fault: Harm, otherwise: str
) -> str:
    """Advice that removes the fault at these spans, and does no new harm."""
    places = spans[:_MOST_PLACES] + effects.matches(token)[:_MOST_PLACES]
    sample = "\n".join(map(effects.context, places))
    base = effects.before.tokenizer
    present = Effects.of(base, [token], sample)
    new_harms = [harm for harm in _HARMS if not any(harm(present, token))]
    last_resort = f"No flag fixes it: {otherwise}."
    for advice, variant in _variants(token):
        try:
            tried = Effects.of(base, [variant], sample)
        except TokvizError:
            continue
        is_used = tried.matches(variant) or variant.content == token.content
        if not is_used or any(fault(tried, variant)):
            continue
        if not any(any(harm(tried, variant)) for harm in new_harms):
            return advice
        if fault is Effects.misses:  # a token that never matched could not show its other faults
            last_resort = f"{advice} Then it matches, but with another fault."
    return last_resort


def _variants(token: AddedToken) -> Iterator[tuple[str, AddedToken]]:
    flags = flags_of(token)
    for flag in ("single_word", "lstrip", "rstrip", "normalized"):
        value = not flags[flag]
        yield f"Set {flag}={value}.", AddedToken(token.content, **flags | {flag: value})
    if not token.content.startswith(" "):
        spaced = f" {token.content}"
        yield f"Add it with its space, as {quote(spaced)}.", AddedToken(spaced, **flags)
