"""Why a text gets these tokens: each stage, as the real components run it."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import regex
from tokenizers import pre_tokenizers

from tokviz import settings
from tokviz.analysis.explain.model_steps import Merge, Step, replay
from tokviz.analysis.explain.reasons import reason
from tokviz.core.backends.rust import RustBackend, private_view, steps_of
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenization import Tokenization, check_text_size
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import tokenizer_failures

_REACH = 100


class Stage(NamedTuple):
    name: str
    components: str
    output: list[str]


@dataclass(frozen=True)
class Explanation:
    stages: list[Stage]
    steps: list[Step]
    """The model's: merges, longest matches, or the chosen pieces with their scores."""
    tokens: list[str]
    """The pieces that the replay ends in, before the post-processor."""
    backend: RustBackend = field(repr=False)
    words: list[tuple[str, list[str]]] = field(repr=False)
    """Each word that the model was given, with its pieces."""

    @property
    def reason(self) -> str:
        """Why the word with the most pieces is split as it is."""
        if self.words:
            return reason(self.backend, *max(self.words, key=lambda word: len(word[1])))
        if self.tokens:
            return "An added or special token is matched whole, before the model runs."
        return "There is no text for the model to split."

    @property
    def merges(self) -> list[Merge]:
        return [step for step in self.steps if isinstance(step, Merge)]


class _Watcher:
    """A pre-tokenizer that changes nothing, and keeps what it saw."""

    def __init__(self) -> None:
        self.splits: list[Any] = []

    def pre_tokenize(self, text: Any) -> None:
        self.splits = text.get_splits("original", "char")


def explain(tok: Tokenizer, text: str, *, split_special_tokens: bool | None = None) -> Explanation:
    """Replay the tokenizer on a short text."""
    tok = as_tokenizer(tok)
    check_text_size(text)
    backend = tok.rust("show why it splits a text this way")
    settings.EXPLAINED_TEXT.check(len(text), "The text to explain", "Use a word or a sentence")
    view = private_view(backend.pipeline)
    if split_special_tokens is not None:
        view.encode_special_tokens = split_special_tokens
    normalized, words = _Watcher(), _Watcher()
    before, after = map(pre_tokenizers.PreTokenizer.custom, (normalized, words))
    real = [] if view.pre_tokenizer is None else [view.pre_tokenizer]
    view.pre_tokenizer = pre_tokenizers.Sequence([before, *real, after])
    pieces, steps, splits = [], [], []
    with tokenizer_failures():
        ids = view.encode(text).ids
        for word, _, added in words.splits:
            own, own_steps = ([tok.piece(added[0].id)], []) if added else replay(backend, word)
            pieces += own
            steps += own_steps
            if not added:
                splits.append((word, own))

    cuts = sorted(
        {0, len(text), *(edge for _, span, added in normalized.splits if added for edge in span)}
    )

    def components(stage: str) -> str:
        return (
            ", ".join(step["type"] for step in steps_of(getattr(backend.pipeline, stage))) or "none"
        )

    stages = [
        Stage(
            "added tokens",
            f"{len(backend.added):,} to look for",
            [text[a:b] for a, b in pairwise(cuts)],
        ),
        Stage("normalizer", components("normalizer"), [each[0] for each in normalized.splits]),
        Stage("pre-tokenizer", components("pre_tokenizer"), [each[0] for each in words.splits]),
        Stage("model", type(view.model).__name__, pieces),
        Stage("post-processor", components("post_processor"), list(map(tok.piece, ids))),
        Stage("decoder", components("decoder"), [backend.decode(ids)]),
    ]
    return Explanation(stages, steps, pieces, backend, splits)


def word_of(result: Tokenization, position: int) -> str:
    """The word that a token is in, with the space before it."""
    text, start, end = result.text, int(result.starts[position]), int(result.ends[position])
    own = text[start:end][: 5 * _REACH]
    before = regex.search(r"(?r) ?\S*\Z", text[max(start - _REACH, 0) : start])
    after = regex.match(r"\S*", text[end : end + _REACH])
    assert before is not None
    assert after is not None
    word = own
    if not own[:1].isspace():
        word = before[0] + word
    if own == " " or not own[-1:].isspace():
        word += after[0]
    return word
