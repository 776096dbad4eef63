"""The rules for any text."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tokviz import settings
from tokviz.core.characters import runs, shared_start
from tokviz.core.kinds import Kind
from tokviz.core.published import HOW_TO_AGREE
from tokviz.core.round_trip import LOSS, REASONS
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Fault, NotChecked, Place, RuleSet, Span
from tokviz.wording import listing, plural, quote

if TYPE_CHECKING:
    from tokviz.core.tokenization import Tokenization

TRL_MAX_LENGTH = 1_024

RULES: RuleSet["Tokenization"] = RuleSet(
    "Any text", "These come from the Tokenize page, `tokenize` and `tokviz encode`."
)


def fault_on_token(result: "Tokenization", position: int, message: str) -> Fault:
    return Fault(message, f"position {position:,}", Place(result.span_of(position)))


def _fault_at(result: "Tokenization", span: Span, message: str, *, is_note: bool = False) -> Fault:
    return Fault(message, result.where(span[0]), Place(span), is_note)


@RULES.rule(
    "text-lost",
    headline="Some text never reaches the model",
    cause="Characters became the unknown token, or were dropped.",
    fix="Choose a tokenizer that covers the text, or remove those characters.",
)
def text_lost(result: "Tokenization") -> Iterator[Fault]:
    if not result.lost_chars:
        return
    unknown = int((result.lost & result.characters_in(Kind.UNKNOWN)).sum())
    fates = {"turned into the unknown token": unknown, "dropped": result.lost_chars - unknown}
    fate = " or ".join(name for name, count in fates.items() if count)
    spans = runs(result.lost)
    examples = listing(quote(result.text[start:end], 20) for start, end in spans)
    yield _fault_at(
        result,
        spans[0],
        f"The model never sees {plural(result.lost_chars, 'character')}, {fate}: {examples}. "
        "Choose a tokenizer that covers this text, or remove those characters.",
    )


@RULES.rule(
    "double-bos",
    headline="The start token is doubled",
    cause="The text starts with a BOS token that stands next to another one.",
    fix="Remove it from the text, or pass `add_special_tokens=False`.",
)
def double_bos(result: "Tokenization") -> Iterator[Fault]:
    return _doubled(result, "start", ("bos_token", "cls_token"), outward=-1)


@RULES.rule(
    "double-eos",
    headline="The end token is doubled",
    cause="The text ends with an EOS token that stands next to another one.",
    fix="Remove it from the text, or pass `add_special_tokens=False`.",
)
def double_eos(result: "Tokenization") -> Iterator[Fault]:
    return _doubled(result, "end", ("eos_token", "sep_token"), outward=1)


def _doubled(
    result: "Tokenization", end: str, roles: tuple[str, ...], outward: int
) -> Iterator[Fault]:
    """Look at the text's own first token if `outward` is -1, and at its last if it is 1."""
    ids, tokenizer = result.ids, result.tokenizer
    own = np.flatnonzero(result.kinds != Kind.INSERTED)
    if not len(own):
        return
    position = int(own[0] if outward < 0 else own[-1])
    if ids[position] not in map(tokenizer.role_ids.get, roles):
        return
    if not result.is_encoded and ids[position] == tokenizer.padding_id:
        return
    twin_is_inserted = 0 <= position + outward < len(ids)
    twin = position + outward if twin_is_inserted else position - outward
    if not 0 <= twin < len(ids) or ids[twin] != ids[position]:
        return
    if twin_is_inserted:
        cause = (
            "the text has one and the tokenizer adds another. "
            "Remove it from the text, or pass add_special_tokens=False."
        )
    else:
        cause = "the text has both. Remove one."
    message = f"The IDs {end} with {quote(tokenizer.piece(ids[position]))} twice: {cause}"
    yield _fault_at(result, result.span_of(position), message)


@RULES.rule(
    "special-token-in-text",
    headline="The text contains a special token",
    note_if="it is the mask token",
    cause="The text spells out a special token, and gets that token's ID.",
    fix="If it is meant as plain text, pass `split_special_tokens=True`.",
)
def special_token_in_text(result: "Tokenization") -> Iterator[Fault]:
    positions = np.flatnonzero(result.kinds == Kind.SPECIAL).tolist()
    if not positions:
        return
    ids = dict.fromkeys(result.ids[position] for position in positions)
    tokens = listing(f"{quote(result.tokenizer.piece(each))} (ID {each})" for each in ids)
    if result.split_special_tokens:
        fix = (
            "This tokenizer does so even with split_special_tokens=True, so remove it from text "
            "that you do not trust."
        )
    else:
        fix = "If it is meant as plain text, pass split_special_tokens=True."
    yield _fault_at(
        result,
        result.span_of(positions[0]),
        f"The model reads {tokens} as a control token. {fix}",
        is_note=list(ids) == [result.tokenizer.role_ids.get("mask_token")],
    )


@RULES.rule(
    "special-token-spelled",
    scope="setup",
    headline="A special token is spelled out in pieces",
    cause="The text holds a special token, but this tokenizer reads it as plain text. Native "
    "sentencepiece always does, and others do if their config sets `split_special_tokens`.",
    fix="Add the token by its ID, or use an engine or a setting that reads it from text.",
)
def special_token_spelled(result: "Tokenization") -> Iterator[Fault]:
    tokenizer = result.tokenizer
    if not tokenizer.backend.splits_special or result.split_special_tokens:
        return
    if tokenizer.origin.engine == "sentencepiece":
        fix = "sentencepiece reads no special token from text. Append its ID yourself."
    else:
        fix = "The config sets split_special_tokens. Pass split_special_tokens=False."
    is_special = result.characters_in(Kind.SPECIAL)
    for match in tokenizer.special_pattern.finditer(result.text):
        if not is_special[match.start()]:
            token_id = next(
                each for each in tokenizer.special_ids if tokenizer.piece(each) == match[0]
            )
            message = f"{quote(match[0])} becomes ordinary pieces, and not the ID {token_id}. {fix}"
            yield _fault_at(result, match.span(), message)
            return


@RULES.rule(
    "setting-ignored",
    scope="setup",
    headline="Your own code may give other IDs",
    note_if="it takes mistral-common to behave otherwise",
    cause="The model's files ask for something that tokviz does not do: remote code, a setting "
    "that names a file, CodeLlama's infilling, or mistral-common's reading of a tekken file.",
    fix="Check the IDs in your own code. The finding names the file and the setting.",
)
def setting_ignored(result: "Tokenization") -> Iterator[Fault]:
    return ignored_settings(result.tokenizer, result.text)


def ignored_settings(tokenizer: Tokenizer, text: str) -> Iterator[Fault]:
    for file, key, message, trigger, is_harmless in tokenizer.ignored:
        if trigger is None or trigger.search(text):
            yield Fault(message, file, Place(file=file, key=key), is_harmless)


@RULES.rule(
    "over-max-length",
    headline="The text is too long",
    cause="There are more tokens than the maximum length. By default that is `model_max_length`, "
    "or an embedding model's `max_seq_length`.",
    fix="Shorten the text, or split it into parts.",
)
def over_max_length(result: "Tokenization") -> Iterator[Fault]:
    limit = known_max_length(result.tokenizer)
    if len(result) <= limit:
        return
    suffix = len(result.tokenizer.suffix_ids) if result.add_special_tokens else 0
    yield _fault_at(
        result,
        (int(result.starts[max(limit - suffix, 0)]), len(result.text)),
        f"{len(result):,} tokens is {len(result) - limit:,} over the maximum of "
        f"{result.tokenizer.maximum}, so truncation cuts the text here. Shorten it, or split "
        "it into parts.",
    )


def is_too_long(tokenizer: Tokenizer, length: int) -> bool:
    """For training. A causal model's own limit is seldom the one at which a trainer cuts."""
    if tokenizer.is_max_length_given or not tokenizer.is_causal:
        return length > known_max_length(tokenizer)
    if tokenizer.max_length and length > tokenizer.max_length:
        return True
    if length > TRL_MAX_LENGTH:
        how = "in the sidebar" if settings.is_on_server() else "with --max-length or max_length="
        raise NotChecked(
            f"Whether rows over {TRL_MAX_LENGTH:,} tokens are cut off: TRL cuts there by default. "
            f"Give your trainer's maximum length, {how}."
        )
    return False


def known_max_length(tokenizer: Tokenizer) -> int:
    if tokenizer.max_length is None:
        raise NotChecked("Whether a text is too long: no maximum length is set. Give your own.")
    return tokenizer.max_length


@RULES.rule(
    "truncated",
    headline="Truncation cuts the text",
    cause="The input has more tokens than the `max_length` that was given.",
    fix="Raise the maximum length, or split the text into parts.",
)
def truncated(result: "Tokenization") -> Iterator[Fault]:
    for start, end in result.cuts:
        message = (
            f"The model never sees {plural(end - start, 'character')}: "
            f"{quote(result.text[start:end])}. Raise the maximum length, or split the text."
        )
        yield _fault_at(result, (start, end), message)


@RULES.rule(
    "engines-disagree",
    headline="Two engines give different IDs",
    cause="transformers and the published `tokenizer.json` tokenize this text differently.",
    fix="Make the two [engines](sources.md#engines) agree: train with the file as it is, or serve "
    "the file that transformers saves.",
)
def engines_disagree(result: "Tokenization") -> Iterator[Fault]:
    published, other = result.tokenizer.published, result.published
    if published is None or other is None:
        return
    first = shared_start(result.id_array, other.id_array)
    span = result.span_of(first) if first < len(result) else (len(result.text), len(result.text))
    # Of the stages that differ, leave out those that cannot have mattered for this text.
    normalized = {each.tokenizer.backend.normalize(result.text) for each in (result, other)}
    added = {
        tuple(each.id_array[np.isin(each.kinds, [Kind.ADDED, Kind.SPECIAL])])
        for each in (result, other)
    }
    had_no_effect = {
        "normalizer": len(normalized) == 1,
        "post-processor": not result.add_special_tokens,
        "added tokens": len(added) == 1,
    }
    stages = [stage for stage in published.stages if not had_no_effect.get(stage)]
    stages = stages or list(published.stages)
    fault = _fault_at(
        result,
        span,
        f"transformers gives {result.ids[first : first + 3]} here, and the published "
        f"tokenizer.json gives {other.ids[first : first + 3]}, because the class "
        f"{result.tokenizer.class_name} has rebuilt the {listing(stages)}. {HOW_TO_AGREE}",
    )
    yield replace(fault, place=Place(span, file="tokenizer.json", key=pipeline_key(stages[0])))


def pipeline_key(stage: str) -> str:
    """The key of a stage in tokenizer.json: `pre-tokenizer` is under `pre_tokenizer`."""
    return stage.replace("-", "_").replace(" ", "_")


@RULES.rule(
    "text-changed",
    level="note",
    headline="Decoding changes the text",
    cause="The IDs decode with other case, accents, white space or Unicode forms.",
    fix="Keep the original text if you need it, or use a byte-level tokenizer.",
)
def text_changed(result: "Tokenization") -> Iterator[Fault]:
    changes = [change for change in result.changes if LOSS not in change.reasons]
    if not changes:
        return
    first = changes[0]
    found = {reason for change in changes for reason in change.reasons}
    yield _fault_at(
        result,
        (first.start, first.end),
        f"It changes {listing(reason for reason in REASONS if reason in found)} in "
        f"{plural(len(changes), 'place')}: {quote(first.before)} comes back as "
        f"{quote(first.after)}. If you need the exact text, keep the original or use a byte-level "
        "tokenizer.",
    )
