"""Each result in a sentence or two."""

from functools import singledispatch
from typing import Any

from tokviz.analysis.added.trial import Trial
from tokviz.analysis.batches.check import BatchCheck, BatchRow
from tokviz.analysis.compare.comparison import Comparison
from tokviz.analysis.ids.decoding import Detokenization
from tokviz.chat.render import Chat
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization
from tokviz.datasets.audit import Audit
from tokviz.models.check import ModelCheck
from tokviz.models.diff import TokenizerDiff
from tokviz.wording import listing, plural, quote, visible

_MOST_TOKENS = 12


def summary(result: Any) -> str:
    """The headline, and a line for each kind of finding."""
    kinds = dict.fromkeys(
        f"  {each.level}: {each.headline} ({each.code})" for each in result.findings
    )
    first = ": ".join(filter(None, [headline(result), _preview(result)]))
    return "\n".join([visible(first), *kinds])


def _preview(result: object) -> str:
    """The start of the tokens or the text, for where no picture shows them."""
    if isinstance(result, Tokenization):
        first = result.tokenizer.token_bytes(result.id_array[:_MOST_TOKENS].tolist())
        return "│".join(map(readable, first)) + ("│…" if len(result) > _MOST_TOKENS else "")
    return quote(result.text, 80) if isinstance(result, Detokenization | BatchRow) else ""


@singledispatch
def headline(result: object) -> str:
    raise TypeError(f"{type(result).__name__} has no headline")


@headline.register
def _tokenization(result: Tokenization) -> str:
    return f"{plural(len(result), 'token')} for {plural(len(result.text), 'character')}"


@headline.register(BatchRow)
@headline.register(Detokenization)
def _decoded(result: Detokenization | BatchRow) -> str:
    return plural(len(result.tokens), "ID")


@headline.register
def _chat(chat: Chat) -> str:
    mask = chat.assistant_mask
    trained = "no loss mask" if mask is None else f"{sum(mask):,} trained ({chat.mask_source} mask)"
    return f"{plural(len(chat.messages), 'message')} in {plural(len(chat.ids), 'token')}, {trained}"


@headline.register
def _batch(batch: BatchCheck) -> str:
    ids = sum(len(row.ids) for row in batch.rows)
    return f"A batch of {plural(len(batch.rows), 'row')} and {plural(ids, 'ID')}"


@headline.register
def _comparison(found: Comparison) -> str:
    words = {True: "yes", False: "no", None: "does not apply"}
    return (
        f"{len(found.a):,} and {len(found.b):,} tokens. Same positions: "
        f"{words[found.same_positions]}. Same IDs: {words[found.same_ids]}."
    )


@headline.register
def _trial(trial: Trial) -> str:
    return f"{plural(len(trial.before), 'token')} before, and {len(trial.after):,} after"


@headline.register
def audit_verdict(audit: Audit) -> str:
    totals = audit.totals
    rows = plural(totals["conversations"] + totals["bad_lines"], "row")
    if warnings := audit.warnings():
        return f"Mend this before you train: {plural(len(warnings), 'kind')} of fault in {rows}."
    if unknown := totals["mask_unavailable"]:
        return (
            f"No fault was found in {rows}, but the loss mask of {unknown:,} could not be checked."
        )
    return f"No fault was found in {rows}."


@headline.register
def check_verdict(check: ModelCheck) -> str:
    warnings = [finding for finding in check.findings if finding.level == "warning"]
    if warnings:
        more = f", and {plural(len(warnings) - 1, 'more fault')}" if warnings[1:] else ""
        return f"{warnings[0].headline}{more}."
    if check.not_checked:
        return (
            f"No fault was found, but {plural(len(check.not_checked), 'check')} could not be made."
        )
    return "No fault was found."


def stops(check: ModelCheck) -> str:
    pairs = zip(check.stop_tokens, check.stop_ids, strict=True)
    named = listing((f"{quote(token)} ({token_id})" for token, token_id in pairs), 8)
    return f"Generation stops on {named}." if named else ""


@headline.register
def diff_verdict(diff: TokenizerDiff) -> str:
    if diff.same_ids is None:
        return "The IDs could not be compared, because one of the two cannot tokenize here."
    engines = "A ran with {}, and B with {}.".format(*diff.engines)
    if diff.same_ids:
        return f"The IDs are the same on the {len(diff.texts)} texts tried. {engines}"
    return f"The IDs differ. {engines}"
