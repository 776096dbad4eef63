"""Each result in a sentence or two."""

from functools import singledispatch
from typing import Any

from tokviz.chat.render import Chat
from tokviz.core.decoding import Detokenization
from tokviz.core.pieces import readable
from tokviz.core.tokenization import Tokenization
from tokviz.examples.from_ids import BatchRow
from tokviz.explore.added.trial import Trial
from tokviz.explore.compare.comparison import Comparison
from tokviz.findings.report import Checked
from tokviz.wording import plural, quote, visible

_MOST_TOKENS = 12


def summary(result: Any) -> str:
    """The headline, and a line for each kind of finding."""
    kinds = dict.fromkeys(
        f"  {each.level}: {each.headline} ({each.code})" for each in result.findings
    )
    first = ": ".join(filter(None, [headline(result), _preview(result)]))
    lines = []
    if isinstance(result, Checked):
        gaps = "; ".join(gap.partition(":")[0] for gap in result.not_checked)
        lines = result.notices + ([f"Not checked: {gaps}"] if gaps else [])
    return "\n".join([visible(first), *kinds, *(f"  {visible(each)}" for each in lines)])


def remarks(result: object) -> list[str]:
    """What a check says beside its verdict and its findings."""
    if not isinstance(result, Checked):
        return []
    return [*result.notices, *result.report.lines]


def tagged(row: BatchRow, most: int | None = None) -> str:
    """Each token with its tag, without the padding."""
    pairs = zip(map(row.tokenizer.piece, row.ids), row.tags, row.padding, strict=True)
    shown = [
        f"{piece}/{tag}" if tag else piece for piece, tag, is_pad in pairs if tag or not is_pad
    ]
    return " ".join(shown[:most]) + (" …" if most and shown[most:] else "")


def _preview(result: object) -> str:
    """The start of the tokens or the text, for where no picture shows them."""
    if isinstance(result, Tokenization):
        first = result.tokenizer.token_bytes(result.id_array[:_MOST_TOKENS].tolist())
        return "│".join(map(readable, first)) + ("│…" if len(result) > _MOST_TOKENS else "")
    if isinstance(result, BatchRow) and result.tags:
        return tagged(result, _MOST_TOKENS)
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
def _check(check: Checked) -> str:
    return check.verdict
