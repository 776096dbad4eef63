"""The findings that apply to any text."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tokviz.core.characters import runs, shared_start
from tokviz.core.kinds import Kind
from tokviz.core.round_trip import LOSS, REASONS
from tokviz.findings import Finding, Level
from tokviz.wording import listing, place, plural, quote

if TYPE_CHECKING:
    from tokviz.core.tokenization import Tokenization


def check_text(result: "Tokenization") -> list[Finding]:
    checks = (
        text_lost,
        doubled_ends,
        typed_special_tokens,
        over_max_length,
        engines_disagree,
        text_changed,
    )
    return [finding for check in checks for finding in check(result)]


def finding_at(text: str, span: tuple[int, int], code: str, level: Level, message: str) -> Finding:
    return Finding(code, level, message, place(text, span[0]), span)


def token_span(result: "Tokenization", index: int) -> tuple[int, int]:
    return int(result.starts[index]), int(result.ends[index])


def finding_on_token(
    result: "Tokenization", position: int, code: str, level: Level, message: str
) -> Finding:
    return Finding(code, level, message, f"position {position:,}", token_span(result, position))


def text_lost(result: "Tokenization") -> Iterator[Finding]:
    if not result.lost_chars:
        return
    unknown = int((result.lost & result.characters_in(Kind.UNKNOWN)).sum())
    fates = {"turned into the unknown token": unknown, "dropped": result.lost_chars - unknown}
    fate = " or ".join(name for name, count in fates.items() if count)
    spans = runs(result.lost)
    examples = listing(quote(result.text[start:end], 20) for start, end in spans)
    yield finding_at(
        result.text,
        spans[0],
        "text-lost",
        "warning",
        f"The model never sees {plural(result.lost_chars, 'character')}, {fate}: {examples}. "
        "Choose a tokenizer that covers this text, or remove what is lost.",
    )


def text_changed(result: "Tokenization") -> Iterator[Finding]:
    changes = [change for change in result.changes if LOSS not in change.reasons]
    if not changes:
        return
    first = changes[0]
    found = {reason for change in changes for reason in change.reasons}
    yield finding_at(
        result.text,
        (first.start, first.end),
        "text-changed",
        "note",
        f"Decoding changes {listing(reason for reason in REASONS if reason in found)} in "
        f"{plural(len(changes), 'place')}: {quote(first.before)} comes back as "
        f"{quote(first.after)}. For the exact text, keep it, or use a byte-level tokenizer.",
    )


def _doubles(result: "Tokenization") -> dict[str, int]:
    """The position of a BOS or EOS that the text holds right beside the same token."""
    ids, roles = result.ids, result.tokenizer.role_ids
    own = np.flatnonzero(result.kinds != Kind.INSERTED)
    doubles = {}
    for end, role_names, index, outward in (
        ("bos", ("bos_token", "cls_token"), own[:1], -1),
        ("eos", ("eos_token", "sep_token"), own[-1:], 1),
    ):
        for position in index.tolist():
            # The twin is the token inserted outside it, or else the one typed inside it.
            twin = position + outward if 0 <= position + outward < len(ids) else position - outward
            is_marker = ids[position] in map(roles.get, role_names)
            is_padding = not result.is_encoded and ids[position] == result.tokenizer.padding_id
            if is_marker and not is_padding and 0 <= twin < len(ids) and ids[twin] == ids[position]:
                doubles[end] = position
    return doubles


def doubled_ends(result: "Tokenization") -> Iterator[Finding]:
    for end, position in _doubles(result).items():
        token = quote(result.tokenizer.piece(result.ids[position]))
        verb, inserted = (
            ("start", result.kinds[0] == Kind.INSERTED)
            if end == "bos"
            else ("end", result.kinds[-1] == Kind.INSERTED)
        )
        cause = (
            "the text has one and the tokenizer adds another. "
            "Remove it from the text, or pass add_special_tokens=False."
            if inserted
            else "the text has both. Remove one."
        )
        message = f"The IDs {verb} with {token} twice: {cause}"
        span = token_span(result, position)
        yield finding_at(result.text, span, f"double-{end}", "warning", message)


def typed_special_tokens(result: "Tokenization") -> Iterator[Finding]:
    positions = np.flatnonzero(result.kinds == Kind.SPECIAL).tolist()
    if not positions:
        return
    ids = dict.fromkeys(result.ids[position] for position in positions)
    tokens = listing(f"{quote(result.tokenizer.piece(each))} (ID {each})" for each in ids)
    fix = (
        "This vocabulary spells it that way even with split_special_tokens=True, so remove it "
        "from text that you do not trust."
        if result.split_special_tokens
        else "If it is meant as plain text, pass split_special_tokens=True."
    )
    is_fill_mask = list(ids) == [result.tokenizer.role_ids.get("mask_token")]
    yield finding_at(
        result.text,
        token_span(result, positions[0]),
        "special-token-in-text",
        "note" if is_fill_mask else "warning",
        f"The text spells {tokens}, which the model reads as a control token. {fix}",
    )


def over_max_length(result: "Tokenization") -> Iterator[Finding]:
    limit = result.tokenizer.max_length
    if limit is None or len(result) <= limit:
        return
    suffix = len(result.tokenizer.suffix_ids) if result.add_special_tokens else 0
    yield finding_at(
        result.text,
        (int(result.starts[max(limit - suffix, 0)]), len(result.text)),
        "over-max-length",
        "warning",
        f"{len(result):,} tokens is {len(result) - limit:,} over the model's maximum of "
        f"{limit:,}, and truncation cuts the text here. Shorten it, or split it into parts.",
    )


def engines_disagree(result: "Tokenization") -> Iterator[Finding]:
    published, other = result.tokenizer.published, result.published
    if published is None or other is None:
        return
    first = shared_start(result.id_array, other.id_array)
    span = token_span(result, first) if first < len(result) else (len(result.text),) * 2
    # Of the stages that differ, leave out those that cannot have mattered for this text.
    normalized = {each.tokenizer.backend.normalize(result.text) for each in (result, other)}
    added = {
        tuple(each.id_array[np.isin(each.kinds, [Kind.ADDED, Kind.SPECIAL])])
        for each in (result, other)
    }
    is_idle = {
        "normalizer": len(normalized) == 1,
        "post-processor": not result.add_special_tokens,
        "added tokens": len(added) == 1,
    }
    stages = [stage for stage in published.stages if not is_idle.get(stage)] or published.stages
    yield finding_at(
        result.text,
        span,
        "engines-disagree",
        "warning",
        f"transformers gives {result.ids[first : first + 3]} here, and the published "
        f"tokenizer.json gives {other.ids[first : first + 3]}: transformers has rebuilt the "
        f"{listing(stages)}. Use the engine that the model was trained with, and the same one to "
        "serve it.",
    )
