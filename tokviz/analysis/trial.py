"""Try added tokens on a text, and say what is wrong with them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice

import pandas as pd
from tokenizers import AddedToken

from tokviz.analysis.effects import Effects, Span
from tokviz.core.adding import add_tokens, distinct, flags_of
from tokviz.core.checks import finding_at
from tokviz.core.pieces import readable
from tokviz.core.tokenization import tokenize
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError
from tokviz.findings import Finding, Level
from tokviz.wording import listing, plural, quote

_MOST_OF_A_KIND = 10
_MOST_PLACES = 20

Fault = Callable[[Effects, AddedToken], Iterable[object]]


class Trial(Effects):
    @cached_property
    def findings(self) -> list[Finding]:
        checks = (
            _already_in_vocabulary,
            _cuts_words,
            _costs_tokens,
            _missed_match,
            _decode_changed,
        )
        return [
            finding
            for check in checks
            for finding in islice(
                filter(None, (check(self, token) for token in self.tokens)), _MOST_OF_A_KIND
            )
        ]

    @cached_property
    def table(self) -> pd.DataFrame:
        base = self.before.tokenizer
        pieces = base.backend.encode([token.content for token in self.tokens])
        rows = [
            (
                quote(token.content),
                self.ids[token.content],
                " ".join(quote(readable(each)) for each in base.token_bytes(ids)),
                len(self.matches(token)),
                self.savings[token.content],
            )
            for token, ids in zip(self.tokens, pieces, strict=True)
        ]
        return pd.DataFrame(rows, columns=["token", "id", "replaces", "matches", "net saving"])


def try_tokens(tok: Tokenizer, tokens: Iterable[str | AddedToken], text: str) -> Trial:
    """The text before and after the tokens are added."""
    new = distinct(tokens)
    return Trial(new, tokenize(tok, text), tokenize(add_tokens(tok, new), text))


def _variants(token: AddedToken) -> Iterator[tuple[str, AddedToken]]:
    flags = flags_of(token)
    for flag in ("single_word", "lstrip", "rstrip", "normalized"):
        yield (
            f"Set {flag}={not flags[flag]}.",
            AddedToken(token.content, **flags | {flag: not flags[flag]}),
        )
    if not token.content.startswith(" "):
        spaced = f" {token.content}"
        yield f"Add it with its space, as {quote(spaced)}.", AddedToken(spaced, **flags)


def _mend(trial: Trial, token: AddedToken, spans: list[Span], fault: Fault, otherwise: str) -> str:
    """The change that really takes the fault away at these places, and does no new harm."""
    places = spans[:_MOST_PLACES] + trial.matches(token)[:_MOST_PLACES]
    sample = "\n".join(map(trial.context, places))
    harms: list[Fault] = [Effects.cuts, Effects.misses, Effects.decode_changes]
    base = trial.before.tokenizer
    present = try_tokens(base, [token], sample)
    absent = [harm for harm in harms if not any(harm(present, token))]
    last_resort = f"No flag mends it: {otherwise}."
    for advice, variant in _variants(token):
        try:
            tried = try_tokens(base, [variant], sample)
        except TokvizError:
            continue
        is_used = tried.matches(variant) or variant.content == token.content
        if not is_used or any(fault(tried, variant)):
            continue
        if not any(any(harm(tried, variant)) for harm in absent):
            return advice
        if fault is Effects.misses:  # a token that never matched could not show its other faults
            last_resort = f"{advice} Then it matches, but with another fault."
    return last_resort


def _report(
    trial: Trial, spans: list[Span], code: str, message: str, level: Level = "warning"
) -> Finding:
    return finding_at(trial.after.text, spans[0], code, level, message)


def _words(trial: Trial, spans: list[Span]) -> str:
    return listing(quote(trial.word_around(span)) for span in spans[:200])


def _already_in_vocabulary(trial: Trial, token: AddedToken) -> Finding | None:
    base, new_id = trial.before.tokenizer, trial.ids[token.content]
    name = quote(token.content)
    if base.backend.piece(new_id) is not None:
        level: Level = "note" if new_id in base.backend.added else "warning"
        message = (
            f"{name} has the ID {new_id} already. Adding it makes no new ID, and only forces a "
            "split around it. Leave it out."
        )
        return Finding("already-in-vocabulary", level, message, name)
    (ids,) = base.backend.encode([token.content])
    if len(ids) == 1 and ids[0] != base.backend.unknown_id:
        message = (
            f"{name} is one token already, ID {ids[0]}. Its new ID, {new_id}, would start "
            "untrained. Leave it out."
        )
        return Finding("already-in-vocabulary", "warning", message, name)
    return None


def _cuts_words(trial: Trial, token: AddedToken) -> Finding | None:
    if not (spans := trial.cuts(token)):
        return None
    fix = _mend(trial, token, spans, Effects.cuts, "leave it out, or add the longer words too")
    return _report(
        trial,
        spans,
        "cuts-words",
        f"{quote(token.content)} cuts into {_words(trial, spans)}. {fix}",
    )


def _costs_tokens(trial: Trial, token: AddedToken) -> Finding | None:
    cost, spans = -trial.savings[token.content], trial.matches(token)
    if cost <= 0:
        return None
    fix = _mend(
        trial, token, spans, lambda tried, each: [tried.savings[each.content] < 0], "leave it out"
    )
    message = (
        f"{quote(token.content)} makes the text {plural(cost, 'token')} longer, at "
        f"{_words(trial, spans)}. {fix}"
    )
    return _report(trial, spans, "costs-tokens", message)


def _missed_match(trial: Trial, token: AddedToken) -> Finding | None:
    if not (spans := list(trial.misses(token))):
        return None
    is_exact = any(trial.after.text[start:end] == token.content for start, end in spans)
    otherwise = "another added token may overlap it" if is_exact else "add each casing as a token"
    fix = _mend(trial, token, spans, Effects.misses, otherwise)
    message = (
        f"{quote(token.content)} is not matched in {plural(len(spans), 'place')}: "
        f"{_words(trial, spans)}. {fix}"
    )
    return _report(trial, spans, "missed-match", message, "warning" if is_exact else "note")


def _decode_changed(trial: Trial, token: AddedToken) -> Finding | None:
    if not (changes := list(trial.decode_changes(token))):
        return None
    spans = [span for span, _ in changes]
    fix = _mend(
        trial,
        token,
        spans,
        Effects.decode_changes,
        "leave it out, or repair the text after decoding",
    )
    message = (
        f"With {quote(token.content)}, {quote(trial.context(spans[0]), 70)} decodes as "
        f"{quote(changes[0][1], 70)}. {fix}"
    )
    return _report(trial, spans, "decode-changed", message)
