"""Why a text gets these tokens: each stage, as the real components run it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import regex

from tokviz import settings
from tokviz.core.backends.rust import RustBackend
from tokviz.core.backends.steps import steps_of
from tokviz.core.objects import as_tokenizer
from tokviz.core.stages import watch
from tokviz.core.tokenization import Tokenization, check_text_size
from tokviz.core.tokenize import Composite
from tokviz.core.tokenizer import Tokenizer
from tokviz.errors import tokenizer_failures
from tokviz.explore.explain.model_steps import Merge, Step, replay
from tokviz.explore.explain.reasons import reason

_REACH = 100


class Stage(NamedTuple):
    name: str
    components: str
    output: list[str]


class Word(NamedTuple):
    """What the pre-tokenizer cut out, from `start` to `end` of the text."""

    text: str
    start: int
    end: int
    pieces: list[str]
    steps: list[Step]
    is_added: bool


@dataclass(frozen=True)
class Explanation:
    stages: list[Stage]
    steps: list[Step]
    """The model's: merges, longest matches, or the chosen pieces with their scores."""
    tokens: list[str]
    """The pieces that the replay ends in, before the post-processor."""
    backend: RustBackend = field(repr=False)
    words: list[Word] = field(repr=False)

    @property
    def reason(self) -> str:
        """Why the word with the most pieces is split as it is."""
        if split := [word for word in self.words if not word.is_added]:
            word = max(split, key=lambda word: len(word.pieces))
            return reason(self.backend, word.text, word.pieces)
        if self.words:
            return "An added or special token is matched whole, before the model runs."
        return "There is no text for the model to split."

    @property
    def merges(self) -> list[Merge]:
        return [step for step in self.steps if isinstance(step, Merge)]


def explain(tok: Tokenizer, text: str, *, split_special_tokens: bool | None = None) -> Explanation:
    """Replay the tokenizer on a short text."""
    tok = as_tokenizer(tok)
    check_text_size(text)
    backend = tok.rust("show why it splits a text this way")
    settings.EXPLAINED_TEXT.check(len(text), "The text to explain", "Use a word or a sentence")
    ids, outputs, words = watch(backend, text, split_special_tokens)
    splits = []
    with tokenizer_failures():
        for word, (start, end), added in words:
            own, own_steps = ([tok.piece(added[0].id)], []) if added else replay(backend, word)
            splits.append(Word(word, start, end, own, own_steps, bool(added)))
    pieces = [piece for word in splits for piece in word.pieces]
    steps = [step for word in splits for step in word.steps]

    def components(stage: str) -> str:
        return (
            ", ".join(step["type"] for step in steps_of(getattr(backend.pipeline, stage))) or "none"
        )

    stages = [
        Stage("added tokens", f"{len(backend.added):,} to look for", outputs["added tokens"]),
        Stage("normalizer", components("normalizer"), outputs["normalizer"]),
        Stage("pre-tokenizer", components("pre_tokenizer"), outputs["pre-tokenizer"]),
        Stage("model", type(backend.pipeline.model).__name__, pieces),
        Stage("post-processor", components("post_processor"), list(map(tok.piece, ids))),
        Stage("decoder", components("decoder"), [backend.decode(ids)]),
    ]
    return Explanation(stages, steps, pieces, backend, splits)


def explain_token(result: Tokenization, position: int) -> tuple[str, Explanation]:
    """The text between the spaces around a token, and its explanation.

    The pre-tokenizer may cut that text into several words, as it does `well—maybe`. The stages
    show them all, but the reason and the steps are those of the token's own word.
    """
    first, last = _between_spaces(result, position)
    text = result.text[first:last]
    found = explain(result.tokenizer, text, split_special_tokens=result.split_special_tokens)
    if not found.words:
        return text, found
    start, end = int(result.starts[position]) - first, int(result.ends[position]) - first
    piece = result.tokenizer.piece(int(result.id_array[position]))

    def closeness(word: Word) -> tuple[bool, int]:
        overlap = min(word.end, end) - max(word.start, start)
        # Words share a character if the normalizer expands it, as it does ½.
        return overlap >= 0 and piece in word.pieces, overlap

    word = max(found.words, key=closeness)
    return text, replace(found, words=[word], steps=word.steps)


def _between_spaces(result: Tokenization, position: int) -> tuple[int, int]:
    """With the space before it. It never reaches into the other text of a pair."""
    text, start = result.text, int(result.starts[position])
    end = min(int(result.ends[position]), start + 5 * _REACH)
    first, last = max(start - _REACH, 0), end + _REACH
    if isinstance(result, Composite) and result.inputs.pair is not None:
        if result.sequence_ids[position]:
            first = max(first, result.second_start)
        else:
            last = min(last, result.second_start)
    before = regex.search(r"(?r) ?\S*\Z", text[first:start])
    after = regex.match(r"\S*", text[end:last])
    assert before is not None
    assert after is not None
    own = text[start:end]
    if not own[:1].isspace():
        start -= len(before[0])
    if own == " " or not own[-1:].isspace():
        end += len(after[0])
    return start, end
