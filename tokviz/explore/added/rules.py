"""The rules for added tokens."""

from collections.abc import Callable
from itertools import islice

from tokenizers import AddedToken

from tokviz.explore.added.effects import Effects
from tokviz.explore.added.remedies import remedy
from tokviz.findings import Fault, Faults, Place, RuleSet, Span
from tokviz.wording import listing, plural, quote

_MOST_TOKENS = 10

RULES = RuleSet(
    "effects",
    "Added tokens",
    "These come from the Added tokens page and `try_tokens`. Each rule reports the first "
    f"{_MOST_TOKENS} tokens that break it.",
)


def _for_each_token(
    check: Callable[[Effects, AddedToken], Fault | None],
) -> Callable[[Effects], Faults]:
    def check_all(effects: Effects) -> Faults:
        faults = filter(None, (check(effects, token) for token in effects.tokens))
        return islice(faults, _MOST_TOKENS)

    return check_all


def _words(effects: Effects, spans: list[Span]) -> str:
    return listing(quote(effects.word_around(span)) for span in spans)


@RULES.rule(
    "already-in-vocabulary",
    headline="The tokenizer has this token already",
    note_if="it is one of the tokenizer's own added tokens",
    cause="The token has an ID already, or its text is a single token already.",
    fix="Leave it out.",
)
@_for_each_token
def already_in_vocabulary(effects: Effects, token: AddedToken) -> Fault | None:
    backend, new_id = effects.before.tokenizer.backend, effects.ids[token.content]
    name = quote(token.content)
    if backend.piece(new_id) is not None:
        problem = (
            f"{name} has the ID {new_id}. Adding it makes no new ID, and only forces a split "
            "around it."
        )
        return Fault(problem, Place(name), is_note=new_id in backend.added)
    (ids,) = backend.encode([token.content])
    if len(ids) == 1 and ids[0] != backend.unknown_id:
        return Fault(
            f"{name} is a single token, ID {ids[0]}. Its new ID, {new_id}, would start untrained.",
            Place(name),
        )
    return None


@RULES.rule(
    "cuts-words",
    headline="A token cuts other words",
    cause="The token also matches inside longer words. One character that took several byte "
    "tokens may do so.",
    fix="Usually, set `single_word=True`.",
)
@_for_each_token
def cuts_words(effects: Effects, token: AddedToken) -> Fault | None:
    if not (spans := effects.cuts(token)):
        return None
    fix = remedy(effects, token, spans, Effects.cuts, "leave it out, or add the longer words too")
    problem = f"{quote(token.content)} cuts into {_words(effects, spans)}."
    return Fault(problem, effects.after.place_of(spans[0]), fix)


@RULES.rule(
    "costs-tokens",
    headline="A token makes the text longer",
    cause="The text takes more tokens with this token than without it.",
    fix="Use the flag or the spelling that the finding names, or leave the token out.",
)
@_for_each_token
def costs_tokens(effects: Effects, token: AddedToken) -> Fault | None:
    cost, spans = -effects.savings[token.content], effects.matches(token)
    if cost <= 0:
        return None

    def costs(tried: Effects, variant: AddedToken) -> list[bool]:
        return [tried.savings[variant.content] < 0]

    problem = (
        f"{quote(token.content)} makes the text {plural(cost, 'token')} longer, at "
        f"{_words(effects, spans)}."
    )
    return Fault(
        problem,
        effects.after.place_of(spans[0]),
        remedy(effects, token, spans, costs, "leave it out"),
    )


@RULES.rule(
    "missed-match",
    headline="A token is not always matched",
    note_if="the text has it only in another casing",
    cause="The token's text appears in a place where the token is not used.",
    fix="Set the flag that the finding names, or add each casing as a token.",
)
@_for_each_token
def missed_match(effects: Effects, token: AddedToken) -> Fault | None:
    if not (spans := list(effects.misses(token))):
        return None
    text = effects.after.text
    is_exact = any(text[start:end] == token.content for start, end in spans)
    otherwise = "another added token may overlap it" if is_exact else "add each casing as a token"
    problem = (
        f"{quote(token.content)} is not matched in {plural(len(spans), 'place')}: "
        f"{_words(effects, spans)}."
    )
    fix = remedy(effects, token, spans, Effects.misses, otherwise)
    return Fault(problem, effects.after.place_of(spans[0]), fix, is_note=not is_exact)


@RULES.rule(
    "decode-changed",
    headline="A token changes the decoded text",
    cause="With the token, the decoded text differs from the original in a new way.",
    fix="Often, add the token with its leading space.",
)
@_for_each_token
def decode_changed(effects: Effects, token: AddedToken) -> Fault | None:
    if not (changes := list(effects.decode_changes(token))):
        return None
    spans = [span for span, _ in changes]
    otherwise = "leave it out, or repair the text after decoding"
    fix = remedy(effects, token, spans, Effects.decode_changes, otherwise)
    before, after = quote(effects.context(spans[0]), 70), quote(changes[0][1], 70)
    return Fault(
        f"With {quote(token.content)}, {before} decodes as {after}.",
        effects.after.place_of(spans[0]),
        fix,
    )
