"""Find a short text on which two tokenizers give different IDs."""

from collections.abc import Iterable
from typing import NamedTuple

from tokviz.chunking import chunks
from tokviz.core.published import PLAIN_SENTENCES
from tokviz.core.stages import watch
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import TokvizError

PROBES = (
    *PLAIN_SENTENCES,
    "It's done (see x += 1). DON'T, we'll; they'RE",
    "Steps:\n\n1. Add  2 eggs, 12 or 345, 6789 and 1234567.89",
    "  Two  spaces,   three,\ta tab\t\t\n\n\n    indented\r\nend  ",
    " leading",
    "def f(x_y):\n\treturn {'a': [x/2]}  // camelCaseWord HTTPServer\n",
    "Zażółć gęślą jaźń. Café cafe\u0301 İstanbul Straße ÉCOLE",
    "Лодка Το πλοίο يغادر القارب नाव सुबह निकलती है। เรือออก",
    "船は朝に出ます。渡轮七点，フェリー ｶﾞｽ 한국어 ＡＢＣ１２",
    "ﬁ ½ ™ … “quoted” — 10\u00a0km pass\u200bword",
    "🙂 👍🏽 👩‍👩‍👧 ❤️ !!! ... $5 a@b.c https://x.y/z?q=1",
    "long" * 40,
)
_BATCH_CHARACTERS = 20_000
_LONGEST_SHRUNK = 200
_MOST_TRIES = 2_000


class DifferingText(NamedTuple):
    text: str
    a: list[int]
    b: list[int]
    stage: str


def as_published(tokenizer: Tokenizer) -> Tokenizer:
    return tokenizer.published.tokenizer if tokenizer.published else tokenizer


def probes_for(a: Tokenizer, b: Tokenizer) -> list[str]:
    """Texts that reach the places where pipelines part, also around the tokens that both have."""
    matched = {at: token.content for side in (a, b) for at, token in side.backend.added.items()}
    shared = [token for at, token in matched.items() if a.piece(at) == b.piece(at)]
    return [*PROBES, *(f"Yes.{token}user {token} a\n{token}\nb" for token in shared)]


def first_difference(a: Tokenizer, b: Tokenizer, texts: Iterable[str]) -> DifferingText | None:
    def differing(candidates: list[str]) -> str | None:
        rows = zip(candidates, a.encode_whole(candidates), b.encode_whole(candidates), strict=True)
        return next((text for text, ours, theirs in rows if ours != theirs), None)

    found = map(differing, chunks(texts, len, _BATCH_CHARACTERS))
    text = next((differing_text for differing_text in found if differing_text is not None), None)
    if text is None:
        return None
    # Cut off an end while the text is long, and then take out ever smaller parts.
    share = 2
    while len(text) > _LONGEST_SHRUNK and share <= 64:
        size = len(text) // share
        shorter = differing([text[:-size], text[size:]])
        text, share = (shorter, 2) if shorter else (text, share * 2)
    size = len(text) // 2
    while size and len(text) <= _MOST_TRIES:
        shorter = differing([text[:at] + text[at + size :] for at in range(0, len(text), size)])
        text, size = (shorter, min(size, len(shorter) // 2)) if shorter else (text, size // 2)
    (ours,), (theirs,) = a.encode_whole([text]), b.encode_whole([text])
    return DifferingText(text, ours, theirs, _stage_at_fault(a, b, text))


def _matched(tokenizer: Tokenizer, ids: list[int]) -> list[str]:
    """The added tokens among the IDs. The unknown token is the model's doing."""
    backend = tokenizer.backend
    return [tokenizer.piece(at) for at in ids if at in backend.added and at != backend.unknown_id]


def _stage_at_fault(a: Tokenizer, b: Tokenizer, text: str) -> str:
    (first,), (second,) = a.backend.encode([text]), b.backend.encode([text])
    if first == second:
        return "post-processor"
    if _matched(a, first) != _matched(b, second):
        return "added tokens"
    try:
        ours, theirs = (watch(side.rust("show its stages"), text).outputs for side in (a, b))
    except TokvizError:
        return "engine"
    if list(map(a.piece, first)) == list(map(b.piece, second)):
        return "vocabulary"
    if ours["pre-tokenizer"] == theirs["pre-tokenizer"]:
        return "model"
    return next(stage for stage in ours if ours[stage] != theirs[stage])
