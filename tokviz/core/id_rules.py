"""The rules for a row of IDs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tokviz.core import rules as text_rules
from tokviz.core.canonical import first_departure
from tokviz.core.characters import shared_ends
from tokviz.core.kinds import Kind
from tokviz.core.pieces import readable
from tokviz.core.rules import fault_on_token
from tokviz.core.tokenization import Tokenization
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Fault, NotChecked, RuleSet
from tokviz.wording import listing, plural, quote

if TYPE_CHECKING:
    from tokviz.core.decoding import Detokenization

RULES: RuleSet["Detokenization"] = RuleSet(
    "IDs", "These come from the Detokenize page, `detokenize` and `tokviz decode`."
)

_MOST_SHOWN = 6


@RULES.rule(
    "unknown-id",
    headline="An ID is not in the vocabulary",
    cause="The vocabulary has no token with this ID.",
    fix="Choose the tokenizer that made the IDs, with its added tokens.",
)
def unknown_id(result: "Detokenization") -> Iterator[Fault]:
    return ids_outside_the_vocabulary(result.tokens)


def ids_outside_the_vocabulary(tokens: Tokenization) -> Iterator[Fault]:
    if positions := np.flatnonzero(tokens.kinds == Kind.INVALID).tolist():
        ids = listing(str(tokens.ids[position]) for position in positions)
        yield fault_on_token(
            tokens,
            positions[0],
            f"This vocabulary of {tokens.tokenizer.vocab_size:,} tokens has no ID {ids} "
            f"({plural(len(positions), 'position')}), which transformers would skip silently. "
            "Choose the tokenizer that made these IDs, with its added tokens.",
        )


@RULES.reuse(text_rules.double_bos)
def double_bos(result: "Detokenization") -> Iterator[Fault]:
    yield from text_rules.double_bos.check(result.tokens)


@RULES.reuse(text_rules.double_eos)
def double_eos(result: "Detokenization") -> Iterator[Fault]:
    yield from text_rules.double_eos.check(result.tokens)


@RULES.rule(
    "not-canonical",
    headline="The tokenizer would not give these IDs",
    cause="Tokenizing the decoded text gives other IDs, or the IDs hold part of a character.",
    fix="Tokenize the whole text at once, and not in parts.",
)
def not_canonical(result: "Detokenization") -> Iterator[Fault]:
    if not result.tokens.tokenizer.can_encode:
        raise NotChecked("Whether the tokenizer gives these IDs: it cannot tokenize here.")
    if departure := first_departure(result.tokens, result.cuts):
        tokenizer, (start, given, canonical) = result.tokens.tokenizer, departure
        message, offset = _broken_character(tokenizer, given) or _other_split(
            tokenizer, given, canonical
        )
        yield fault_on_token(result.tokens, start + offset, message)


def _broken_character(tokenizer: Tokenizer, ids: list[int]) -> tuple[str, int] | None:
    spelled = tokenizer.token_bytes(ids)
    try:
        b"".join(spelled).decode()
    except UnicodeDecodeError as error:
        offset = int(np.searchsorted(np.cumsum(list(map(len, spelled))), error.start, "right"))
        return (
            f"The bytes {quote(readable(error.object[error.start : error.end]))} form no whole "
            "character, so no text gives these IDs. If the IDs were cut from a longer row, decode "
            "all of it.",
            offset,
        )
    return None


def _other_split(tokenizer: Tokenizer, given: list[int], canonical: list[int]) -> tuple[str, int]:
    head, tail = shared_ends(np.array(given, np.int64), np.array(canonical, np.int64))

    def shown(ids: list[int]) -> str:
        part = ids[head : len(ids) - tail]
        if not part:
            return "nothing"
        some = part[:_MOST_SHOWN]
        pieces = " ".join(quote(readable(each)) for each in tokenizer.token_bytes(some))
        return f"{pieces} {some}" if some == part else f"{pieces} {some} and more"

    return (
        f"These IDs have {shown(given)} where their own text gives {shown(canonical)}. A model can "
        "generate such IDs, but is rarely trained on them. To build an input, tokenize the whole "
        "text at once.",
        min(head, len(given) - 1),
    )
